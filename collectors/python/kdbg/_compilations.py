"""For `kdbg profile`, times each compilation, and says what it was specialised on."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import _spool, _triton
from ._host import Event, innermost, key_field, timed, wrap
from ._spool import Field

_MOST_KEYS = 64
_TRITON_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")


def _timing(owner: Any, function: str, compiler: str, describe: Callable[..., list[Field]]) -> None:
    """`describe` gets the function's arguments."""

    @wrap(owner, function)
    def compiling(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        with timed("compilation", compiler) as event:
            event.fields.append(("compiler", compiler))
            with _spool.harmless(f"describe a compilation by {compiler}"):
                event.fields += describe(*args, **kwargs)
            return original(*args, **kwargs)


def _misses_cache_in(owner: Any, function: str, compiler: str) -> list[Field]:
    """The compilation calls this only if its result is not in the cache. Returns the field that says it has a cache."""

    @wrap(owner, function)
    def missing(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        if event := innermost(compiler):
            event.fields.append(("missed", ""))
        return original(*args, **kwargs)

    return [("has_cache", "")] if hasattr(owner, function) else []


def _definition(code: Any) -> list[Field]:
    return [("file", code.co_filename), ("line", code.co_firstlineno)]


def _triton_keys(source: Any) -> Iterator[Field]:
    constants, attributes = getattr(source, "constants", {}), getattr(source, "attrs", None)
    for position, parameter in enumerate(source.fn.params):
        name = parameter.name
        # Triton has keyed these by name, by position and by path.
        if values := [constants[key] for key in ((position,), position, name) if key in constants]:
            value = getattr(values[0], "value", values[0])
            yield key_field(name, getattr(value, "__name__", value), parameter.is_constexpr)
        else:
            facts = attributes.get((position,), ()) if isinstance(attributes, dict) else ()
            divisors = [f", divisible by {value}" for fact, value in facts if fact == "tt.divisibility"]
            yield key_field(name, str(source.signature.get(name, "")) + "".join(divisors))


def follow_triton(module: Any) -> None:
    cache = _misses_cache_in(module.ASTSource, "make_ir", "triton")

    def describe(src: Any, target: Any = None, options: Any = None, *_: Any, **__: Any) -> list[Field]:
        if not isinstance(src, module.ASTSource):
            return [("name", src)]
        chosen = [key_field(name, options[name]) for name in _TRITON_OPTIONS if (options or {}).get(name) is not None]
        return [("name", src.fn.__name__), *cache, *_definition(src.fn.fn.__code__), *_triton_keys(src), *chosen]

    def saving(original: Any, /, *args: Any) -> None:
        with timed("own", "kdbg") as event:
            event.fields.append(("name", "saving IR"))
            original(*args)

    _timing(module, "compile", "triton", describe)
    for function in ("_record_kernel", "_record_from_cache"):
        wrap(_triton, function)(saving)


def follow_triton_launchers(module: Any) -> None:
    """Triton has a C compiler build the module that launches a kernel."""
    _timing(module, "_build", "triton", lambda name, *_, **__: [("name", f"{name} (C)")])


def _dynamo_keys(name: str, value: Any, depth: int = 0) -> Iterator[Field]:
    """Looks only at types whose methods are not the user's."""
    torch = sys.modules["torch"]
    if type(value) in (torch.Tensor, torch.nn.Parameter) and not value.is_nested:
        with torch._C.DisableTorchFunction():
            yield key_field(name, f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}")
    elif type(value) in (bool, int, float):
        yield key_field(name, value)
    elif type(value) in (tuple, list, dict) and depth < 2:
        items = value.items() if type(value) is dict else enumerate(value)
        for (key, item), _ in zip(items, range(_MOST_KEYS)):
            if type(key) in (int, str):
                yield from _dynamo_keys(f"{name}[{key!r}]", item, depth + 1)


def follow_dynamo(module: Any) -> None:
    def describe(code: Any, globals: Any, locals: Any, *_: Any, **__: Any) -> list[Field]:
        keys = [key for name, value in dict(locals).items() for key in _dynamo_keys(name, value)]
        return [("name", code.co_name), *_definition(code), *keys[:_MOST_KEYS]]

    def explaining(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        reasons = original(*args, **kwargs)
        event: Event | None = innermost("dynamo")
        if event and reasons and isinstance(reasons, list):
            # The first is that of the newest entry in Dynamo's cache. It starts with that entry's number.
            event.fields.append(("reason", re.sub(r"^\S*\d+/\d+: ", "", str(reasons[0]).split("\n")[0])[:500]))
        return reasons

    _timing(module, "_compile", "dynamo", describe)
    for name in ("get_and_maybe_log_recompilation_reasons", "get_and_maybe_log_recompilation_reason"):
        wrap(module, name)(explaining)


def follow_inductor(module: Any) -> None:
    cache = _misses_cache_in(module, "fx_codegen_and_compile", "inductor")

    def describe(*_: Any, is_backward: bool = False, **__: Any) -> list[Field]:
        dynamo = innermost("dynamo")
        known = dict(dynamo.fields) if dynamo else {}
        graph = "backward graph" if is_backward else "graph"
        place = [(key, known[key]) for key in ("file", "line") if key in known]
        return [("name", f"{graph} of {known['name']}" if "name" in known else graph), *cache, *place]

    _timing(module, "_compile_fx_inner", "inductor", describe)


def _xla_keys(computation: Any) -> Iterator[Field]:
    functions = (op for op in computation.body.operations if "sym_name" in op.attributes)
    main = next(op for op in functions if op.attributes["sym_name"].value == "main")
    for position, argument in zip(range(_MOST_KEYS), main.regions[0].blocks[0].arguments):
        named = re.match(r'loc\("([^"]+)"', str(getattr(argument, "location", "")))
        tensor = re.fullmatch(r"tensor<((?:\d+x)*)(.*)>", str(argument.type))
        value = f"{tensor[2]}[{', '.join(tensor[1].split('x')[:-1])}]" if tensor else argument.type
        yield key_field(named[1] if named else f"argument {position}", value)


def follow_xla(module: Any) -> None:
    compiles = "backend_compile_and_load" if hasattr(module, "backend_compile_and_load") else "backend_compile"
    cache = _misses_cache_in(module, compiles, "xla")

    def describe(backend: Any, computation: Any, *_: Any, **__: Any) -> list[Field]:
        return [("name", computation.operation.attributes["sym_name"].value), *cache, *_xla_keys(computation)]

    _timing(module, "compile_or_get_cached", "xla", describe)
