"""Drops the documents and sources that the model of kernels does not read:   python shrink.py SESSION"""

import runpy
import sqlite3
import sys
from pathlib import Path

session = sqlite3.connect(sys.argv[1])
session.executescript("""
    DELETE FROM document WHERE stage IN ('source', 'ttir', 'metadata')
        OR stage IN ('cubin', 'sass') AND variant NOT IN (SELECT id FROM variant WHERE name LIKE 'spills%');
    DELETE FROM source WHERE path NOT LIKE '%/kernels.py' AND path NOT LIKE '%/unknown_divisibility.py';
    DELETE FROM output;
    DELETE FROM property WHERE owner IN ('session', 'process') AND value LIKE '%/%';
    UPDATE host_file SET path = substr(path, instr(path, 'site-packages/')) WHERE path LIKE '%site-packages/%';
    PRAGMA page_size = 512;
    VACUUM;
""")
session.close()
sys.argv += ["ptx", "cubin", "sass"]
runpy.run_path(str(Path(__file__).parents[1] / "sessions/keep_triton_ir.py"))
