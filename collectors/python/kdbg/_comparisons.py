"""For `check`, records both tensors of a comparison that fails, and has the launches before it stored."""

from __future__ import annotations

import collections
import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import _spool
from ._spool import Field

#: So that a loop of failures, which may be meant, leaves room for others.
_MOST_FAILURES_OF_A_LINE = 2

_failures: collections.Counter[bytes] = collections.Counter()
#: While pytest runs a test in this process, what to store is decided at its end, since it may expect a failure.
_is_in_test = False


def _is_of_interest() -> bool:
    """Also tells the collector that the launches from now on may lead to another comparison."""
    announcer = sys.modules.get("kdbg._announcer")
    return announcer is not None and announcer.note_comparison()


def _side(tensor: Any, has_room: bool) -> bytes:
    from ._tensors import describe_on_host

    fields = describe_on_host(tensor) if has_room else []
    if getattr(tensor, "is_cuda", False):
        fields += [("address", tensor.data_ptr()), ("gpu_strides", tuple(tensor.stride()))]
    return _spool.encode(fields)


def _record(comparison: str, actual: Any, expected: Any, rtol: float, atol: float, equal_nan: bool) -> None:
    """The two have the same shape."""
    from . import _collector, _places

    line = _places.calling_line()
    _failures[line] += 1
    if _failures[line] > _MOST_FAILURES_OF_A_LINE:
        return
    recorder = _collector.call_recorder()
    has_room = bool(recorder.kdbgHasRoomFor(actual.nbytes + expected.nbytes))
    fields: list[Field] = [("comparison", comparison), ("source", line), ("equal_nan", int(equal_nan))]
    fields += [("rtol", float(rtol)), ("atol", float(atol))]
    fields += [("actual", _side(actual, has_room)), ("expected", _side(expected, has_room))]
    record = _spool.encode(fields)
    recorder.kdbgAddFailedComparison(record, len(record))
    if not _is_in_test:
        recorder.kdbgSettleComparisons(1)


def _is_plain(tensor: Any) -> bool:
    torch = sys.modules["torch"]
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided and not tensor.is_meta


def _pairs(actual: Any, expected: Any) -> Iterator[tuple[Any, Any]]:
    """The tensors of the same shape that assert_close compares."""
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        for key in filter(expected.__contains__, actual):
            yield from _pairs(actual[key], expected[key])
    elif isinstance(actual, (list, tuple)) and isinstance(expected, (list, tuple)):
        for items in zip(actual, expected):
            yield from _pairs(*items)
    else:
        torch = sys.modules["torch"]
        one, other = (torch.tensor(it) if type(it).__name__ == "ndarray" else it for it in (actual, expected))
        if _is_plain(one) and _is_plain(other) and one.shape == other.shape:
            yield one, other


def _following(assertion: Callable[..., None], explain: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(assertion)
    def asserting(*args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        is_of_interest = _is_of_interest()
        try:
            assertion(*args, **kwargs)
        except AssertionError:
            if is_of_interest:
                with _spool.harmless("record a failed comparison"):
                    explain(*args, **kwargs)
            raise

    return asserting


def follow_assert_close(module: Any) -> None:
    assert_close = module.assert_close

    def explain(actual: Any, expected: Any, *, rtol: Any = None, atol: Any = None, **options: Any) -> None:
        equal_nan = options.get("equal_nan", False)
        for one, other in _pairs(actual, expected):
            try:
                assert_close(
                    one, other, rtol=rtol, atol=atol, equal_nan=equal_nan, check_device=False, check_dtype=False
                )
            except AssertionError:
                tolerances = module.get_tolerances(one, other, rtol=rtol, atol=atol)
                _record("torch.testing.assert_close", one, other, tolerances[0], tolerances[1], equal_nan)
                return

    module.assert_close = _following(assert_close, explain)


def follow_assert_allclose(module: Any) -> None:
    def explain(
        actual: Any, desired: Any, rtol: Any = 1e-7, atol: Any = 0, equal_nan: bool = True, *_: Any, **__: Any
    ) -> None:
        numpy = sys.modules["numpy"]
        one, other = numpy.asarray(actual), numpy.asarray(desired)
        is_comparable = one.shape == other.shape or not one.shape or not other.shape
        if (
            is_comparable
            and one.dtype != object
            and other.dtype != object
            and numpy.ndim(rtol) == numpy.ndim(atol) == 0
        ):
            one, other = numpy.broadcast_arrays(one, other)
            _record("numpy.testing.assert_allclose", one, other, rtol, atol, equal_nan)

    module.assert_allclose = _following(module.assert_allclose, explain)


class _Allclose:
    """Takes the place of torch.allclose, and equals it, since tensor subclasses look their functions up in tables."""

    def __init__(self, allclose: Callable[..., bool]) -> None:
        self._allclose = allclose
        functools.update_wrapper(self, allclose)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._allclose

    def __hash__(self) -> int:
        return hash(self._allclose)

    def __reduce__(self) -> str:
        return "allclose"

    def __call__(self, *args: Any, **kwargs: Any) -> bool:
        is_close = self._allclose(*args, **kwargs)
        if _is_of_interest() and is_close is False:
            with _spool.harmless("record a failed comparison"):
                self._explain(*args, **kwargs)
        return is_close

    @staticmethod
    def _explain(input: Any, other: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> None:
        if _is_plain(input) and _is_plain(other):
            one, other = sys.modules["torch"].broadcast_tensors(input, other)
            _record("torch.allclose", one, other, rtol, atol, equal_nan)


def follow_allclose(builtins: Any) -> None:
    """`builtins` is the module in which TorchScript keeps the functions that it knows."""
    torch: Any = sys.modules["torch"]
    builtins._builtin_ops.append((allclose := _Allclose(torch.allclose), "aten::allclose"))
    torch.allclose = allclose


def _settle(test: str, report: Any) -> None:
    from . import _collector

    _failures.clear()
    if is_expected := hasattr(report, "wasxfail"):
        _spool.write(_spool.FAILURE_EXPECTED, [("test", test)])
    _collector.call_recorder().kdbgSettleComparisons(int(report.failed or is_expected))


def follow_pytest(runner: Any) -> None:
    from . import _collector

    _collector.call_recorder().kdbgExpectTests()
    call_and_report = runner.call_and_report

    @functools.wraps(call_and_report)
    def reporting(item: Any, *args: Any, **kwargs: Any) -> Any:
        global _is_in_test
        was_in_test, _is_in_test = _is_in_test, True
        try:
            report = call_and_report(item, *args, **kwargs)
        finally:
            _is_in_test = was_in_test
        if _failures:
            with _spool.harmless("record a failed comparison"):
                _settle(item.nodeid, report)
        return report

    runner.call_and_report = reporting
