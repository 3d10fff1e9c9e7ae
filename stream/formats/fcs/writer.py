"""A streaming writer of FCS 3.1: little-endian float32, in list mode."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from ...errors import InputError
from ...names import distinct
from ..atomic import atomic
from ..events import CHUNK_EVENTS, Acquisition, Events
from .header import fcs_header
from .layout import CRC_BYTES, read_layout, time_channel
from .reader import EXACT_TIME, FcsFile
from .text import datasets

_NO_CRC = b"0" * CRC_BYTES  # the standard's mark for a checksum that was not computed
_UNKNOWN = Acquisition()
_FOLD = 64  # events that are taken as one row, since NumPy reduces long rows much faster than short ones


class FcsWriter:
    """Appends events to a file. After each `sync` it is a valid FCS file, whatever is appended later.

    With `timed`, each event's seconds follow its channels, in those of `EXACT_TIME`. `acquisition` and
    `keywords` may be replaced until the file is closed.
    """

    def __init__(
        self,
        path: Path | str,
        channels: Sequence[str],
        acquisition: Acquisition = _UNKNOWN,
        keywords: Mapping[str, str] | None = None,
        timed: bool = False,
    ) -> None:
        self.channels = with_exact_time(channels) if timed else tuple(channels)
        self.acquisition = acquisition
        self.keywords = dict(keywords or {})
        if timed:
            self.keywords["$TIMESTEP"] = "1"
        self.count = 0
        self._highest = np.zeros(len(self.channels))
        header = fcs_header(self.channels, 0, acquisition, self.keywords)
        self._start = len(header)
        self._file: BinaryIO = Path(path).open("wb")  # noqa: SIM115
        self._file.write(header)

    @classmethod
    def resume(cls, path: Path | str, count: int | None = None) -> Self:
        """Reopen a file after a crash, and cut it back to `count` events, or to those of its last `sync`."""
        text = next(datasets(Path(path)))
        old = FcsFile(text, read_layout(text, scale=False))
        writer = cls.__new__(cls)
        writer.channels = old.channels
        writer.acquisition = old.acquisition
        writer.keywords = dict(old.keywords)
        writer.count = old.count if count is None else count
        writer._highest = np.array([parameter.range - 1 for parameter in old.layout.parameters])
        writer._start = old.layout.start
        if not text.is_own or writer._end > text.room:
            raise InputError(f"{path}: is not a recording of {writer.count} events; move it away")
        writer._file = Path(path).open("r+b")  # noqa: SIM115
        writer.sync()
        writer._file.truncate(writer.size)
        return writer

    @property
    def size(self) -> int:
        """The file's bytes, were it closed now."""
        return self._end + CRC_BYTES

    @property
    def _end(self) -> int:
        return self._start + 4 * len(self.channels) * self.count

    @np.errstate(over="ignore", invalid="ignore")  # a value beyond float32 becomes infinite, and so invalid
    def append(self, values: np.ndarray, elapsed: np.ndarray | float | None = None) -> None:
        """Add `values` (events × channels). A timed file also takes their seconds since its start."""
        if elapsed is not None:
            values = _append_exact_time(values, elapsed)
        if values.shape[1:] != (len(self.channels),):
            raise ValueError(f"events of shape {values.shape} do not have {len(self.channels)} channels")
        records = np.ascontiguousarray(values, "<f4")
        self._highest = np.maximum(self._highest, _highest_finite(records))
        self._file.write(records.data)
        self.count += len(records)

    def sync(self) -> None:
        """Make the events durable, and only then the header that counts them."""
        self._file.flush()
        os.fsync(self._file.fileno())
        self._complete()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                self._complete()

    def _complete(self) -> None:
        """Write the header, and the field that closes the file. Later events overwrite that field."""
        header = fcs_header(
            self.channels,
            self.count,
            self.acquisition,
            self.keywords,
            highest=self._highest.tolist(),
            size=self._start,
        )
        self._file.seek(0)
        self._file.write(header)
        self._file.seek(self._end)
        self._file.write(_NO_CRC)
        self._file.flush()
        self._file.seek(self._end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def with_exact_time(channels: Sequence[str]) -> tuple[str, ...]:
    """Other programs take the first channel named Time, so a source's own clock gets another name."""
    taken = {name.casefold() for name in EXACT_TIME}
    renamed = (f"Source {name}" if name.casefold() in taken else name for name in channels)
    return (*distinct(renamed), *EXACT_TIME)


def _append_exact_time(values: np.ndarray, elapsed: np.ndarray | float) -> np.ndarray:
    """Each of the added columns holds what the ones before it lost by rounding to float32."""
    count, width = values.shape
    records = np.empty((count, width + len(EXACT_TIME)), np.float32)
    row = f"V{4 * width}"  # NumPy copies a row faster as one item
    records[:, :width].view(row)[:] = np.ascontiguousarray(values, np.float32).view(row)
    rest = np.asarray(elapsed, np.float64)
    for column in records.T[width:]:
        part = rest.astype(np.float32)
        column[:] = part
        rest = rest - part
    return records


def _highest_finite(records: np.ndarray) -> np.ndarray:
    """Each channel's largest finite value, or 0 if that is larger."""
    count, width = records.shape
    folded = count - count % _FOLD
    partial = records[:folded].reshape(-1, _FOLD * width).max(axis=0, initial=0).reshape(_FOLD, width)
    highest = np.vstack([partial, records[folded:]]).max(axis=0)
    if np.isfinite(highest).all():
        return highest
    return records.max(axis=0, initial=0, where=np.isfinite(records))


def write_fcs(path: Path | str, events: Events, keywords: Mapping[str, str] | None = None) -> None:
    """Write events whole or not at all. Their `elapsed` becomes a channel `Time`, unless they have one."""
    channels = events.channels
    elapsed = None if time_channel(channels) else events.elapsed
    if elapsed is not None:
        channels = (*channels, "Time")
        keywords = {**(keywords or {}), "$TIMESTEP": "1"}
    with atomic(path) as draft, FcsWriter(draft, channels, events.acquisition, keywords) as writer:
        for first in range(0, len(events), CHUNK_EVENTS):
            rows = slice(first, first + CHUNK_EVENTS)
            values = events.values[rows]
            writer.append(values if elapsed is None else np.column_stack([values, elapsed[rows]]))
