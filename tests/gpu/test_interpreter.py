"""Compares the CPU interpreter with a GPU. With -s, the tests print each launch that it does not reproduce.

They also need the packages in scripts/env/third_party.txt.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from conftest import KDBG, PROGRAMS, kdbg

# Only the arguments of Triton's kernels have names; those of others are numbered.
TRITON_LAUNCHES = """SELECT number, name FROM launches
    WHERE number IN (SELECT launch FROM tensors WHERE source = 'after' AND name NOT GLOB 'arg[0-9]*')"""


def capture_scene(folder, scene):
    path = folder / f"{scene}.kdbgsession"
    # Without PyTorch's pool, a snapshot of one of PyTorch's own kernels ends where its tensor does.
    environment = {**os.environ, "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    command = [KDBG, "capture", "-o", path, "--snapshot=*", "--launches=0:3", "--", sys.executable]
    run = subprocess.run(
        [*command, PROGRAMS / "third_party.py", scene], env=environment, capture_output=True, text=True, timeout=600
    )
    if run.returncode != 0 or "FAILED" in run.stderr:
        print(scene, run.stderr[-3000:])
    return path


def replay_on_cpu(path, number, name):
    """Whether every cell is known, and whether the known ones agree with the GPU's."""
    command = [KDBG, "replay", "--cpu", "--json", path, "--launch", str(number)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    variants = json.loads(run.stdout)["variants"] if run.stdout else [{"error": run.stderr}]
    known = all(not variant["error"] and variant["unknown_cells"] == 0 for variant in variants)
    agrees = known and all(variant["matches"] for variant in variants)
    if not agrees:
        print(path.name, number, name, variants)
    return known, agrees


def verdicts_of(path):
    """For each kernel name, the verdict on each of its snapshotted launches."""
    verdicts = {}
    for number, name in json.loads(kdbg("query", "--json", path, TRITON_LAUNCHES).stdout)["rows"]:
        verdicts.setdefault(name, []).append(replay_on_cpu(path, number, name))
    return verdicts


def test_the_interpreter_reproduces_kernels_that_others_wrote(tmp_path):
    scenes = subprocess.check_output([sys.executable, PROGRAMS / "third_party.py"], text=True).split()
    kernels = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for scene, verdicts in zip(scenes, pool.map(lambda scene: verdicts_of(capture_scene(tmp_path, scene)), scenes)):
            for name, launches in verdicts.items():
                kernels.setdefault((scene.partition(".")[0], name), []).extend(launches)

    known = [kernel for kernel, launches in kernels.items() if all(known for known, _ in launches)]
    disagreeing = [kernel for kernel in known if not all(agrees for _, agrees in kernels[kernel])]
    print(f"{len(kernels)} kernels, {len(known)} with no unknown cell, {len(disagreeing)} of those disagreeing")
    assert len(kernels) >= 100
    assert len(known) >= 0.95 * len(kernels)
    assert not disagreeing
