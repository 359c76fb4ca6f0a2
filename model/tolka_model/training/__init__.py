"""Training, as in section 5 of the paper, on tokens alone. Start reading at `loop.py`.

recipe.py      the settings of a run, and the sizes of a new model
models.py      a new model, or a published one to fine-tune
batches.py     sentences of like length, up to a count of tokens (section 5.1)
loss.py        cross-entropy with label smoothing (section 5.4)
optimizer.py   Adam, and its learning rate over time (section 5.3)
loop.py        steps, validation, and when to stop
clock.py       the time that is left, and when a checkpoint is due
averaging.py   the mean of the best checkpoints (section 6.1)
state.py       what a run needs to go on after it was stopped
precision.py   bfloat16, where that is faster
"""
