"""For `kdbg profile`, has Inductor say which of the model's lines each of its kernels comes from.

It does so in comments in the code that calls the kernels, so that they are still there when that comes from the cache.
core/import/host/generated_code.cpp reads them. Their fields are separated by tabs:

    # kdbg stack   ID  CALLER'S ID  LINE  FUNCTION  FILE
    # kdbg kernel  the position of the main op among those that follow
    # kdbg op      NAME  STACK'S ID  MODULE'S CLASS  MODULE'S PATH
"""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Iterator
from typing import Any

from . import _spool
from ._artefacts import python_source
from ._host import wrap

_SOURCE_RECORD = 66
_FRAME = re.compile(r'^\s*File "(.+)", line (\d+), in (.+)$', re.MULTILINE)
_HEAVY = re.compile(r"mm$|conv|attention|linear")
_MOVES_DATA = re.compile(r"view|permute|transpose|\.t$|expand|squeeze|slice|clone|to_copy|convert_element|getitem")

_stored_files: set[str] = set()


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def _frames_of(node: Any) -> list[tuple[str, str, str]]:
    """Compiled code never runs these files, so the collector would not come across them."""
    frames = _FRAME.findall(node.stack_trace or "")
    for file in {file for file, _, _ in frames} - _stored_files:
        _stored_files.add(file)
        if (text := python_source(file)) is not None:
            _spool.write(_SOURCE_RECORD, [("path", file), ("text", text)])
    return frames


def _comment(kind: str, *fields: object) -> str:
    return "\t".join((f"# kdbg {kind}", *(re.sub(r"[\x00-\x1f\x85\u2028\u2029]", " ", str(field)) for field in fields)))


def _module_of(node: Any) -> tuple[str, str]:
    """Dynamo's path starts at a variable of the compiled function, as in L['self']._modules['layers']._modules['0']."""
    modules = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    if not modules:
        return "", ""
    path, kind = list(modules.values())[-1]
    path = re.sub(r"getattr\(|\)|^[LG]\b|\._modules\b|\._orig_mod\b", "", path)
    return getattr(kind, "__name__", str(kind).rpartition(".")[2]), ".".join(re.findall(r"[^\[\]'., ]+", path))


def _name_of(node: Any) -> str:
    op = node.meta.get("original_aten") or node.target
    return str(getattr(op, "_overloadpacket", None) or getattr(op, "__name__", op))


def _origins_of(scheduled: Any) -> list[Any]:
    parts = (part.node for part in scheduled.get_nodes() if part.node is not None)
    nodes = {node for part in parts for node in part.origins if node.op == "call_function"}
    # A node's key is its place in the graph.
    return sorted(nodes, key=lambda node: (getattr(node, "_sort_key", ()), node.name))


def _main_op(scheduled: Any, nodes: list[Any]) -> int:
    """The matmul or the like that a library or a template runs, or else the last op that computes something."""
    # Any other kernel has a matmul only as a small one that was turned into a product.
    has_heavy = scheduled.is_extern() or scheduled.is_template()

    def rank(position: int) -> tuple[bool, bool, bool, int]:
        name = _name_of(nodes[position])
        return (
            bool(nodes[position].stack_trace),
            has_heavy and bool(_HEAVY.search(name)),
            not _MOVES_DATA.search(name),
            position,
        )

    return max(range(len(nodes)), key=rank)


def _comments(scheduled: Any, defined: set[str]) -> Iterator[str]:
    nodes = _origins_of(scheduled)
    yield _comment("kernel", _main_op(scheduled, nodes) if nodes else 0)
    for node in nodes:
        stack = ""
        for file, line, function in _frames_of(node):
            caller, stack = stack, _digest(f"{stack} {line} {function} {file}")
            if stack not in defined:
                defined.add(stack)
                yield _comment("stack", stack, caller, line, function, file)
        yield _comment("op", _name_of(node), stack, *_module_of(node))


def follow_scheduler(module: Any) -> None:
    @wrap(module.Scheduler, "enter_context")
    def entering(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        with _spool.harmless("tie Inductor's kernels to their lines"):
            code = sys.modules["torch._inductor.virtualized"].V.graph.wrapper_code
            if code.comment == "#":
                for comment in list(_comments(args[1], vars(code).setdefault("_kdbg_stacks", set()))):
                    getattr(code, "make_comment", code.writeline)(comment)
        return original(*args, **kwargs)


def follow_cache(module: Any) -> None:
    """Inductor's key ignores lines, so its cache would give code with no comments, or with outdated ones."""

    @wrap(module.FxGraphHashDetails, "__init__")
    def keying(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        with _spool.harmless("keep Inductor's cache apart"):
            gm = args[0] if args else kwargs["gm"]
            parts = gm.modules() if hasattr(gm, "graph") else ()
            nodes = (node for part in parts if hasattr(part, "graph") for node in part.graph.nodes)
            self.kdbg_lines = _digest(repr([(_frames_of(node), _module_of(node)) for node in nodes]))
