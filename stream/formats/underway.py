"""A ship's underway log: position, temperature, salinity and whatever else, against time."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import InputError, Unfinished
from .growing import BLOCK_BYTES, Extent, GrowingFile, cut_line
from .log_table import read_cells, read_rows
from .log_times import DAY
from .nmea import is_nmea, read_nmea
from .tables.blocks import TextTable, is_text, open_table

log = logging.getLogger(__name__)

Readings = tuple[np.ndarray, pl.DataFrame]  # Unix seconds, and a row for each, of Float64 and text


@dataclass(frozen=True)
class Bookmark:
    """How far a log has been read, so that a later reader need only parse what was added."""

    extent: Extent
    time_zone: str
    latest: float | None  # the time of the last reading
    notes: tuple[str, ...]  # those already logged, without their numbers
    file: str  # where the path led, if it is a link
    modified: float  # the file's time, in Unix seconds


class LogReader:
    """One reading of a log, which is NMEA sentences or any table with a time column.

    `window` is the length in seconds of the windows that the readings are for, and `time_zone` that of
    times that name none. Once `blocks` has ended, `bookmark` is the one for the next reader.
    """

    def __init__(self, path: Path, window: int, time_zone: str, bookmark: Bookmark | None = None) -> None:
        self.path = path
        self.bookmark = bookmark
        self.is_same_log = False  # it begins with all that the bookmark had seen
        self.skipped_the_start = False  # the blocks hold only what was added
        self._window = window
        self._time_zone = time_zone
        self._notes: list[str] = []
        self._latest: float | None = None

    def blocks(self) -> Iterator[Readings]:
        """The readings in the order of the file, a few megabytes of it at a time."""
        target = self.path.resolve()
        try:
            modified = target.stat().st_mtime
            with target.open("rb") as opened:
                file = GrowingFile(opened, self.bookmark.extent if self.bookmark else None)
                self.is_same_log = file.begins_as_before
                yield from self._read(file)
        except FileNotFoundError as error:
            raise Unfinished(f"{self.path}: {error.strerror}; check the path") from error
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}; check the path") from error
        notes = self._log_notes()
        self.bookmark = Bookmark(file.extent, self._time_zone, self._latest, notes, str(target), modified)

    def _read(self, file: GrowingFile) -> Iterator[Readings]:
        if not file.size:
            raise Unfinished(f"{self.path}: is empty; an underway log needs times and readings")
        if not is_text(self.path):
            table = open_table(self.path)
            yield read_rows(table, read_cells(table, self._notes), slice(None), self._time_zone, self._notes)
            return
        start = 0
        before = self.bookmark
        # A short log is read whole, as what was added may change how its first rows are understood.
        if (
            before
            and self.is_same_log
            and before.time_zone == self._time_zone
            and before.extent.size > BLOCK_BYTES
        ):
            start = before.extent.lines_end
            self._latest = before.latest
            self.skipped_the_start = True
        yield from self._sentences(file, start) if is_nmea(file.head()) else self._rows(file, start)

    def _sentences(self, file: GrowingFile, start: int) -> Iterator[Readings]:
        step = math.gcd(self._window, DAY) / 2  # the middle of every window lies between two steps
        for _, block in file.blocks(start):
            text = self._text(block, file.head())
            seconds, frame = read_nmea(text, step, self._latest, self.path)
            if np.isnan(seconds).any():
                raise InputError(
                    f"{self.path}: its NMEA sentences have no date; log RMC or ZDA too, "
                    "or let the logger put the date and time before each line"
                )
            if len(seconds):
                self._latest = float(seconds[-1])
                yield seconds, frame

    def _rows(self, file: GrowingFile, start: int) -> Iterator[Readings]:
        """Each block is read among other lines of the file, which settle what it leaves in doubt.

        The lines before it show that the clocks went back, and scattered ones which number is the month.
        """
        head = file.head()
        scattered = []
        if file.size > BLOCK_BYTES:
            scattered.append(read_cells(self._table(head + file.scattered_lines()), []))
        for at, block in file.blocks(start):
            lead = head + file.lines_before(at) if at else b""
            first = len(read_cells(self._table(lead), [])) if lead else 0
            table = self._table(lead + block)
            cells = read_cells(table, self._notes)
            among = pl.concat([cells, *scattered], how="diagonal")
            yield read_rows(table, among, slice(first, len(cells)), self._time_zone, self._notes)

    def _table(self, lines: bytes) -> TextTable:
        return TextTable(self.path, self._text(lines).encode())

    def _text(self, lines: bytes, above: bytes = b"") -> str:
        """A logger's file cannot be saved again, so a byte that is not UTF-8 does not stop it."""
        if cut := cut_line(above + lines):
            self._notes.append("Its last line is unfinished, and is left out.")
        text = lines.removesuffix(cut).decode(errors="replace")
        return re.sub("\0\0\0\0+", "\n", text)  # what a power cut leaves

    def _log_notes(self) -> tuple[str, ...]:
        """Log each kind of note once, however often a growing log is read."""
        told = list(self.bookmark.notes) if self.bookmark and self.is_same_log else []
        for note in self._notes:
            kind = re.sub(r"\d[\d,.]*|'.*'", "", note)
            if kind not in told:
                log.warning("%s: %s", self.path, note)
                told.append(kind)
        return tuple(told)
