import subprocess
import sys

# In a process of its own, since `log_to` changes the logging of the whole process.
PROGRAM = """
import logging, sys
from tolka.cluster.deployments.logs import MAX_QUEUED_LINES, log_to
log_to(open(sys.stdout.fileno(), "w", closefd=False))
for number in range(2 * MAX_QUEUED_LINES):
    logging.getLogger("tolka.gateway").info("request", extra={"fields": {"number": number}})
print("logged", file=sys.stderr, flush=True)
sys.stdin.read()
"""
WARNS = """
import logging, sys
from tolka.cluster.deployments import logs
logs.GATHER_SECONDS = 3600
logs.log_to(sys.stdout)
logging.getLogger("tolka.gateway").info("request")
logging.getLogger("tolka.cluster").warning("trouble")
sys.stdin.read()
"""


def test_a_terminal_that_nobody_reads_does_not_block_logging():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", PROGRAM], text=True, **pipes) as process:
        try:
            assert process.stderr.readline() == "logged\n"
            assert '"event":"request","number":0' in process.stdout.readline()
        finally:
            process.kill()


def test_a_warning_is_written_without_waiting_for_more_lines():
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", WARNS], text=True, **pipes) as process:
        assert '"event":"request"' in process.stdout.readline()
        assert '"event":"trouble"' in process.stdout.readline()
