"""For --watch and --probe: runs an edit of a kernel in the place of its chosen launches, and keeps what it records."""

from __future__ import annotations

import abc
import collections
import ctypes
import fnmatch
import functools
import itertools
import json
import os
import struct
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from . import _collector, _cuda, _spool
from ._edit import Edit, RefusalError, make_edit
from ._runners import InductorRunner, Loaded, Runner, TritonRunner
from ._settings import chooses, listed
from ._spool import Field
from ._trial import run_trial

# As in collectors/spool/format.h.
_SYNCHRONISED, _WATCHED, _PROBED = 1 << 3, 1 << 20, 1 << 21

_CUPTI_BACKEND = "cuda"
_MORE_THAN_ROUNDING = "That is more than rounding: look for a race or a read out of bounds."
_OVER_BUDGET = "--budget has no room for a launch's readings"

_launch_numbers: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)


def _request_for(name: str) -> list[str]:
    """The options of `kdbg instrument`; none if the kernel is not chosen."""
    watches = (watch.partition(":") for watch in listed("KDBG_WATCH"))
    options = [f"--watch={value}" for pattern, _, value in watches if fnmatch.fnmatchcase(name, pattern)]
    if chooses("KDBG_PROBE", name):
        options.append("--probe")
    return options


def _number_if_chosen(name: str) -> int | None:
    first, end = map(int, os.environ["KDBG_LAUNCHES"].split(":"))
    number = next(_launch_numbers[name])
    return number if first <= number < end else None


def _records(layout: dict[str, Any], download: Callable[[int], bytes]) -> list[Field]:
    """`download` gives the buffer's first bytes. The rows that no program reached are left there."""
    counts = struct.iter_unpack("<I", download(layout["count_bytes"]))
    rows = min(max((count for (count,) in counts), default=0), layout["rows"])
    return [("layout", json.dumps(layout)), ("data", download(layout["first_row"] + rows * layout["row_stride"]))]


class _Instrumented(abc.ABC):
    """One compiled variant. It is edited at its first chosen launch, so that autotune's losers never are."""

    def __init__(self, runner: Runner, options: list[str]) -> None:
        self._runner = runner
        self._options = options
        self._lock = threading.Lock()
        self._ready: tuple[Edit, Loaded] | None = None
        self._has_stopped = False

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_runner").original.launch, name)

    def __call__(self, *args: Any) -> Any:
        # Until the edit has been launched, any failure leaves the launch to the original.
        launched: list[Any] = []
        try:
            if not self._has_stopped and all(args[:3]):
                with self._lock:
                    self._record(args, launched)
        except Exception as error:
            self._has_stopped = True
            cause = str(error) if isinstance(error, (RefusalError, _cuda.CudaError)) else repr(error)
            outcome = "later launches are not recorded either" if launched else "it runs unedited"
            _spool.warn(_spool.Kind.WATCH_INCOMPLETE, f"{cause.rstrip('.?')}; {outcome}.", self._runner.name)
        return launched[0] if launched else self._runner.original.launch(*args)

    @abc.abstractmethod
    def _record(self, args: Sequence[Any], launched: list[Any]) -> None:
        """If this launch is chosen, runs the edit and appends what its launcher returns."""

    def _prepare(self) -> tuple[Edit, Loaded]:
        options = [
            *self._options,
            *(f"--programs={program}" for program in listed("KDBG_PROGRAMS")),
            f"--buffer={os.environ['KDBG_BUFFER']}",
            f"--registers={self._runner.original.registers}",
        ]
        with tempfile.TemporaryDirectory(prefix="kdbg-edit-") as folder:
            edit = make_edit(*self._runner.compiled(), options, Path(folder))
            for problem in edit.problems:
                _spool.warn(_spool.Kind.WATCH_INCOMPLETE, f"{problem.rstrip('.?')}.", self._runner.name)
            return edit, self._runner.load(edit)


class _ThroughTorch(_Instrumented):
    """For GPUs that CUPTI does not know. The readings name their kernel but not their launch."""

    _bytes_kept = 0

    def __init__(self, runner: Runner, options: list[str], binary: bytes) -> None:
        super().__init__(runner, options)
        self._binary = binary

    def _record(self, args: Sequence[Any], launched: list[Any]) -> None:
        import torch
        from triton.runtime import driver

        runner = self._runner
        if _collector.is_autotuning() or (number := _number_if_chosen(runner.name)) is None:
            return
        edit, edited = self._ready = self._ready or self._prepare()
        device = driver.active.get_active_torch_device()
        with _collector.aside():
            buffer = torch.zeros(edit.layout["bytes"], dtype=torch.uint8, device=device)
        getattr(torch, device.type).synchronize()
        with _collector.standing_in_on_level_zero(self._binary, _SYNCHRONISED | _WATCHED):
            launched.append(edited.launch(*args, buffer))
        getattr(torch, device.type).synchronize()

        def download(size: int) -> bytes:
            _ThroughTorch._bytes_kept += size
            if self._bytes_kept > int(os.environ["KDBG_BUDGET"]):
                raise RefusalError(_OVER_BUDGET)
            with _collector.aside():
                host = buffer[:size].cpu()
            return ctypes.string_at(host.data_ptr(), size)

        added = max(edited.spills - runner.original.spills, 0)
        cost = f"Watching {runner.name} has a cost in time that was not measured. Spills added: {added}."
        about = [("kernel", runner.name), ("binary", self._binary), ("run", number), ("added_spills", added)]
        _spool.write(_spool.READINGS, [*about, ("cost", cost), *_records(edit.layout, download)])


class _OnCuda(_Instrumented):
    _cost: Sequence[Field] = ()

    def _record(self, args: Sequence[Any], launched: list[Any]) -> None:
        context = _cuda.current_context()
        handle = _collector.stream_for_instruments(context) if context else None
        if not handle or _number_if_chosen(self._runner.name) is None:
            return
        ours, theirs = _cuda.Stream(handle), _cuda.Stream(args[3])
        with _collector.aside():
            edit, edited = self._ready = self._ready or self._prepare()
        flags = _SYNCHRONISED
        for site in edit.layout["sites"]:
            flags |= _PROBED if site["segments"] else _WATCHED
        with _cuda.memory(edit.layout["bytes"]) as buffer:
            with _collector.aside():
                theirs.wait()
                self._cost = self._cost or list(self._measure(args, buffer, ours, flags))
                ours.zero(buffer, edit.layout["bytes"])
                ours.wait()
            with _collector.standing_in(self._runner.original.function, flags):
                launched.append(edited.launch(*args, buffer))
            with _collector.aside():
                theirs.wait()
                records = _records(edit.layout, lambda size: ours.download(buffer, size))
        if not _collector.add_readings([("kernel", self._runner.name), *self._cost, *records]):
            raise RefusalError(_OVER_BUDGET)

    def _measure(self, args: Sequence[Any], buffer: int, stream: _cuda.Stream, flags: int) -> Iterator[Field]:
        assert self._ready
        (edit, edited), runner = self._ready, self._runner
        original = runner.original
        subject = " and ".join(word for flag, word in ((_WATCHED, "watching"), (_PROBED, "probing")) if flags & flag)
        leading = runner.aside(args[: runner.leading_arguments], stream.handle)
        try:
            if edit.not_repeatable:
                raise RefusalError(edit.not_repeatable)
            trial = run_trial(
                lambda own: original.launch(*leading, *own),
                lambda own: edited.launch(*leading, *own, buffer),
                runner.kinds,
                args[runner.leading_arguments :],
                edit.written_pointers,
                stream,
            )
        except (RefusalError, _cuda.CudaError, OSError) as error:
            time = f"has a cost that was not measured ({error})"
        else:
            overhead = trial.edited_seconds / trial.original_seconds - 1
            yield "overhead", f"{overhead:.4f}"
            result = "is the same" if trial.same_result else "varies from run to run anyway"
            result += ", but the launch changed no memory" if trial.same_result and not trial.wrote else ""
            result = f"differs in {trial.difference}" if trial.difference else result
            time = (
                f"changed its time by {overhead:+.1%} ({trial.original_seconds * 1e6:.1f} to "
                f"{trial.edited_seconds * 1e6:.1f} us), and its result {result}"
            )
            if trial.difference and not trial.difference.within_rounding:
                _spool.warn(
                    _spool.Kind.DISTURBED,
                    f"{subject} it changed its result in {trial.difference}. {_MORE_THAN_ROUNDING}",
                    runner.name,
                )
        added = max(edited.spills - original.spills, 0)
        yield "added_spills", added
        registers = f"Registers: {original.registers} to {edited.registers}; spills added: {added}."
        yield "cost", f"{subject.capitalize()} {runner.name} {time}. {registers}"


def instrumented(kernel: Any, launcher: Any) -> Any:
    """What takes the place of a loaded CompiledKernel's launcher."""
    options = _request_for(kernel.name)
    if not options:
        return launcher
    runner = TritonRunner(kernel, launcher)
    is_cuda = kernel.metadata.target.backend == _CUPTI_BACKEND
    return _OnCuda(runner, options) if is_cuda else _ThroughTorch(runner, options, kernel.kernel)


def _loaded_function(kernel: Any, device: int) -> int | None:
    """One that torch.compile has compiled once for all ranks has a function for each device."""
    function: int | None = kernel.functions.get(device) if _is_for_any_device(kernel) else kernel.function
    return function


def _is_for_any_device(kernel: Any) -> bool:
    return getattr(kernel, "device_agnostic", False)


def follow_static_launcher(owner: Any) -> None:
    """torch.compile pickles these objects into its cache, so nothing of ours may be stored in one."""
    load, run = owner.load_kernel, owner.run
    # By kernel and then by function, since the driver reuses the handle of a function that has been unloaded.
    chosen: weakref.WeakKeyDictionary[Any, dict[int | None, _Instrumented]] = weakref.WeakKeyDictionary()

    @functools.wraps(load)
    def loading(self: Any, device: int) -> None:
        cubin, is_new = self.cubin_path, _loaded_function(self, device) is None
        load(self, device)
        with _spool.harmless("follow a kernel of torch.compile's"):
            if (
                is_new
                and cubin
                and (options := _request_for(self.name))
                and (function := _loaded_function(self, device))
            ):
                runner = InductorRunner(self, function, Path(cubin), functools.partial(load, device=device), run)
                chosen.setdefault(self, {})[function] = _OnCuda(runner, options)

    @functools.wraps(run)
    def running(self: Any, *args: Any) -> Any:
        if self not in chosen:
            return run(self, *args)
        function = self.function
        if _is_for_any_device(self):
            self.load_kernel(self._current_device())
            function = self.functions[self._current_device()]
        edited = chosen[self].get(function)
        return edited(*args) if edited else run(self, *args)

    owner.load_kernel, owner.run = loading, running


def keep_static_launcher(autotuner: Any) -> None:
    """After a kernel's first launch, PyTorch would go on with a launcher in C++, which bypasses the edit."""
    build = autotuner._build_fast_launcher

    @functools.wraps(build)
    def building(self: Any, launcher: Any) -> Any:
        kernel = getattr(getattr(launcher, "__globals__", {}).get("runner"), "__self__", None)
        return None if _request_for(getattr(kernel, "name", "")) else build(self, launcher)

    autotuner._build_fast_launcher = building
