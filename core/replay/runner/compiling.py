"""Turns each variant into a binary, in a process of its own: bad IR can abort the compiler."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import options

Variant = dict[str, Any]

_PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def import_triton(work: Path) -> str | None:
    """Returns its version. Nothing that it compiles afterwards can enter, or come from, the user's caches."""
    redirecting = ("CACHE", "OVERRIDE", "DUMP", "INTERPRET", "STORE_BINARY_ONLY")
    for name in list(os.environ):
        if name.startswith(("TRITON_", "MLIR_", "LLVM_IR_")) and any(word in name for word in redirecting):
            del os.environ[name]
    os.environ.update(TRITON_CACHE_DIR=str(work / "cache"), CUDA_CACHE_DISABLE="1", TMPDIR=str(work))
    try:
        return str(importlib.import_module("triton").__version__)
    except ImportError:
        return None


def _descriptor_layouts(path: Path, target: Any) -> Any:
    """Triton notes these while it makes the TTGIR, so a kernel that starts from there lacks them."""
    from triton._C.libtriton import ir
    from triton.compiler import IRSource, make_backend

    context = ir.context()
    module = IRSource(str(path), context, make_backend(target)).module
    # Triton 3.3 has descriptors only inside a kernel.
    return module.get_tensordesc_metadata() if hasattr(module, "get_tensordesc_metadata") else None


def _first_ir(path: Path) -> Any:
    """What Triton takes for a Python kernel, so that it runs all its passes. It skips those of a file's own stage."""
    from triton._C.libtriton import ir
    from triton.backends.compiler import Language
    from triton.compiler import ASTSource

    text = path.read_text()
    is_gluon = '"ttg.num-warps"' in text

    def parse(*arguments: Any) -> Any:
        context = arguments[-1]
        module = ir.parse_mlir_module(str(path), context)
        module.context = context
        return module

    source = ASTSource.__new__(ASTSource)
    vars(source).update(name="kernel", hash=lambda: text, make_ir=parse, ext="ttgir" if is_gluon else "ttir")
    source.language = Language.GLUON if is_gluon else Language.TRITON
    return source


def _compile_mlir(path: Path, metadata: Variant, arch: int) -> tuple[Any, Variant]:
    """Returns each stage by its name, and the new metadata."""
    if "triton" not in sys.modules:
        raise RuntimeError(f"{sys.executable} has no Triton; choose another with --python")
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import make_backend

    target = GPUTarget("cuda", arch, 32)
    chosen, left_out = options.restore(metadata, vars(make_backend(target).parse_options({})))
    kernel = triton.compile(_first_ir(path) if path.suffix == ".source" else str(path), target=target, options=chosen)
    compiled = {**kernel.metadata._asdict(), "left_out": left_out}
    if "tensordesc_meta" not in compiled and "!tt.tensordesc" in path.read_text():
        compiled["tensordesc_meta"] = _descriptor_layouts(path, target)
    return kernel.asm, compiled


def _assemble(path: Path, variant: Variant, output: Path) -> bytes:
    """With Triton's own ptxas if there is one, so that the code is what Triton would make. Else the driver does it."""
    ptxas = os.environ.get("TRITON_PTXAS_PATH")
    if not ptxas and "triton" in sys.modules:
        tools = Path(sys.modules["triton"].__file__ or "").parent / "backends/nvidia/bin"
        newest = (variant["arch"] or 0) >= 100 and shutil.which("ptxas-blackwell", path=tools)
        ptxas = newest or shutil.which("ptxas", path=tools)
    if not ptxas or not variant["ptx_target"]:
        return path.read_bytes()
    metadata = variant["metadata"]
    flags = options.ptxas_options(metadata)
    flags += [] if metadata.get("enable_fp_fusion", True) else ["--fmad=false"]
    flags += ["--opt-level=0"] if metadata.get("DISABLE_PTXAS_OPT") else []
    subprocess.run([ptxas, "-lineinfo", *flags, f"--gpu-name={variant['ptx_target']}", path, "-o", output], check=True)
    return output.read_bytes()


def _build(folder: Path, variant: Variant, arch: int | None, stem: Path) -> None:
    path = folder / variant["file"]
    metadata = {**variant["metadata"], "name": variant["entry"]}
    made_for = variant["arch"]
    if path.suffix == ".ttgir" and arch and made_for and arch // 10 != made_for // 10:
        raise RuntimeError(f"its layouts were made for sm_{made_for}, and this GPU is sm_{arch}")
    if path.suffix == ".cubin":
        image = path.read_bytes()
    elif path.suffix == ".ptx":
        image = _assemble(path, variant, stem.with_suffix(".bin"))
    else:
        if variant["log_passes"]:
            os.environ["MLIR_ENABLE_DUMP"] = "1"
        stages, metadata = _compile_mlir(path, metadata, arch or made_for or 90)
        image = stages["cubin"]
        if variant["keep_stages"]:
            for name in {"ttir", "ttgir", "ptx"} & stages.keys():
                stem.with_suffix(f".{name}").write_text(stages[name])
        if variant["log_passes"]:
            shutil.copyfile(stem.with_suffix(".log"), stem.with_suffix(".passes"))
    stem.with_suffix(".bin").write_bytes(image)
    stem.with_suffix(".json").write_text(json.dumps(metadata, default=vars))


def _start(folder: Path, variant: Variant, arch: int | None, stem: Path, seconds: float) -> int:
    child = os.fork()
    if child:
        return child
    try:
        end_with_parent()
        signal.setitimer(signal.ITIMER_REAL, seconds)
        log = os.open(stem.with_suffix(".log"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(log, 1)
        os.dup2(log, 2)
        _build(folder, variant, arch, stem)
    except Exception as error:
        os.write(2, f"\n{str(error).strip().partition(chr(10))[0]}\n".encode(errors="replace"))
    finally:
        os._exit(0)


def _cause(log: str, status: int, seconds: float, file: Path) -> str:
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGALRM:
        return f"compiling it took more than {seconds:g} s"
    log = log.replace(f"{file}:", "line ").replace(str(file), "")
    lines = [re.sub(r'loc\("":(\d+):\d+\)', r"line \1", line).strip() for line in log.splitlines()]
    diagnostics = [line for line in lines if any(word in line for word in ("error:", "error   :", "Assertion"))]
    crash = f"the compiler died of signal {os.WTERMSIG(status)}" if os.WIFSIGNALED(status) else "the compiler failed"
    return (diagnostics or [line for line in lines if line][-1:] or [crash])[0][:500]


def build_all(
    folder: Path, variants: dict[int, Variant], arch: int | None, work: Path, seconds: float
) -> Iterator[tuple[int, str | None]]:
    """Leaves N.bin and N.json in `work`, and yields each variant's number with its error, if any."""
    waiting = [number for number in variants if not (work / f"{number}.json").exists()]
    yield from ((number, None) for number in variants if number not in waiting)
    if any(variants[number]["file"].endswith(("ir", ".source")) for number in waiting):
        # Triton hashes its whole installation for its cache's key. Once is enough.
        with contextlib.suppress(ImportError, AttributeError):
            importlib.import_module("triton.runtime.cache").triton_key()
    running: dict[int, int] = {}
    while waiting or running:
        while waiting and len(running) < len(os.sched_getaffinity(0)):
            number = waiting.pop(0)
            running[_start(folder, variants[number], arch, work / str(number), seconds)] = number
        child, status = os.wait()
        if child in running:
            number = running.pop(child)
            log = (work / f"{number}.log").read_text(errors="replace")
            built = (work / f"{number}.json").exists()
            yield number, None if built else _cause(log, status, seconds, folder / variants[number]["file"])
