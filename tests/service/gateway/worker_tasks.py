"""What tests run in the workers of a `FilePool`."""

import os
import signal
import time


def note_pid_and_sleep(path):
    path.with_suffix(".new").write_text(str(os.getpid()))
    path.with_suffix(".new").rename(path)
    time.sleep(600)


def die_unless_tried(path):
    if not path.exists():
        path.touch()
        die()
    return "done"


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_memory():
    held = []
    while True:
        held.append([0.5] * 10)
