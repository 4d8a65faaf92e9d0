"""For --check-nan, tells the collector the tensors of each PyTorch op, whose kernels' own arguments have no types."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import math
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from . import _collector, _spool
from ._spool import Field
from ._tensors import describe_memory, dtype_name


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, (list, tuple)):
        for index, item in enumerate(value):
            yield from _leaves(f"{name}.{index}", item)
    else:
        yield name, value


class _Operation:
    """One call of an op. Making it raises LookupError if the memory of one of its tensors is out of sight."""

    def __init__(self, torch: Any, op: Any, args: Iterable[Any], kwargs: dict[str, Any]) -> None:
        self._torch = torch
        self._name = str(op._schema.name)
        named = [*zip((parameter.name for parameter in op._schema.arguments), args), *kwargs.items()]
        leaves = [leaf for name, value in named for leaf in _leaves(name, value)]
        tensors = self._device_tensors(leaves)
        self._storages = {tensor.untyped_storage().data_ptr() for _, tensor in tensors}
        self.description: list[Field] = [("operation", self._name), *self._describe(tensors)]
        # With deterministic algorithms on, PyTorch fills what empty() returns with NaNs.
        if "empty" in self._name or any(self._is_nan(value) for _, value in leaves):
            self.description.append(("deliberate", ""))

    def results(self, returned: Any) -> list[Field]:
        tensors = self._device_tensors(_leaves("result", returned))
        if "attention" in self._name and "backward" not in self._name:
            tensors = tensors[:1]  # The others have padding that is never written.
        return self._describe(item for item in tensors if item[1].untyped_storage().data_ptr() not in self._storages)

    def _is_nan(self, value: Any) -> bool:
        if type(value) is self._torch.Tensor and value.device.type == "cpu" and value.dim() == 0:
            value = value.item()
        return isinstance(value, float) and math.isnan(value)

    def _device_tensors(self, leaves: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
        torch = self._torch
        tensors = [(name, value) for name, value in leaves if isinstance(value, torch.Tensor) and value.is_cuda]
        for _, tensor in tensors:
            is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
            if is_wrapper or tensor.layout != torch.strided or tensor.is_nested:
                raise LookupError
        return tensors

    @staticmethod
    def _describe(tensors: Iterable[tuple[str, Any]]) -> list[Field]:
        return [
            (
                "argument",
                _spool.encode([("name", name), *describe_memory(t.data_ptr(), dtype_name(t), t.shape, t.stride())]),
            )
            for name, t in tensors
        ]


def _run(torch: Any, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    # Whatever cannot be described still runs, and its launches are listed as unchecked.
    try:
        operation = _Operation(torch, op, args, kwargs)
        _collector.begin_operation(operation.description)
    except Exception:
        operation = None
    if operation is None:
        return op(*args, **kwargs)

    results: list[Field] = [("failed", "")]
    try:
        returned = op(*args, **kwargs)
        with contextlib.suppress(Exception):
            results = operation.results(returned)
        return returned
    finally:
        _collector.end_operation(results)


@contextlib.contextmanager
def not_following() -> Iterator[None]:
    """Passing through Python makes an op slower to launch, which would count against it in an autotuner's trial."""
    dispatch = sys.modules["torch.utils._python_dispatch"]
    is_on_top = type(dispatch._get_current_dispatch_mode()).__module__ == __name__
    with dispatch._pop_mode_temporarily() if is_on_top else contextlib.nullcontext():
        yield


def follow_operations(torch: Any) -> None:
    base: Any = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode

    class DescribingMode(base):  # type: ignore[misc]
        supports_higher_order_operators = True

        @classmethod
        def ignore_compile_internals(cls) -> bool:
            """Without this, torch.compile would quietly run eagerly."""
            return True

        def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            return _run(torch, op, args, kwargs or {})

    mode = DescribingMode()
    mode.__enter__()
    atexit.register(mode.__exit__, None, None, None)
