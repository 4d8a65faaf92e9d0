"""The wait for `kdbg profile`'s answer after a Llama has decoded for a million launches, and the session's size.

Each step has longer keys and values than the last, so new shapes keep coming. Needs a GPU, PyTorch and transformers.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("session", type=Path)
    parser.add_argument("--steps", default="2800")
    parser.add_argument("--kdbg", default=os.environ.get("KDBG", ROOT / "build/stage/bin/kdbg"))
    arguments = parser.parse_args()

    llama = [ROOT / "tests/gpu/programs/llama.py", "decode", "eager", "--layers", "8", "--steps", arguments.steps]
    timed = ["sh", "-c", '"$@" >/dev/null && date +%s.%N', "sh", sys.executable, *llama]
    command = [arguments.kdbg, "profile", "--force", "-o", arguments.session, "--", *timed]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(f"answer ready {time.time() - float(output.split()[0]):.2f} s after the program had ended")

    start = time.time()
    subprocess.run([arguments.kdbg, "profile", arguments.session], stdout=subprocess.DEVNULL, check=True)
    print(f"answer from the saved session in {time.time() - start:.2f} s")
    answer = subprocess.run(
        [arguments.kdbg, "profile", "--json", arguments.session], stdout=subprocess.PIPE, check=True
    )
    launches = json.loads(answer.stdout)["launches"]
    print(launches, f"in {arguments.session.stat().st_size / 1e6:.1f} MB")


main()
