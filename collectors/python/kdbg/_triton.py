"""Records what Triton compiles. Launches are left alone unless their arguments are wanted."""

from __future__ import annotations

import functools
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import Any

from . import _autotune, _spool
from ._artefacts import located_files, record_source, stages_beside, stages_of
from ._settings import chooses, purpose
from ._spool import Field

_recorded_kernels: set[str] = set()


def _has_instruments() -> bool:
    return bool(os.environ.get("KDBG_WATCH") or os.environ.get("KDBG_PROBE"))


def _identity(kernel: Any) -> list[Field]:
    return [("name", kernel.name), ("binary", kernel.kernel)]


def _disassembler() -> str:
    triton = importlib.util.find_spec("triton")
    folder = os.path.dirname(triton.origin or "") if triton else ""
    return os.path.join(folder, "backends", "nvidia", "bin", "nvdisasm")


def _record(identity: list[Field], stages: dict[str, str], metadata: dict[str, Any]) -> None:
    fields = [*identity, ("disassembler", _disassembler())]
    fields += [(f"document.{stage}", text) for stage, text in stages.items()]
    fields.append(("document.json", json.dumps(metadata, default=vars)))
    fields += [
        (f"property.{key}", value if isinstance(value, str) else json.dumps(value))
        for key, value in metadata.items()
        if isinstance(value, (str, int, float))
    ]
    _spool.write(_spool.COMPILED, fields)
    if "ttgir" not in stages:
        _spool.warn(_spool.Kind.LEFT_OUT, "Triton kept no IR for some kernels; TRITON_STORE_BINARY_ONLY does that.")
    for stage in ("source", "ttir", "ttgir"):
        for path in located_files(stages.get(stage, "")):
            record_source(path)


def _record_from_cache(cubin: Path) -> None:
    """The other stages lie beside a binary in Triton's cache."""
    if cubin.with_suffix(".json").exists():
        metadata = json.loads(cubin.with_suffix(".json").read_bytes())
        fields: list[Field] = [("name", metadata["name"]), ("binary", cubin.read_bytes())]
        if (constants := _autotune.constants_being_loaded()) is not None:
            fields.append(("property.config", _config(constants, metadata)))
        _record(fields, stages_beside(cubin), metadata)


def _constants(source: Any) -> dict[str, Any]:
    parameters = getattr(getattr(source, "fn", None), "params", [])
    values = getattr(source, "constants", {})
    # Triton has keyed these by name, by position and by path.
    return {
        parameter.name: getattr(values[key], "value", values[key])
        for position, parameter in enumerate(parameters)
        for key in ((position,), position, parameter.name)
        if parameter.is_constexpr and key in values
    }


def _config(constants: dict[str, Any], metadata: dict[str, Any]) -> str:
    """What an autotuner can vary: the `tl.constexpr` parameters and some options."""
    settings = list(constants.items())
    settings += [(option, metadata[option]) for option in ("num_warps", "num_stages") if option in metadata]
    if metadata.get("num_ctas", 1) != 1:
        settings.append(("num_ctas", metadata["num_ctas"]))
    return ", ".join(f"{name}={getattr(value, '__name__', value)}" for name, value in settings)


def _record_kernel(kernel: Any) -> None:
    metadata = kernel.metadata._asdict()
    if metadata["hash"] in _recorded_kernels:
        return
    _recorded_kernels.add(metadata["hash"])
    stages = stages_of(kernel, with_source=purpose() == "check" or chooses("KDBG_SNAPSHOT", kernel.name))
    _record([*_identity(kernel), ("property.config", _config(_constants(kernel.src), metadata))], stages, metadata)

    if chooses("KDBG_PASSES", kernel.name):
        from . import _passes

        with _spool.harmless(f"record the passes of {kernel.name}"):
            _spool.write(_spool.COMPILED, [*_identity(kernel), ("document.passes", _passes.log_of(kernel))])


def _record_loading(kernel: Any) -> None:
    if kernel.metadata.target.backend != "xpu":  # Intel's count other things, and its collector has better figures.
        usage = [("property.registers", kernel.n_regs), ("property.spills", kernel.n_spills)]
        _spool.write(_spool.COMPILED, [*_identity(kernel), *usage])
    attribute = "_run" if "_run" in vars(kernel) else "run"
    if _has_instruments():
        from ._instruments import instrumented

        setattr(kernel, attribute, instrumented(kernel, getattr(kernel, attribute)))
    if os.environ.get("KDBG_CHECK_NAN") or chooses("KDBG_SNAPSHOT", kernel.name):
        from ._launcher import DescribingLauncher

        setattr(kernel, attribute, DescribingLauncher(kernel, getattr(kernel, attribute)))
    if purpose() and kernel.metadata.target.backend == "cuda":
        from ._announcer import AnnouncingLauncher

        setattr(kernel, attribute, AnnouncingLauncher(kernel, getattr(kernel, attribute)))


def follow_compiler(module: Any) -> None:
    """A CompiledKernel is made on a cache hit too. Triton's own listener is left free for the user."""
    construct = module.CompiledKernel.__init__
    load = module.CompiledKernel._init_handles

    @functools.wraps(construct)
    def constructing(self: Any, *args: Any, **kwargs: Any) -> None:
        construct(self, *args, **kwargs)
        with _spool.harmless("record a Triton kernel"):
            _record_kernel(self)

    @functools.wraps(load)
    def loading(self: Any) -> None:
        if self.module is not None:  # Triton calls this on every launch.
            return
        load(self)
        with _spool.harmless("follow a Triton kernel"):
            _record_loading(self)

    module.CompiledKernel.__init__ = constructing
    module.CompiledKernel._init_handles = loading


def follow_inductor(module: Any) -> None:
    """With a warm cache, torch.compile loads a kernel's binary itself and never makes a CompiledKernel."""
    owner = getattr(module, "StaticallyLaunchedTritonKernel", None) or module.StaticallyLaunchedCudaKernel
    if _has_instruments():
        from ._instruments import follow_static_launcher

        follow_static_launcher(owner)
    if purpose():
        from ._announcer import announce_static_launches

        announce_static_launches(owner)
    load = owner.load_kernel

    @functools.wraps(load)
    def loading(self: Any, *args: Any, **kwargs: Any) -> Any:
        with _spool.harmless("record a kernel of torch.compile's"):
            if self.cubin_path:
                _record_from_cache(Path(self.cubin_path))
        return load(self, *args, **kwargs)

    owner.load_kernel = loading


def follow_inductor_launchers(module: Any) -> None:
    _autotune.follow_inductor_autotuner(module)
    if _has_instruments() and hasattr(module.CachingAutotuner, "_build_fast_launcher"):
        from ._instruments import keep_static_launcher

        keep_static_launcher(module.CachingAutotuner)
    if purpose() and hasattr(module.CachingAutotuner, "_build_fast_launcher"):
        from ._announcer import announce_fast_launches

        announce_fast_launches(module.CachingAutotuner)


def follow_interpreter(module: Any) -> None:
    """The interpreter prints through NumPy, which would leave out the middle of a large tile."""
    create_print = module.InterpreterBuilder.create_print

    @functools.wraps(create_print)
    def printing(*args: Any, **kwargs: Any) -> Any:
        with sys.modules["numpy"].printoptions(threshold=sys.maxsize):
            return create_print(*args, **kwargs)

    module.InterpreterBuilder.create_print = printing
