"""Compares the gain that `kdbg profile` estimates for each cause of idle time with what its remedy saves on a GPU.

    python tests/benchmarks/idle_remedies.py KDBG FOLDER

The steps are timed without kdbg. The sessions are kept in FOLDER. The status is 1 if a cause is missed or misplaced,
or if a warning of its kind is left after the remedy.
"""

import json
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[1] / "gpu/programs/idle_causes.py"
STEPS = 50
KINDS = {
    "launch_bound": "launch_bound",
    "host_sync": "host_sync",
    "mask_index": "host_sync",
    "host_work": "host_work",
    "data_loader": "host_work",
    "garbage": "host_work",
    "new_shapes": "host_work",
    "pageable_copy": "pageable_copy",
    "read_back": "pageable_copy",
    "small_copy": "pageable_copy",
    "allocation": "allocation",
    "dynamo": "compilation",
    "retuning": "compilation",
}


def record_all(kdbg, folder):
    """All programs start together and end together, which takes long. Between, they have the GPU in turn."""
    runs = []
    for case, flags in [("healthy", []), *((case, flags) for case in KINDS for flags in ([], ["--fixed"]))]:
        session = folder / f"{case}{'_fixed' if flags else ''}.kdbgsession"
        command = [kdbg, "profile", "-o", session, "--", sys.executable, PROGRAM, case, *flags, "--wait"]
        runs.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
    for run in runs:
        run.stdout.readline()
    for run in runs:
        print(file=run.stdin, flush=True)
        run.stdout.readline()
    for run in runs:
        run.communicate()


def warnings_of(kdbg, session):
    answer = json.loads(subprocess.run([kdbg, "profile", "--json", session], stdout=subprocess.PIPE, check=True).stdout)
    return [finding for finding in answer["findings"] if finding["severity"] == "warning"]


def main(kdbg, folder):
    times = json.loads(subprocess.run([sys.executable, PROGRAM, "all"], stdout=subprocess.PIPE, check=True).stdout)
    print(times, flush=True)
    record_all(kdbg, folder)
    lines = PROGRAM.read_text().splitlines()
    is_right = not warnings_of(kdbg, folder / "healthy.kdbgsession")
    print(f"{'case':14} {'before':>9} {'after':>9} {'saved':>9} {'estimate':>9}  us a step")
    for case, kind in KINDS.items():
        found = warnings_of(kdbg, folder / f"{case}.kdbgsession")
        left = [finding["kind"] for finding in warnings_of(kdbg, folder / f"{case}_fixed.kdbgsession")]
        first = found[0] if found and found[0]["kind"] == kind else None
        is_placed = bool(first and first["source"] and lines[first["source"]["line"] - 1].endswith("# FAULT"))
        is_right = is_right and is_placed and kind not in left
        before, after = times[case]
        estimate = first["gain_ns"] / 1000 / (STEPS if kind == "compilation" else STEPS + 2) if first else float("nan")
        print(f"{case:14} {before:9.0f} {after:9.0f} {before - after:9.0f} {estimate:9.0f}  {is_placed=} {left=}")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
