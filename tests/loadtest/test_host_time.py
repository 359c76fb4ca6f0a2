import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def host_time(*arguments):
    command = [sys.executable, "-m", "loadtest.bench.host_time", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_two_checkouts_take_turns():
    done = host_time(ROOT, "--turns", "1")
    assert done.returncode == 0, done.stderr
    assert re.search(r"^1,024, greedy +[\d,]+ +[\d,]+ +\d+\.\d\d$", done.stdout, re.MULTILINE)


def test_a_folder_that_is_no_checkout_is_refused(tmp_path):
    assert "is not a checkout" in host_time(tmp_path).stderr
