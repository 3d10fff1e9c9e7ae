"""A text file that a logger appends to, read in blocks of whole lines from where the last reading ended."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import xxhash

from ..errors import InputError

BLOCK_BYTES = 4 << 20
_HEAD_BYTES = 128 << 10
_RECENT_BYTES = 512 << 10
_SCATTERED_LINES = 200
_LINE_BYTES = 16 << 10


@dataclass(frozen=True)
class Extent:
    """The part of a file that has been read."""

    size: int  # bytes
    checksum: int  # of those bytes
    lines_end: int  # where the last whole line among them ends


class GrowingFile:
    """An open file, as far as it went when it was opened."""

    def __init__(self, file: BinaryIO, read_before: Extent | None = None) -> None:
        self._file = file
        self.size = os.fstat(file.fileno()).st_size
        checksum = xxhash.xxh3_64()
        known = min(read_before.size, self.size) if read_before else 0
        for piece in self._pieces(0, known):
            checksum.update(piece)
        # The whole of it is compared, since a correction may change one digit anywhere.
        self.begins_as_before = read_before is not None and read_before.checksum == checksum.intdigest()
        for piece in self._pieces(known, self.size):
            checksum.update(piece)
        last = max(self.size - BLOCK_BYTES, 0)
        self.extent = Extent(self.size, checksum.intdigest(), last + _lines_end(self.read(last, self.size)))

    def read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(min(end, self.size) - start)

    def blocks(self, start: int) -> Iterator[tuple[int, bytes]]:
        """Blocks of lines from `start` on, and where each begins. Only the last may end within a line."""
        while start < self.size and (block := self.read(start, start + BLOCK_BYTES)):
            if start + len(block) < self.size:
                block = block[: _lines_end(block)]
            if not block:
                raise InputError(
                    f"{self._file.name}: has a line of over 4 MB, so it is no log; check the path"
                )
            yield start, block
            start += len(block)

    def head(self) -> bytes:
        """The first lines."""
        head = self.read(0, _HEAD_BYTES)
        return head[: _lines_end(head)]

    def lines_before(self, start: int) -> bytes:
        """The lines that lead up to `start`."""
        return _after_first_line(self.read(max(start - _RECENT_BYTES, 0), start))

    def scattered_lines(self) -> bytes:
        """Single lines from all through the file."""
        lines = []
        for start in range(0, self.size, self.size // _SCATTERED_LINES + 1):
            piece = _after_first_line(self.read(start, start + _LINE_BYTES))
            lines += piece[: _lines_end(piece)].splitlines(keepends=True)[:1]
        return b"".join(lines)

    def _pieces(self, start: int, end: int) -> Iterator[bytes]:
        return (self.read(at, min(at + BLOCK_BYTES, end)) for at in range(start, end, BLOCK_BYTES))


def cut_line(block: bytes) -> bytes:
    """The last line if it is unfinished: it has no end, and is laid out like only a part of those above."""
    last = block[_lines_end(block) :]
    above = {_layout(line) for line in block[-_LINE_BYTES:].splitlines()[:-1]}
    layout = _layout(last)
    is_cut = layout not in above and any(other.startswith(layout) for other in above)
    return last if is_cut else b""


def _layout(line: bytes) -> bytes:
    return re.sub(rb"\d+", b"0", line).replace(b"-", b"").strip()


def _lines_end(block: bytes) -> int:
    return max(block.rfind(b"\n"), block.rfind(b"\r")) + 1


def _after_first_line(block: bytes) -> bytes:
    return re.sub(rb"[^\r\n]*[\r\n]*", b"", block, count=1)
