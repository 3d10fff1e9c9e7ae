"""The bytes of an EVT file: a count, then a record of little-endian 16-bit fields for each event."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from gzip import BadGzipFile
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import cast

import numpy as np
import zstandard
from isal import igzip, isal_zlib

from ...errors import InputError, Unfinished
from ...kernels.seaflow import copy_channels
from .channels import CHANNELS

_IsalError = cast(type[Exception], isal_zlib.error)  # isal's type stubs take it for an instance

MAX_EVENTS = 20_000_000  # three minutes at three times the highest rates seen at sea; 200 MB in memory
MAX_ZSTD_WINDOW_BYTES = 32 << 20
BLOCK_EVENTS = 16_384
FIELD_BYTES = 2
BLANK_END_EVENTS = 256  # so many records of nothing but zeros come from a copy, never from the instrument
COPY_AGAIN = "copy it again, or leave it out"


@dataclass(frozen=True)
class Layout:
    version: int
    header_bytes: int
    fields: tuple[str, ...]

    @property
    def record_bytes(self) -> int:
        return FIELD_BYTES * len(self.fields)

    def file_bytes(self, events: int) -> int:
        return self.header_bytes + events * self.record_bytes


# Each record of version 1 opens with a 32-bit number: that of the fields that follow.
V1_MARK = 10
V1_FIELDS = "time pulse_width D1 D2 fsc_small fsc_perp fsc_big pe chl_small chl_big"
V1 = Layout(1, 4, ("mark", "mark_high", *V1_FIELDS.split()))
V2 = Layout(2, 8, ("pulse_width", "chl_small", "D1", "D2", "fsc_small", "pe", "evt_rate"))


@dataclass(frozen=True)
class Header:
    layout: Layout
    events: int


def read_header(path: Path) -> Header:
    """The version of a file, and the number of events that it declares."""
    with _inflated(path) as stream:
        head = stream.read(V2.file_bytes(V1_MARK) + 1)
    if not head:
        raise Unfinished(f"{path}: is empty; {COPY_AGAIN}")
    if head == bytes(V1.header_bytes):
        raise Unfinished(f"{path}: holds no events; {COPY_AGAIN}")
    if len(head) < V2.header_bytes:
        raise Unfinished(f"{path}: is cut short within its header; {COPY_AGAIN}")
    if not any(head):
        raise Unfinished(f"{path}: begins with nothing but zeros; {COPY_AGAIN}")

    first, second = struct.unpack_from("<II", head)
    # 14 events of version 1 open just as 10 events of version 2 do. The length tells them apart.
    if first == V2.record_bytes and (second != V1_MARK or len(head) == V2.file_bytes(second)):
        header = Header(V2, second)
    elif second == V1_MARK:
        header = Header(V1, first)
    else:
        raise InputError(f"{path}: is not a SeaFlow EVT file of version 1 or 2; leave it out")
    if not header.events:
        raise Unfinished(f"{path}: holds no events; {COPY_AGAIN}")
    if header.events > MAX_EVENTS:
        raise InputError(
            f"{path}: declares {header.events:,} events, and the limit is {MAX_EVENTS:,}; "
            f"it is probably damaged, so {COPY_AGAIN}"
        )
    return header


def read_raw(path: Path) -> np.ndarray:
    """The raw values of `CHANNELS`: uint16, channels × events.

    It inflates no more than the header declares, so the limit on events also limits time and memory.
    """
    header = read_header(path)
    layout = header.layout
    columns = np.array([layout.fields.index(name) for name in CHANNELS])
    raw = np.empty((len(CHANNELS), header.events), np.uint16)
    block = np.empty((BLOCK_EVENTS, len(layout.fields)), "<u2")
    with _inflated(path) as stream:
        stream.read(layout.header_bytes)
        for first in range(0, header.events, BLOCK_EVENTS):
            records = block[: header.events - first]
            filled = stream.readinto(records.data.cast("B")) // layout.record_bytes
            if filled < len(records):
                raise Unfinished(
                    f"{path}: is cut short after {first + filled:,} of {header.events:,} events; {COPY_AGAIN}"
                )
            _check_records(path, layout, records, first)
            copy_channels(records, columns, raw, first)
        if stream.read(1):
            raise InputError(
                f"{path}: is too long for the {header.events:,} events that it declares; {COPY_AGAIN}"
            )
    if header.events >= BLANK_END_EVENTS and not (records[-1].any() or raw[:, -BLANK_END_EVENTS:].any()):
        raise Unfinished(f"{path}: ends in nothing but zeros, as an interrupted copy does; {COPY_AGAIN}")
    return raw


def _check_records(path: Path, layout: Layout, records: np.ndarray, first: int) -> None:
    if layout is not V1:
        return
    unmarked = records.view("<u4")[:, 0] != V1_MARK
    if unmarked.any():
        at = int(unmarked.argmax())
        if not records[at].any():
            raise Unfinished(f"{path}: has nothing but zeros at event {first + at + 1:,}; {COPY_AGAIN}")
        raise InputError(f"{path}: is damaged at event {first + at + 1:,}; {COPY_AGAIN}")


@contextmanager
def _inflated(path: Path) -> Iterator[BufferedIOBase]:
    """The content of a file. Its suffix gives the compression, as a count can look like gzip."""
    suffix = path.suffix.lower()
    try:
        with path.open("rb") as file:
            if suffix == ".gz":
                yield igzip.IGzipFile(fileobj=file)
            elif suffix == ".zst":
                decompressor = zstandard.ZstdDecompressor(max_window_size=MAX_ZSTD_WINDOW_BYTES)
                yield BufferedReader(decompressor.stream_reader(file, read_across_frames=True))
            else:
                yield file
    except EOFError as error:
        raise Unfinished(f"{path}: is cut short within its compressed data; {COPY_AGAIN}") from error
    except (BadGzipFile, _IsalError, zstandard.ZstdError) as error:
        raise InputError(f"{path}: cannot be decompressed ({error}); {COPY_AGAIN}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
