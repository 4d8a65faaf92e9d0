"""Records each scene as it is, and with each fault planted in a temporary copy of its library. It needs a GPU.

record.py FOLDER [NAME...]
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from faults import FAULTS, HELD_OUT

HERE = Path(__file__).resolve().parent


def plant(fault, folder):
    """The copy's other files are links."""
    package = fault.file.partition("/")[0]
    subprocess.run(["cp", "-rs", Path(importlib.util.find_spec(package).origin).parent, folder], check=True)
    file = Path(folder, fault.file)
    lines = file.read_text().splitlines(keepends=True)
    assert lines[fault.line - 1].count(fault.old) == 1, fault
    lines[fault.line - 1] = lines[fault.line - 1].replace(fault.old, fault.new)
    file.unlink()
    file.write_text("".join(lines))
    return {"PYTHONPATH": os.pathsep.join([folder, os.environ.get("PYTHONPATH", "")])}


def record(name, scene, fault, copies):
    environment = plant(fault, tempfile.mkdtemp(dir=copies)) if fault else {}
    session = Path(sys.argv[1], f"{name}.kdbgsession")
    capture = ["kdbg", "capture", "--force", "-o", session, "--snapshot", "*", "--"]
    result = subprocess.run([*capture, sys.executable, HERE / "scenes.py", scene], env=os.environ | environment)
    subprocess.run([sys.executable, HERE.parents[1] / "data/sessions/keep_triton_ir.py", session])
    print(name, "status", result.returncode, flush=True)


if __name__ == "__main__":
    runs = {f"good_{fault.scene}": (fault.scene, None) for fault in FAULTS + HELD_OUT}
    runs |= {fault.name: (fault.scene, fault) for fault in FAULTS + HELD_OUT}
    with tempfile.TemporaryDirectory() as copies, ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda name: record(name, *runs[name], copies), sys.argv[2:] or runs))
