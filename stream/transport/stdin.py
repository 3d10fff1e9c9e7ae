"""Sending a plain feed, as from a serial port or `nc`: CSV lines or raw float32 records."""

import csv
import math
import os
import re
import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from stat import S_ISREG

import numpy as np

from ..errors import InputError
from ..ingest.rules import FileRules
from ..names import find_column
from .feed_clock import FeedClock, TimedStream
from .send_files import Delivery
from .sender import Sender

READ_BYTES = MAX_LINE_BYTES = 1 << 20
_NUMERIC = re.compile(r"\s*[-+]?([\d.,]+e[-+]?\d+|nan?|inf)\s*", re.IGNORECASE)
Feed = tuple[Sequence[str], Iterator[np.ndarray]]


def send_feed(
    endpoint: str,
    stream: BufferedIOBase,
    channels: Sequence[str] | None,
    raw: bool,
    rules: FileRules,
    spool: Path | None,
    keys: Path | None,
    timeout: float | None,
) -> Delivery:
    """Send a feed until it ends. SIGTERM and Ctrl-C leave what is unacknowledged in the spool."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    is_file = S_ISREG(os.fstat(stream.fileno()).st_mode)
    if rules.flow_ul_per_min and is_file:
        raise InputError(
            "standard input: it is a file, and a flow rate would be applied to the time taken to read it; "
            "give the file's name in place of -"
        )
    timed_stream = TimedStream(stream)
    channels, blocks = read_feed(timed_stream, channels, raw)
    delivery = Delivery()
    with closing(Sender(endpoint, channels, rules.source, spool=spool, keys=keys)) as sender:
        with closing(FeedClock(sender.send, timed_stream, rules.flow_ul_per_min)) as clock:
            try:
                for values in blocks:
                    clock.forward(values)
                    delivery.events += len(values)
            except InputError as error:
                delivery.failed.append(str(error))
        if not sender.flush(timeout):
            raise InputError(f"{endpoint}: no answer for {timeout:g} s; is `run --listen` there?")
    return delivery


def read_feed(stream: TimedStream, channels: Sequence[str] | None, raw: bool) -> Feed:
    """The channels, and the events as they arrive. Without `channels`, the first line names them."""
    blocks = _blocks(stream)
    if raw:
        if not channels:
            raise InputError("standard input: raw records do not name their channels; give --channels A,B")
        return channels, _records(blocks, len(channels))
    lines = _lines(blocks)
    opening = next(lines, [])
    if not opening and not channels:
        raise InputError("standard input: it is empty; send a line of channel names, then one for each event")
    header = _header("".join(opening[:1]))
    if not (channels or header):
        raise InputError("standard input: the first line is no list of channel names; give --channels A,B")
    names = channels or header
    table = _Columns(header if len(header) == len(names) else names)
    return names, map(table.rows, filter(None, chain([opening[1:] if header else opening], lines)))


def _header(line: str) -> list[str]:
    """The names in a line that is mostly words, or none."""
    fields = _fields(line, decimal_commas=False)
    words = sum(bool(re.search(r"[^\W\d_]", field)) and not _NUMERIC.fullmatch(field) for field in fields)
    if 2 * words <= len(fields):
        return []
    return [field.strip() or f"column {number}" for number, field in enumerate(fields, 1)]


class _Columns:
    """Reads lines into the feed's channels. An instrument that restarts may send another header."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._width = len(names)
        self._places: list[int | None] = list(range(len(names)))  # of each channel in a line

    def rows(self, lines: Sequence[str]) -> np.ndarray:
        """A garbled line is an event that was seen but not measured, so it counts as invalid."""
        rows = []
        for line in lines:
            fields = _fields(line)
            row = [math.nan] * len(self._names)
            if len(fields) >= self._width and not "".join(fields[self._width :]).strip():
                row = [math.nan if place is None else _number(fields[place]) for place in self._places]
            if not (all(map(math.isnan, row)) and self._follow_header(line)):
                rows.append(row)
        with np.errstate(over="ignore"):
            return np.array(rows, np.float32).reshape(-1, len(self._names))

    def _follow_header(self, line: str) -> bool:
        """If a line names half of the channels, take their places from it. Any that it lacks are NaN."""
        header = _header(line)
        found = [find_column(header, name) for name in self._names]
        if 2 * sum(map(bool, found)) < len(found):
            return False
        self._width = len(header)
        self._places = [None if name is None else header.index(name) for name in found]
        return True


def _blocks(stream: TimedStream) -> Iterator[bytes]:
    block = stream.read1(READ_BYTES)
    if re.match(rb"FCS\d\.\d    |PAR1\x15", block):
        raise InputError("standard input: it is an FCS or Parquet file; give the file's name in place of -")
    while block:
        yield block
        block = stream.read1(READ_BYTES)


def _records(blocks: Iterable[bytes], channels: int) -> Iterator[np.ndarray]:
    rest = b""
    for block in blocks:
        data = rest + block
        whole = len(data) - len(data) % (4 * channels)
        rest = data[whole:]
        if whole:
            yield np.frombuffer(data, "<f4", whole // 4).reshape(-1, channels)
    if rest:
        raise InputError(f"standard input: it ends {len(rest)} bytes into a record; check --channels")


def _lines(blocks: Iterable[bytes]) -> Iterator[list[str]]:
    rest = b""
    for block in chain(blocks, [b"\n"]):
        whole, _, rest = (rest + block).replace(b"\r", b"\n").rpartition(b"\n")
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(
                f"standard input: a line is over {MAX_LINE_BYTES} bytes; for float32, give --raw"
            )
        lines = whole.decode("utf-8-sig", errors="replace").split("\n")
        if filled := [line for line in lines if line.strip(" \t;,")]:
            yield filled


def _fields(line: str, decimal_commas: bool = True) -> list[str]:
    """Each line stands alone, because a feed can start, or break off, in the middle of one."""
    delimiter = next((mark for mark in "\t;," if mark in line), None)
    if decimal_commas and delimiter != ",":
        line = line.replace(",", ".")
    if delimiter and '"' in line and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return line.split(delimiter)


def _number(field: str) -> float:
    try:
        return float(field)
    except ValueError:
        return math.nan
