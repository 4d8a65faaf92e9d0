"""Records the sessions of tests/data/faults on a GPU:   python record_faults.py FOLDER [NAME...]

It uses the kdbg that $KDBG names, or else build/stage/bin/kdbg.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conftest import KDBG, PROGRAMS

# Sessions name their source files, so the programs run from a folder that says nothing about this machine.
NEUTRAL = Path("/tmp/example")

ADDRESSES = ["bounds", "windows", "views", "overflows", "large", "races", "barriers"]
VALUES = ["undefined", "uninitialised", "unwritten", "nonfinite", "precision", "autotune", "miscompiled"]
# The faults in these reports need no values, and their random tensors would take megabytes.
WITHOUT_VALUES = ["assumed_stride", "int32_offset", "missing_barrier", "unmasked_store", "padding_in_variance"]

SOUND = {
    "sound": ["faults.py", "sound_sharing", "sound_values", "sound_memory", "sound_layers"],
    "sound_assorted": ["faults.py", "sound_assorted"],
}
FAULTY = {
    "addresses": ["faults.py", *ADDRESSES],
    "values": ["faults.py", *VALUES],
    **{family: ["faults.py", family] for family in ("assorted", "compiled", "crash")},
    **{file.stem: [str(file.relative_to(PROGRAMS))] for file in sorted(PROGRAMS.glob("fault_scenes/reports/*.py"))},
}
PROGRAM_OF = SOUND | FAULTY | {f"{name}.fixed": [*words, "--fixed"] for name, words in FAULTY.items()}


def record(name, folder):
    session = folder / f"{name}.kdbgsession"
    caches = {"TRITON_CACHE_DIR": str(NEUTRAL / "triton"), "TORCHINDUCTOR_CACHE_DIR": str(NEUTRAL / "inductor")}
    budget = ["--budget=0"] if name.removesuffix(".fixed") in WITHOUT_VALUES else []
    command = [KDBG, "check", "--force", "-o", session, *budget, "--", "python", *PROGRAM_OF[name]]
    run = subprocess.run(command, cwd=NEUTRAL, env=os.environ | caches, capture_output=True, text=True)
    print(f"{name}: status {run.returncode}\n{run.stdout}{run.stderr}", flush=True)


if __name__ == "__main__":
    NEUTRAL.mkdir(exist_ok=True)
    shutil.copy(PROGRAMS / "faults.py", NEUTRAL)
    shutil.copytree(PROGRAMS / "fault_scenes", NEUTRAL / "fault_scenes", dirs_exist_ok=True)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: record(name, Path(sys.argv[1]).resolve()), sys.argv[2:] or PROGRAM_OF))
