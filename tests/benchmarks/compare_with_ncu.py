"""Compares kdbg's counts for the first launch of each kernel with Nsight Compute's. It needs a GPU and its counters.

compare_with_ncu.py FOLDER [SCENE...]

A scene is a program of tests/gpu/programs with its arguments, such as "limits.py accesses" or "third_party.py fla.gla".
FOLDER gets a session and ncu's counts for each, unless it has them already. Nothing else may be using the GPU.
"""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
KDBG = os.environ.get("KDBG", TESTS.parent / "build/stage/bin/kdbg")
KINDS = {"load": ["ld"], "store": ["st"], "atomic": ["atom", "red"]}
METRICS = {
    "occupancy": ["sm__maximum_warps_per_active_cycle_pct"],
    "waves": ["launch__waves_per_multiprocessor"],
    **{
        f"{kind}_{count}": [f"l1tex__t_{count}_pipe_lsu_mem_global_op_{op}.sum" for op in ops]
        for kind, ops in KINDS.items()
        for count in ("requests", "sectors")
    },
}
FIRST_LAUNCHES = "SELECT name, min(number), autotune_trial FROM launches GROUP BY name ORDER BY 2"


def command_of(scene):
    program, *arguments = scene.split()
    return [sys.executable, TESTS / "gpu/programs" / program, *arguments]


def record(folder, scene):
    stem = folder / re.sub(r"\W+", "_", scene)[:40]
    quiet = {"stdout": subprocess.DEVNULL, "check": True}
    if not stem.with_suffix(".kdbgsession").exists():
        subprocess.run([KDBG, "profile", "-o", f"{stem}.kdbgsession", "--", *command_of(scene)], **quiet)
    metrics = ",".join(metric for metrics in METRICS.values() for metric in metrics)
    options = ["--clock-control=none", "--cache-control=none", "--kernel-id=:::1", f"--metrics={metrics}"]
    output = ["--page=raw", "--csv", "--print-units=base", f"--log-file={stem}.csv"]
    if not stem.with_suffix(".csv").exists():
        subprocess.run(["ncu", *options, *output, *command_of(scene)], **quiet)


def ask(*words):
    return json.loads(subprocess.run([KDBG, *words, "--json"], capture_output=True, check=False).stdout)


def bare_name(name):
    """Without namespaces, template arguments and parameters, which the two tools spell differently."""
    name = re.sub(r"\(anonymous namespace\)|<unnamed>|^std::enable_if<.*?>::type ", "", name)
    return re.split(r"[ :]", re.split(r"[<(]", name)[0])[-1]


def counts_of_ncu(path):
    rows = csv.DictReader(line for line in path.read_text().splitlines() if line.startswith('"'))
    return {
        bare_name(row["Kernel Name"]): {
            key: sum(float(row[metric].replace(",", "")) for metric in metrics) for key, metrics in METRICS.items()
        }
        for row in rows
        if row["Kernel Name"]
    }


def counts_of_kdbg(kernel):
    counts = {"occupancy": 100 * kernel["occupancy"], "waves": round(kernel["waves"], 2)}
    for kind in KINDS if kernel["accesses"] else []:
        # TMA bypasses the counters of L1.
        accesses = [it for it in kernel["accesses"] if it["kind"] == kind and it["path"] != "tma"]
        for count in ("requests", "sectors"):
            figures = [access[count] for access in accesses]
            counts[f"{kind}_{count}"] = None if None in figures else sum(figures)
    return counts


def differences(ours, theirs):
    # ncu rounds waves to two places.
    return [
        f"{key} {ours[key]} against {count:.0f}"
        for key, count in theirs.items()
        if key in ours
        and (ours[key] is None or abs(ours[key] - count) > 0.02 * count + (0.0101 if key == "waves" else 0))
    ]


def compare(path, verdicts):
    """Prints each kernel that is off by more than 2%, and counts it among Triton's or among the others."""
    session, measured = path.with_suffix(".kdbgsession"), counts_of_ncu(path)
    for name, number, is_trial in ask("query", session, FIRST_LAUNCHES)["rows"]:
        # kdbg records no arguments of an autotuner's trials.
        if (theirs := measured.pop(bare_name(name), None)) and not is_trial:
            kernel = ask("profile", session, "--launch", str(number))["kernels"][0]
            off = differences(counts_of_kdbg(kernel), theirs)
            verdicts["Triton" if kernel["accesses"] else "other"].append(not off)
            if off:
                print(f"{path.stem}: {bare_name(name)}{' (estimate)' if kernel['estimate'] else ''}: {'; '.join(off)}")


def main(folder, *scenes):
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    for scene in scenes:
        record(folder, scene)
    verdicts = {"Triton": [], "other": []}
    for path in sorted(folder.glob("*.csv")):
        compare(path, verdicts)
    for kind, agree in verdicts.items():
        print(f"{sum(agree)} of {len(agree)} {kind} kernels are within 2% in every count")
    return 0 if verdicts["Triton"] and sum(verdicts["Triton"]) >= 0.9 * len(verdicts["Triton"]) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
