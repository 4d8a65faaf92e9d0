"""Each op's GPU time under `kdbg profile`, against torch.profiler's own table for another run of the same Llama.

Needs a GPU, PyTorch and transformers.
"""

import argparse
import collections
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = [str(ROOT / "tests/gpu/programs/llama.py"), "train", "eager", "--steps", "20", "--width", "2048"]


def under_kdbg(kdbg):
    run = subprocess.run(
        [kdbg, "profile", "--json", "--", sys.executable, *PROGRAM], stdout=subprocess.PIPE, check=True
    )
    times = collections.Counter()
    for op in json.loads(run.stdout)["ops"]:
        times[op["name"]] += op["total_ns"] / 1e3
    return times


def under_torch_profiler():
    import torch

    sys.argv = PROGRAM
    with torch.profiler.profile() as profiler:
        runpy.run_path(PROGRAM[0])
    ops = (row for row in profiler.key_averages() if row.key.startswith("aten::"))
    return collections.Counter({op.key: op.self_device_time_total for op in ops if op.self_device_time_total})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kdbg", default=os.environ.get("KDBG", ROOT / "build/stage/bin/kdbg"))
    ours, theirs = under_kdbg(parser.parse_args().kdbg), under_torch_profiler()
    print("| Op | torch.profiler, µs | kdbg, µs | Difference |\n|---|---|---|---|")
    for name, time in theirs.most_common():
        print(f"| {name} | {time:.0f} | {ours[name]:.0f} | {ours[name] / time - 1:+.1%} |")
    close = [name for name, time in theirs.items() if abs(ours[name] / time - 1) <= 0.05]
    share = sum(theirs[name] for name in close) / theirs.total()
    print(f"\n{len(close)} of {len(theirs)} ops are within 5%. They take {share:.2%} of the time.")
    print("Only kdbg has:", ", ".join(ours.keys() - theirs.keys()) or "none")


main()
