"""What a watch of each variable costs, and probes, on the kernels of tests/gpu. Needs a GPU, PyTorch and Triton.

It makes and times the edits as `kdbg capture` does, but all in one process, so that they can be compiled side by side.
"""

import argparse
import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import triton
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from triton.compiler import CompiledKernel

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "collectors/python"), str(ROOT / "tests/gpu/programs")]

import watch_scenes  # noqa: E402
from kdbg import _cuda, _edit, _runners, _trial  # noqa: E402


def flex():
    """A kernel of torch.compile's, which has no register to spare."""
    q, k, v = watch_scenes.random(3, 2, 16, 2048, 64)
    mask = create_block_mask(lambda batch, head, row, column: row >= column, None, None, 2048, 2048)
    options = {"use_static_cuda_launcher": False, "compile_threads": 1}
    torch.compile(flex_attention, options=options)(q, k, v, block_mask=mask)


SCENES = {
    "fp8": watch_scenes.fp8,
    "matmul": watch_scenes.matmul,
    "guarded": watch_scenes.guarded,
    "attention": watch_scenes.attention,
    "tma": functools.partial(watch_scenes.tma, size=4096),
    "specialised": functools.partial(watch_scenes.tma, specialised=True, size=4096),
    "flex": flex,
    "short": watch_scenes.tma,
}
if tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 9):
    del SCENES["attention"]  # It uses block pointers.


def launch_of(scene):
    """The runner and the arguments of the scene's one Triton launch."""
    launches = []
    run = CompiledKernel.run

    def noting(kernel):
        launcher = run.fget(kernel)
        return lambda *args: launches.append((_runners.TritonRunner(kernel, launcher), args))

    CompiledKernel.run = property(noting)
    SCENES[scene]()
    CompiledKernel.run = run
    return launches[0]


def requests_for(stages, grid, folder):
    """Every variable in the first program, and those of loops in the last too, after which no other work is left."""
    files = [folder / f"kernel.{stage}" for stage in ("ttgir", "source")]
    for file in files:
        file.write_text(stages[file.suffix[1:]])
    answer = subprocess.check_output([os.environ["KDBG_EXECUTABLE"], "ir", "--watchable", "--json", *files])
    yield "probes", ["--probe"]
    for value in json.loads(answer)["watchable"]:
        watch, name = f"--watch={value['value']}", f"{value['value']} ({value['type']})"
        yield name, [watch]
        if value["in_loop"]:
            yield f"{name}, last program", [watch, "--programs=" + ",".join(str(size - 1) for size in grid)]


def report(scene, folder):
    runner, args = launch_of(scene)
    original, stream = runner.original, _cuda.Stream(torch.cuda.Stream().cuda_stream)
    leading, own = runner.aside(args[: runner.leading_arguments], stream.handle), args[runner.leading_arguments :]
    requests = dict(requests_for(runner.compiled()[0], args[:3], folder))

    def make(options):
        place = Path(tempfile.mkdtemp(dir=folder))
        edit = _edit.make_edit(*runner.compiled(), [*options, f"--registers={original.registers}"], place)
        # In one folder they share the launcher that Triton builds.
        edit.binary = edit.binary.rename(place.with_suffix(".bin"))
        return edit

    def trial_of(edit):
        edited = runner.load(edit)
        with contextlib.ExitStack() as cleanup:
            buffer = cleanup.enter_context(_cuda.memory(edit.layout["bytes"]))
            stream.zero(buffer, edit.layout["bytes"])
            launches = (lambda it: original.launch(*leading, *it)), (lambda it: edited.launch(*leading, *it, buffer))
            return edited, _trial.run_trial(*launches, runner.kinds, own, edit.written_pointers, stream)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        edits = list(pool.map(make, requests.values()))
    torch.cuda.synchronize()
    for name, edit in zip(requests, edits):
        edited, trial = trial_of(edit)
        cells = (
            f"{trial.original_seconds * 1e6:.1f}",
            f"{trial.edited_seconds / trial.original_seconds - 1:+.1%}",
            f"{original.registers} to {edited.registers}",
            edited.spills - original.spills,
            trial.same_result,
        )
        print(scene, name, *cells, sep=" | ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(SCENES), help=f"of {', '.join(SCENES)}; all by default")
    parser.add_argument("--kdbg", default=os.environ.get("KDBG", ROOT / "build/stage/bin/kdbg"))
    arguments = parser.parse_args()
    os.environ["KDBG_EXECUTABLE"] = os.path.abspath(arguments.kdbg)
    print("Kernel | Recorded | Unedited, us | Change | Registers | Spills added | Same bits")
    for scene in arguments.scenes:
        with tempfile.TemporaryDirectory() as folder:
            report(scene, Path(folder))


if __name__ == "__main__":
    main()
