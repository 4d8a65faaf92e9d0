"""Turns each session into a small .gz file, without what the checks do not read:   python shrink.py SESSION..."""

import contextlib
import sqlite3
import subprocess
import sys
from pathlib import Path

for path in sys.argv[1:]:
    with contextlib.closing(sqlite3.connect(path)) as session, session:
        # A report saves its reference after all snapshots, so the other tensors keep their numbers.
        session.execute("DELETE FROM tensor WHERE source = 'saved'")
        session.execute("DELETE FROM property WHERE owner = 'tensor' AND row NOT IN (SELECT id FROM tensor)")
        session.execute("DELETE FROM document WHERE stage = 'source'")
    subprocess.run([sys.executable, Path(__file__).parent / "../sessions/keep_triton_ir.py", path, "ptx"], check=True)
    subprocess.run(["gzip", "--best", "--force", "--no-name", path], check=True)
