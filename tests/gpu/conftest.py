"""These tests need an NVIDIA GPU, and a Python with PyTorch, Triton and pytest:   python -m pytest tests/gpu

They use the kdbg that $KDBG names, or else build/stage/bin/kdbg.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
import triton

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"
KDBG = os.environ.get("KDBG", str(ROOT / "build/stage/bin/kdbg"))
TRITON = tuple(map(int, triton.__version__.split(".")[:2]))
needs_block_pointers = pytest.mark.skipif(TRITON >= (3, 9), reason="Triton 3.9 has removed block pointers")
needs_descriptors = pytest.mark.skipif(TRITON < (3, 4), reason="tensor descriptors came with Triton 3.4")


def kdbg(*arguments, status=0):
    run = subprocess.run([KDBG, *map(str, arguments)], capture_output=True, text=True, timeout=300)
    assert run.returncode == status, run.stderr[-3000:]
    return run


class Session:
    def __init__(self, path, run):
        self.path = path
        self.summary = json.loads(run.stdout)
        self.output = run.stderr
        path.with_suffix(".json").write_text(run.stdout)
        print(run.stderr[-2000:])

    def ask(self, command, *options, status=0):
        return json.loads(kdbg(command, "--json", self.path, *options, status=status).stdout)

    def kernels(self, name):
        return [kernel for kernel in self.ask("report")["kernels"] if name in kernel["name"]]

    def count(self, name):
        return sum(kernel["count"] for kernel in self.kernels(name))

    def tensors(self, name):
        return [tensor for tensor in self.ask("tensors")["tensors"] if tensor["name"] == name]

    def values(self, tensor):
        file = self.path.with_suffix(".npy")
        kdbg("export", self.path, "--tensor", tensor["id"], "-o", file)
        values = numpy.load(file)
        file.unlink()
        return values


@pytest.fixture
def capture(tmp_path):
    """capture("--snapshot", "k", "--", "program.py", "argument") runs a file of programs/ and returns its Session."""

    def run(*words, status=0, name="run"):
        split = words.index("--") if "--" in words else -1
        options, (program, *arguments) = words[: max(split, 0)], words[split + 1 :]
        command = [sys.executable, PROGRAMS / program] if str(program).endswith(".py") else [program]
        path = tmp_path / f"{name}.kdbgsession"
        return Session(path, kdbg("capture", "--json", "-o", path, *options, "--", *command, *arguments, status=status))

    return run
