"""Appends records to this process's spool, in the layout of collectors/spool/format.h."""

from __future__ import annotations

import contextlib
import enum
import os
import struct
import sys
import threading
from collections.abc import Iterable, Iterator

WARNING = 10
CAPTURE = 32
TENSOR = 37
COMPILED = 39
SOURCE = 40
READINGS = 49
FAILURE_EXPECTED = 54

_MAGIC = b"KDBGSPL1"
_COMMITTED_TO_THE_END = 2**64 - 1

Field = tuple[str, object]


class Kind(enum.Enum):
    """Kinds of warning, by their names in core/base/finding_kinds.h."""

    COLLECTOR_FAILED = "collector_failed"
    DISTURBED = "disturbed"
    LEFT_OUT = "left_out"
    OPTION_UNMET = "option_unmet"
    WATCH_INCOMPLETE = "watch_incomplete"


def encode(fields: Iterable[Field]) -> bytes:
    parts: list[bytes] = []
    for field in fields:
        for value in field:
            if isinstance(value, (list, tuple)):
                value = ",".join(str(int(number)) for number in value)
            data = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")
            parts += (struct.pack("<Q", len(data)), data)
    return b"".join(parts)


class _Spool:
    """The file is opened for each record: they are rare, and the target may close descriptors that it does not know."""

    def __init__(self) -> None:
        self.token = int.from_bytes(os.urandom(8), "little")
        self.path = os.path.join(_folder, f"python-{os.getpid()}-{self.token}.kdbgspool")
        self.lock = threading.RLock()
        self.started = False
        self.failed = False
        self.warnings: set[tuple[str, str]] = set()

    def append(self, kind: int, payload: bytes) -> None:
        with self.lock:
            if self.failed:
                return
            try:
                with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                    if not self.started:
                        file.write(struct.pack("<8sQQQ", _MAGIC, _COMMITTED_TO_THE_END, self.token, 0))
                        self.started = True
                    file.write(struct.pack("<Q", len(payload) << 8 | kind))
                    file.write(payload)
            except OSError as error:
                self.failed = True
                self._report(error)

    def _report(self, error: OSError) -> None:
        try:
            with open(self.path, "r+b") as file:
                file.write(struct.pack("<8sQQQ", _MAGIC, _COMMITTED_TO_THE_END, self.token, error.errno or 1))
        except OSError:
            # Once the session is saved the folder is gone, and nobody is left to tell.
            if os.path.isdir(_folder):
                print(f"kdbg: cannot write {self.path}: {error.strerror}", file=sys.stderr)


_folder = os.environ.get("KDBG_SPOOL", "")
_spool = _Spool()
os.register_at_fork(after_in_child=lambda: _Spool.__init__(_spool))


def write(kind: int, fields: Iterable[Field]) -> None:
    _spool.append(kind, encode(fields))


def warn(kind: Kind, sentence: str, kernel: str = "") -> None:
    """`kernel` names the kernel that it concerns, where the sentence does not."""
    if (kernel, sentence) not in _spool.warnings:
        _spool.warnings.add((kernel, sentence))
        write(WARNING, [("kind", kind.value), ("message", sentence.encode(errors="replace")), ("kernel", kernel)])


@contextlib.contextmanager
def harmless(work: str) -> Iterator[None]:
    """Turns a failure of the hook's own into a warning, so that the target runs on."""
    try:
        yield
    except Exception as error:
        warn(Kind.COLLECTOR_FAILED, f"The Python hook could not {work}: {error!r}.")
