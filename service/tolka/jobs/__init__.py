"""The worker that runs in each gateway, and translates stored jobs.

worker.py    watches the queue, takes jobs, and takes over those of dead workers
turns.py     which job is next, and which must make room for it
models.py    leaves a job to the service whose models it was sent to
run.py       one job in one worker, from its claim until it ends or is put back
segments.py  saves the model's answers, so that a job can go on elsewhere
gauges.py    the metrics that are read from the store
"""
