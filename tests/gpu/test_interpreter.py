"""Compares the CPU interpreter with a GPU. With -s, the tests print each launch that it does not reproduce.

They also need the packages in scripts/env/third_party.txt.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from conftest import KDBG, PROGRAMS, kdbg

# Only the arguments of Triton's kernels have names; those of others are numbered.
TRITON_LAUNCHES = """SELECT number, name FROM launches
    WHERE number IN (SELECT launch FROM tensors WHERE source = 'after' AND name NOT GLOB 'arg[0-9]*')"""

LOOP = re.compile(r"^.*scf\.for \S+ = (?P<start>\S+) to \S+ step (?P<step>\S+).* : (?P<type>i\d+) \{", re.MULTILINE)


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


def replay_on_cpu(path, number, *options):
    command = [KDBG, "replay", "--cpu", "--json", path, "--launch", str(number), *options]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    return json.loads(run.stdout)["variants"][-1] if run.stdout else {"error": run.stderr, "matches": None}


def without_first_iteration(path, number):
    """The replay of the launch with its first loop starting one step late, or None if it has no loop."""
    ttir = kdbg("ir", path, "--launch", str(number), "--stage", "ttir", "--text").stdout
    loop = LOOP.search(ttir)
    if not loop:
        return None
    later = f"%later = arith.addi {loop['start']}, {loop['step']} : {loop['type']}\n"
    edited = path.with_suffix(".ttir")
    edited.write_text(
        ttir[: loop.start()] + later + ttir[loop.start() : loop.start("start")] + "%later" + ttir[loop.end("start") :]
    )
    return replay_on_cpu(path, number, "--ir", edited)


def distances_of(variant):
    return [(output["unequal"], output["largest_absolute"]) for output in variant["outputs"]]


def verdicts_on(path, number):
    original = replay_on_cpu(path, number)
    if original["error"] or original["unknown_cells"]:
        return {"unknown"}, original
    if not original["matches"]:
        is_raced = any("in no known order" in cause for cause in original["causes"])
        return {"raced" if is_raced else "unexplained"}, original
    edited = without_first_iteration(path, number)
    # An iteration may have no effect, as when it does not hold the maximum that the loop seeks.
    if edited is None or distances_of(edited) == distances_of(original):
        return {"matches"}, None
    return ({"matches", "edit caught"}, None) if edited["matches"] is False else ({"matches", "edit missed"}, edited)


def verdicts_of(path):
    """For each kernel name, the verdicts on its snapshotted launches."""
    kernels = defaultdict(set)
    for number, name in json.loads(kdbg("query", "--json", path, TRITON_LAUNCHES).stdout)["rows"]:
        verdicts, details = verdicts_on(path, number)
        kernels[name] |= verdicts
        if details:
            print(path.name, number, name, verdicts, details)
    return kernels


def test_the_interpreter_reproduces_kernels_that_others_wrote(tmp_path):
    scenes = subprocess.check_output([sys.executable, PROGRAMS / "third_party.py"], text=True).split()
    kernels = defaultdict(set)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for scene, found in zip(scenes, pool.map(lambda scene: verdicts_of(capture_scene(tmp_path, scene)), scenes)):
            for name, verdicts in found.items():
                kernels[scene.partition(".")[0], name] |= verdicts

    counts = Counter(verdict for verdicts in kernels.values() for verdict in verdicts)
    print(f"{len(kernels)} kernels: {dict(counts)}")
    assert len(kernels) >= 100
    assert counts["unknown"] <= 0.05 * len(kernels)
    assert counts["unexplained"] == 0
    assert counts["edit caught"] >= 50
    assert counts["edit missed"] == 0
