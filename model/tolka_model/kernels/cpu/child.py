"""Runs one function in a child process, at low priority and on one thread."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from tolka_model.errors import ModelError

NICENESS = 10  # at 19, a machine under full load would take minutes to pack one model
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def run_in_child(work: Callable[[], None], purpose: str) -> None:
    """`work` is pickled. Its ModelError or OSError is raised here."""
    task = pickle.dumps(pickle.dumps(work))  # twice, so that it can be read before any import
    environment = {**os.environ, **ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)}
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as child,
    ):
        answer = b""
        assert child.stdin is not None
        assert child.stdout is not None
        child.stdin.write(task)
        child.stdin.flush()
        answer = child.stdout.read()
    if not answer:
        raise ModelError(f"The process that {purpose} ended with status {child.wait()}.")
    if error := pickle.loads(answer):
        raise error


def _exit_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes
    os._exit(1)


def _main() -> None:
    os.nice(NICENESS)
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with the answer
    task = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        outcome = pickle.loads(task)()
    except (ModelError, OSError) as error:
        outcome = error
    pickle.dump(outcome, answer)
    answer.flush()
    os._exit(0)


if __name__ == "__main__":
    _main()
