"""Sending a plain feed, as from a serial port or `nc`: CSV lines or raw float32 records."""

import csv
import math
import os
import re
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from stat import S_ISREG

import numpy as np

from ..errors import InputError
from ..ingest.rules import FileRules
from .send_files import Delivery
from .sender import Sender
from .wire import MAX_SECONDS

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
    if rules.flow_ul_per_min and S_ISREG(os.fstat(stream.fileno()).st_mode):
        raise InputError(
            "standard input: it is a file, and a flow rate would be applied to the time taken to read it; "
            "give the file's name in place of -"
        )
    channels, events = read_feed(stream, channels, raw)
    delivery = Delivery()
    with closing(Sender(endpoint, channels, rules.source, spool=spool, keys=keys)) as sender:
        try:
            for count in forward(events, sender, rules.flow_ul_per_min):
                delivery.events += count
        except InputError as error:
            delivery.failed.append(str(error))
        if not sender.flush(timeout):
            raise InputError(f"{endpoint}: no answer for {timeout:g} s; is `run --listen` there?")
    return delivery


def read_feed(stream: BufferedIOBase, channels: Sequence[str] | None, raw: bool) -> Feed:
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
    fields = _fields("".join(opening[:1]), decimal_commas=False)
    words = sum(bool(re.search(r"[^\W\d_]", field)) and not _NUMERIC.fullmatch(field) for field in fields)
    is_header = 2 * words > len(fields)
    if not (channels or is_header):
        raise InputError("standard input: the first line is no list of channel names; give --channels A,B")
    names = channels or [field.strip() or f"column {n}" for n, field in enumerate(fields, 1)]
    rest = chain([opening[1:] if is_header else opening], lines)
    return names, (_rows(block, len(names)) for block in rest if block)


def forward(
    events: Iterable[np.ndarray],
    sender: Sender,
    flow_ul_per_min: float | None,
    clock: Callable[[], float] = time.time,
) -> Iterator[int]:
    """Send each block as measured in the second before it arrived, and yield its number of events."""
    before = clock()
    for values in events:
        now = max(clock(), before + 1e-6)
        quiet, busy = min(max(now - before - 1, 0), MAX_SECONDS), min(now - before, 1)
        for block, start, seconds in ((values[:0], now - busy - quiet, quiet), (values, now - busy, busy)):
            if seconds:
                volume = flow_ul_per_min and flow_ul_per_min / 1000 * seconds / 60
                sender.send(block, time=start, seconds=seconds, volume_ml=volume)
        before = now
        yield len(values)


def _blocks(stream: BufferedIOBase) -> Iterator[bytes]:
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


def _rows(lines: Sequence[str], channels: int) -> np.ndarray:
    """A garbled line is an event that was seen but not measured, so it counts as invalid."""
    values = np.full((len(lines), channels), np.nan)
    for row, line in enumerate(lines):
        fields = _fields(line)
        if len(fields) >= channels and not "".join(fields[channels:]).strip():
            values[row] = [_number(field) for field in fields[:channels]]
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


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
