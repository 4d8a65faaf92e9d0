"""Times `kdbg diff` on many small tensors that all differ, beside numpy.isclose plus a count, in processor seconds."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

KDBG = os.environ.get("KDBG", Path(__file__).resolve().parents[2] / "build/bin/kdbg")
TENSORS = 5000
TILES = 20000


def run_kdbg(*arguments):
    """The best seconds of three runs, and the peak of resident memory in MB."""
    usages = []
    for _ in range(3):
        with subprocess.Popen([KDBG, "diff", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            _, status, usage = os.wait4(run.pid, 0)
        assert os.waitstatus_to_exitcode(status) == 1
        usages.append(usage)
    return min(usage.ru_utime + usage.ru_stime for usage in usages), usages[0].ru_maxrss / 1000


def report(title, a, b):
    for flags in ([], ["--json"]):
        seconds, megabytes = run_kdbg(a, b, *flags)
        print(f"{' '.join([title, *flags])}: kdbg {seconds:.2f} s, {megabytes:.0f} MB", flush=True)


def compare_prints(folder):
    for name, offset in (("a", 1.5), ("b", 0.5)):
        with open(folder / f"{name}.log", "w") as log:
            for program in range(TILES):
                log.writelines(f"pid ({program}, 0, 0) idx ({cell:2}) x: {cell + offset:f}\n" for cell in range(32))
    report(f"{TILES} printed tiles of 32", folder / "a.log", folder / "b.log")


def compare_arrays(folder, side):
    random = np.random.default_rng(0)
    for name in "ab":
        arrays = random.standard_normal((TENSORS, side, side), np.float32)
        np.savez(folder / f"{name}.npz", **{f"t{number}": array for number, array in enumerate(arrays)})
    report(f"{TENSORS} arrays of {side}x{side}", folder / "a.npz", folder / "b.npz")
    start = time.process_time()
    with np.load(folder / "a.npz") as a, np.load(folder / "b.npz") as b:
        for name in a:
            np.count_nonzero(~np.isclose(a[name], b[name], rtol=1.3e-6, atol=1e-5))
    print(f"  NumPy {time.process_time() - start:.2f} s")


def main():
    with tempfile.TemporaryDirectory() as name:
        # A child's peak memory starts at this process's own, so the prints come while that is small.
        compare_prints(Path(name))
        for side in (8, 64):
            compare_arrays(Path(name), side)


if __name__ == "__main__":
    main()
