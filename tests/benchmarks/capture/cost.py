"""What a launch costs under no tool, bare CUPTI, Proton, torch.profiler and kdbg. Needs a GPU, PyTorch and cc.

Several processes of each tool stay alive together and take turns, in a shuffled order, to time a short burst on one
core. So whatever drifts, such as clocks or a neighbour's load, meets all of them alike.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
WITH_STACKS = "torch.profiler with stacks and shapes"
CAPTURE_TOOLS = ("no tool", "bare CUPTI", "Proton", "torch.profiler", "bare CUPTI with empty launch callbacks", "kdbg")
PROFILE_TOOLS = ("no tool", WITH_STACKS, "kdbg", "kdbg profile")
# Launches in a burst. The matmuls are bound by the GPU, and the others by launching.
CAPTURE_BURSTS = {"torch": 1000, "triton": 1000, "matmul-4096": 40, "matmul-8192": 8}
PROFILE_BURSTS = {"torch": 1000, "triton": 1000, "module": 200}


def start(tool, arguments, folder, number):
    command, environment = [sys.executable, HERE / "worker.py", tool, folder], dict(os.environ)
    if tool.startswith("kdbg"):
        kdbg = arguments.baseline if tool == "kdbg, baseline" else arguments.kdbg
        verb = "profile" if tool == "kdbg profile" else "capture"
        command = [kdbg, verb, "-o", folder / f"{tool} {number}.kdbgsession", "--", *command]
    if tool.endswith("callbacks"):
        environment["EMPTY_CALLBACKS"] = "1"
    if tool.startswith("bare CUPTI"):
        environment["CUDA_INJECTION64_PATH"] = str(folder / "bare_cupti.so")
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def measure(workers, bursts, seconds):
    """Microseconds a launch: for each kind of work and each tool, one figure a round."""
    times = {work: {tool: [] for tool, _ in workers} for work in bursts}
    core = max(os.sched_getaffinity(0))
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for work, count in bursts.items():
            for tool, worker in random.sample(workers, len(workers)):
                print(work, count, core, file=worker.stdin, flush=True)
                times[work][tool].append(float(worker.stdout.readline()))
    return times


def report(times):
    print("Microseconds a launch: median (quartiles)\n")
    print("| Tool | " + " | ".join(times) + " |\n|---|" + "---|" * len(times))
    for tool in times["torch"]:
        cells = ("{1:.2f} ({0:.2f} to {2:.2f})".format(*statistics.quantiles(times[work][tool])) for work in times)
        print(f"| {tool} | " + " | ".join(cells) + " |")
    print(f"\n{len(times['torch']['kdbg'])} bursts each")
    for work, figures in times.items():
        median = {tool: statistics.median(values) for tool, values in figures.items()}
        for other in (tool for tool in (*CAPTURE_TOOLS[:3], "kdbg, baseline") if tool in median):
            print(f"{work}: kdbg against {other}: {median['kdbg'] / median[other] - 1:+.1%}")
        if WITH_STACKS in median:
            ours, theirs = (median[tool] - median["no tool"] for tool in ("kdbg profile", WITH_STACKS))
            print(f"{work}: kdbg profile adds {ours:.2f} µs, {ours / theirs:.0%} of torch.profiler's {theirs:.2f} µs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kdbg", default=os.environ.get("KDBG", HERE.parents[2] / "build/stage/bin/kdbg"))
    parser.add_argument("--processes", type=int, default=3, help="of each tool")
    parser.add_argument("--seconds", type=float, default=30, help="of measuring")
    parser.add_argument("--json", type=Path, help="a file for every burst's time")
    parser.add_argument("--profile", action="store_true", help=f"compare `kdbg profile` with {WITH_STACKS}")
    parser.add_argument("--baseline", type=Path, help="another kdbg, whose capture to compare with")
    arguments = parser.parse_args()
    tools, bursts = (PROFILE_TOOLS, PROFILE_BURSTS) if arguments.profile else (CAPTURE_TOOLS, CAPTURE_BURSTS)
    tools += ("kdbg, baseline",) if arguments.baseline else ()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build = ["cc", "-O2", "-shared", "-fPIC", "-o", folder / "bare_cupti.so", HERE / "bare_cupti.c", "-ldl"]
        subprocess.run(build, check=True)
        workers = [(tool, start(tool, arguments, folder, n)) for n in range(arguments.processes) for tool in tools]
        for tool, worker in workers:
            if worker.stdout.readline() != "ready\n":
                sys.exit(f"the worker under {tool} did not start")
        times = measure(workers, bursts, arguments.seconds)
        report(times)
        sys.stdout.flush()
        if arguments.json:
            arguments.json.write_text(json.dumps(times))
        for _, worker in workers:
            worker.stdin.close()
        for _, worker in workers:
            worker.wait()


main()
