"""Which files are counted, and how far, whether they were read from a disk or sent over a socket.

The two routes cut a file into different batches, so neither can go on where the other stopped. The first
to begin a file keeps it until it is whole, and the other is refused meanwhile.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Iterable

from ..errors import InputError
from .batch import Position

SENT = "a sent file"  # in place of a path
_IDENTITY = re.compile(r"file-([0-9a-f]{16})-([0-9a-f]{32})")


class BeingSent(InputError):
    """A file cannot be read from a disk until its sender has finished."""


class Ledger:
    """The files counted so far, by how they open. A `name` is a stream's, which may be a file's identity."""

    def __init__(self, positions: Iterable[Position] = ()) -> None:
        self._alike: dict[str, dict[str, Position]] = defaultdict(dict)
        self._lock = threading.RLock()  # between the file reader and the listener
        for position in positions:
            self.note(position)

    def note(self, position: Position) -> None:
        with self._lock:
            self._alike[position.id.partition("/")[0]][position.id] = position

    def alike(self, opening: str) -> list[Position]:
        with self._lock:
            return list(self._alike.get(opening, {}).values())

    def begin_reading(self, position: Position, alike: list[Position]) -> None:
        """Note a file's first batch, unless a sender has begun the file since `alike` was asked for."""
        with self._lock:
            if self.alike(position.id.partition("/")[0]) != alike:
                raise BeingSent(f"{position.path}: it is being sent too; let `send` finish")
            self.note(position)

    def has_counted(self, name: str) -> bool:
        sent = _IDENTITY.fullmatch(name)
        return bool(sent and any(known.done and known.digest == sent[2] for known in self.alike(sent[1])))

    def begin_sending(self, name: str, stream: Position) -> None:
        """Note a new stream, or refuse it if it is a file whose first events are counted already."""
        if not (sent := _IDENTITY.fullmatch(name)):
            return
        with self._lock:
            for known in self.alike(sent[1]):
                if known.path == SENT and known.digest == sent[2]:
                    raise InputError(
                        f"part of this file was sent as source {known.source}; finish it under that --source"
                    )
                raise InputError(
                    f"the start of this file is counted already, from {known.path}; "
                    "`run --replay` or `run --watch` adds the rest"
                )
            self.note_sent(name, stream)

    def note_sent(self, name: str, stream: Position) -> Position | None:
        """If a stream is a file, note how far it has come. Its digest is that of the whole file."""
        if not (sent := _IDENTITY.fullmatch(name)):
            return None
        position = stream._replace(id=f"{sent[1]}/{sent[2]}", next=0, digest=sent[2], path=SENT)
        self.note(position)
        return position
