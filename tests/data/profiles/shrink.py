"""Packs a session with only what a profile of its host reads:   python shrink.py SESSION NAME.kdbgsession.gz"""

import gzip
import runpy
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

recorded, packed = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    copy = Path(shutil.copy(recorded, folder))
    session = sqlite3.connect(copy)
    session.executescript("""
        DELETE FROM document WHERE variant IS NOT NULL OR name LIKE '%jit_stage%';
        DELETE FROM source WHERE path NOT LIKE '/tmp/example/%';
        DELETE FROM output;
        DELETE FROM range_column;
        DELETE FROM range_chunk;
        DELETE FROM range_label;
        DELETE FROM property WHERE name IN ('symbol', 'cupti') OR owner = 'variant' AND value LIKE '%/%';
    """)
    has_host = session.execute("SELECT 1 FROM sqlite_schema WHERE name = 'host_file'").fetchone()
    paths = """
        UPDATE host_file SET path = substr(path, instr(path, 'python3')) WHERE path LIKE '%/python3%';
        UPDATE host_file SET path = 'generated/' || id || '.py' WHERE path LIKE '/%' AND path NOT LIKE '/tmp/example/%';
        UPDATE compilation SET file = substr(file, instr(file, 'python3')) WHERE file LIKE '%/python3%';
        UPDATE compilation SET file = NULL, line = NULL WHERE file LIKE '/%' AND file NOT LIKE '/tmp/example/%';
    """
    session.executescript(paths if has_host else "")
    (command,) = session.execute("SELECT value FROM property WHERE name = 'command'").fetchone()
    words = " ".join(Path(word).name for word in command.split() if word != "--wait")
    session.execute("UPDATE property SET value = ? WHERE name = 'command'", (words,))
    session.commit()
    session.close()
    sys.argv[1:] = [str(copy), "hlo"]
    runpy.run_path(str(Path(__file__).parents[1] / "sessions/keep_triton_ir.py"))
    Path(packed).write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
