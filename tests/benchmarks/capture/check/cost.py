"""The time that `kdbg check` adds to a test suite and to a training loop, beside what compute-sanitizer adds.

Needs a GPU, PyTorch, Triton, pytest and compute-sanitizer. Times are of the whole command, kdbg's analysis included.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = {
    "suite": ["-m", "pytest", "-q", "-p", "no:cacheprovider", "suite.py"],
    "training": ["training.py"],
    "compiled": ["training.py", "--compile"],
    "launch-bound": ["training.py", "--width=256", "--batch=1"],
}


def run(command):
    """The seconds that it takes, and the milliseconds of a step where it has steps."""
    start = time.monotonic()
    result = subprocess.run(command, cwd=HERE, capture_output=True, text=True)
    seconds = time.monotonic() - start
    print(f"{seconds:.1f} s:", *command, file=sys.stderr)
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stdout[-3000:]}\n{result.stderr[-3000:]}")
    step = re.search(r"^step: (.*)", result.stdout, re.MULTILINE)
    return seconds, float(step[1]) if step else None


def measure(name, tools, rounds):
    runs = [
        {tool: run([*prefix, sys.executable, *WORK[name]]) for tool, prefix in tools.items()} for _ in range(rounds)
    ]
    seconds = {tool: statistics.median(each[tool][0] for each in runs) for tool in tools}
    print(f"{name}:", ", ".join(f"{tool} {value:.1f} s" for tool, value in seconds.items()))
    if "compute-sanitizer" in tools:
        share = (seconds["check"] - seconds["none"]) / (seconds["compute-sanitizer"] - seconds["none"])
        print(f"  check adds {share:.2f} of what compute-sanitizer adds")
    if runs[0]["none"][1]:
        steps = {tool: statistics.median(each[tool][1] for each in runs) for tool in tools}
        print(
            "  a steady step:",
            ", ".join(f"{tool} {ms:.2f} ms ({ms / steps['none']:.2f})" for tool, ms in steps.items()),
        )
    sys.stdout.flush()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=list(WORK), help=", ".join(WORK))
    parser.add_argument("--kdbg", default=os.environ.get("KDBG", HERE.parents[3] / "build/stage/bin/kdbg"))
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--warm", action="store_true", help="the kernels are in their caches already")
    parser.add_argument("--no-sanitizer", action="store_true")
    arguments = parser.parse_args()

    tools = {"none": [], "check": [arguments.kdbg, "check", "--"]}
    for name in arguments.work:
        if not arguments.no_sanitizer:
            # With its backtraces on, a training loop's tensors are not freed, and the GPU runs out of memory.
            tools["compute-sanitizer"] = ["compute-sanitizer", *([] if name == "suite" else ["--show-backtrace", "no"])]
        if not arguments.warm:
            run([sys.executable, *WORK[name]])
        measure(name, tools, arguments.rounds)


main()
