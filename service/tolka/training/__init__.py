"""`tolka train`: from a user's translations to a model folder. Start reading at `run.py`.

sentences.py    messages as pairs of sentences, with the same placeholders on both sides
examples.py     those as tokens, exactly as the pipeline will present them
vocabulary.py   the subwords of a new model
replay.py       a model's own translations, so that it keeps its other languages
starts.py       what differs between fine-tuning and training from nothing
workspace.py    the folder of an unfinished run
machine.py      threads and memory
run.py          all of it in order, within the time

The loop itself is `tolka_model.training`.
"""
