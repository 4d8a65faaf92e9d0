"""Times the commands and the app on a session of 2,000 kernels, in CPU seconds.

The kernels are copies of those in tests/data/hopper/compiled, four variants to a name. No GPU ran their launches.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KERNELS = 2000


def write_inputs(folder):
    compiled = sorted((ROOT / "tests/data/hopper/compiled").iterdir())
    events = []
    for number in range(KERNELS):
        original = compiled[number // 4 % len(compiled)]
        old = next(original.glob("*.ttgir")).stem
        # Of the same length, so that the cubin stays sound.
        name = f"k{number // 4}".ljust(len(old), "_")
        (folder / str(number)).mkdir(parents=True)
        for file in original.iterdir():
            ending = b"" if file.suffix == ".json" else b"// %d\n" % number
            content = file.read_bytes().replace(old.encode(), name.encode()) + ending
            (folder / str(number) / (name + file.suffix)).write_bytes(content)
        events.append({"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": 10 * number, "dur": 5})
    (folder / "trace.json").write_text(json.dumps({"traceEvents": events}))


def measure(label, *command):
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    print(f"{label}: {usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss // 1024} MiB", flush=True)


def main():
    programs = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "build/bin"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        session = folder / "many.kdbgsession"
        write_inputs(folder / "inputs")
        measure("import", programs / "kdbg", "import", folder / "inputs", "-o", session)
        for command in ("report", "findings"):
            measure(command, programs / "kdbg", command, session)
        measure("notes --add", programs / "kdbg", "notes", session, "--add", "a note")
        measure("the app", programs / "kdbg-gui", session, "--screenshot", folder / "window.png")


if __name__ == "__main__":
    main()
