"""Shrinks a session in place, by dropping the stages after TTGIR:   python keep_triton_ir.py SESSION [KEPT...]"""

import sqlite3
import struct
import sys

KEPT = ("source", "ttir", "ttgir", "metadata", *sys.argv[2:])
IN_USE = """SELECT content FROM document UNION SELECT content FROM source UNION SELECT content FROM output
    UNION SELECT content FROM tensor UNION SELECT known FROM tensor WHERE known IS NOT NULL"""

session = sqlite3.connect(sys.argv[1])
session.execute(f"DELETE FROM document WHERE stage NOT IN {KEPT}")
session.execute("DELETE FROM property WHERE owner = 'document' AND row NOT IN (SELECT id FROM document)")
# Documents are numbered without gaps.
for new, (old,) in enumerate(session.execute("SELECT id FROM document ORDER BY id").fetchall()):
    session.execute("UPDATE document SET id = ? WHERE id = ?", (new, old))
    session.execute("UPDATE property SET row = ? WHERE owner = 'document' AND row = ?", (new, old))
session.execute(f"DELETE FROM content WHERE id NOT IN ({IN_USE})")
pieces = b"".join(ids for (ids,) in session.execute("SELECT pieces FROM content"))
used = set(struct.iter_unpack("<q", pieces))
session.executemany("DELETE FROM piece WHERE id = ?", set(session.execute("SELECT id FROM piece")) - used)
session.commit()
# Most tables are nearly empty, and each takes a page.
session.execute("PRAGMA page_size = 1024")
session.execute("VACUUM")
