"""Work on many files at once.

sources.py  which files are translated; pattern.py says where each goes
run.py      runs a task for each, and task.py is one of them
lock.py     stores what each text was made from; history.py compares that with a file
merge.py    decides what is kept, translated and dropped
update.py   carries that out, with layout.py; displaced.py follows the texts that it drops
keys.py     the strings that are copied or left out; own_memory.py reuses people's translations
contents.py finds broken placeholders and conflict marks
report.py   the review report
"""
