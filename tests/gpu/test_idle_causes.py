"""`kdbg profile` must find each cause of idle time at its line, and find it no more after the remedy."""

import subprocess
import sys

from conftest import KDBG, ROOT


def test_remedies(tmp_path):
    run = subprocess.run([sys.executable, ROOT / "tests/benchmarks/idle_remedies.py", KDBG, tmp_path], timeout=600)
    assert run.returncode == 0
