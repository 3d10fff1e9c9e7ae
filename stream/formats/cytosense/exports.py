"""The listmodes and the pulse shapes that CytoClus exports."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...names import find_column, normalise_name
from ..chunking import in_chunks
from ..events import CHUNK_EVENTS, Acquisition, Events, Part
from ..fcs.text import positive
from ..tables.blocks import open_table
from ..tables.events import EventTable
from .companions import cyz_places, export_settings_place, find_info, named_time, parameters_place, set_name
from .cyz import CyzFile
from .features import PARTICLE_ID, SAMPLE_LENGTH, Features, Optics
from .info import of_export, read_fields, read_info, read_settings_text
from .settings import channel_gains

MAX_POINTS = 1_000_000  # of one particle's pulses
MAX_SIGNALS = 32


class Listmode(EventTable):
    """A row of features for each particle."""

    @cached_property
    def acquisition(self) -> Acquisition:
        recorded = _recorded_acquisition(self.path, self.channels, self.count)
        return recorded or Acquisition(start=super().acquisition.start or named_time(self.path))

    def parts(self) -> list[Part]:
        """Particles that were downloaded together share a time, yet they are all one acquisition."""
        return [Part(self.count, super().parts()[0].acquisition)]


class Pulses:
    """A row for each point of each particle, and a column for each signal. Rows of zeros lie between."""

    format_name = "CytoClus pulses"

    def __init__(self, path: Path) -> None:
        self.path = path
        _require_smoothed(path)
        self._table = open_table(path)
        number = find_column(self._table.numeric, PARTICLE_ID, "ID")
        signals = [name for name in self._table.numeric if name != number]
        if not number or not 0 < len(signals) <= MAX_SIGNALS:
            raise InputError(
                f"{path}: needs a column {PARTICLE_ID} and 1 to {MAX_SIGNALS} of pulses; export it again"
            )
        self._columns = [number, *signals]
        self._features = Features(signals, _optics(path))
        self.channels = (PARTICLE_ID, SAMPLE_LENGTH, *self._features.names)

    @cached_property
    def count(self) -> int:
        return sum(len(bounds) - 1 for _, bounds in self._particles())

    @cached_property
    def acquisition(self) -> Acquisition:
        recorded = _recorded_acquisition(self.path, self.channels, self.count)
        return recorded or Acquisition(start=named_time(self.path))

    def parts(self) -> list[Part]:
        return [Part(self.count, self.acquisition)]

    def chunks(self, size: int = CHUNK_EVENTS, *, timed: bool = False) -> Iterator[Events]:
        blocks = ((rows, None) for rows in self._rows())
        for values, _ in in_chunks(blocks, size):
            yield Events(values, self.channels, self.acquisition)

    def read(self) -> Events:
        empty = Events(np.empty((0, len(self.channels)), np.float32), self.channels, self.acquisition)
        return next(self.chunks(max(self.count, 1)), empty)

    def _rows(self) -> Iterator[np.ndarray]:
        for points, bounds in self._particles():
            pulses = np.ascontiguousarray(points[:, 1:].T, np.float32)
            rows = self._features.rows((points[bounds[:-1], 0], np.diff(bounds)), pulses, bounds)
            is_damaged = np.logical_or.reduceat(~np.isfinite(points).all(axis=1), bounds[:-1])
            rows[is_damaged, 1:] = np.nan
            yield rows

    def _particles(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of whole particles: their rows, and the bounds of each particle's."""
        unfinished = np.empty((0, len(self._columns)))
        for frame in self._table.frames(self._columns):
            points = np.vstack([unfinished, frame.to_numpy()])
            points = _with_ids(points[(points != 0).any(axis=1)])
            starts = np.append(0, np.flatnonzero(np.diff(points[:, 0])) + 1)
            unfinished = points[starts[-1] :]
            if len(unfinished) > MAX_POINTS:
                raise InputError(f"{self.path}: has a particle of over {MAX_POINTS:,} rows; export it again")
            if len(starts) > 1:
                yield points[: starts[-1]], starts
        if len(unfinished):
            yield unfinished, np.array([0, len(unfinished)])


def _with_ids(points: np.ndarray) -> np.ndarray:
    """A row whose id cannot be read goes to the particle above it, which it makes invalid."""
    is_unread = ~np.isfinite(points[:, 0])
    above = np.maximum.accumulate(np.where(is_unread, 0, np.arange(len(points))))
    points[:, 0] = np.where(is_unread[above], -1, points[above, 0])
    points[is_unread, 1:] = np.nan
    return points


def _recorded_acquisition(path: Path, channels: Sequence[str], count: int) -> Acquisition | None:
    """What an export's `_Info.txt` says, or else the `.cyz` file that it was made from."""
    if info := find_info(path):
        return read_info(info, path, channels, lambda: count)
    for place in filter(Path.is_file, cyz_places(path)):
        with suppress(InputError):  # a file that cannot be read may be the very reason for the export
            original = CyzFile(place)
            gains = channel_gains(original.sensitivities, channels)
            instrument = replace(original.acquisition.instrument, gains=gains)
            sample = replace(original.acquisition, instrument=instrument)
            return of_export(sample, original.count, count, set_name(path, place.stem))
    return None


def _require_smoothed(path: Path) -> None:
    """Features are those of the smoothed pulses, but CytoClus can export others under the same name."""
    settings = export_settings_place(path)
    text = read_settings_text(settings) if settings.is_file() else ""
    exported = re.search(r'<pulses export="true"[^>]* data="(\w+)"', text)
    if exported and exported[1] != "smoothed":
        raise InputError(f"{path}: holds {exported[1]} pulses; export the smoothed ones, or the listmode")


def _optics(path: Path) -> Optics | None:
    """From the export's `Parameter settings.txt`, which has any that the user set, or its `_Info.txt`."""
    for place in (parameters_place(path), find_info(path)):
        if place and place.is_file():
            fields = read_fields(read_settings_text(place))
            speed = _amount(fields, "Core speed")
            width = _amount(fields, "Beam width")
            if speed and width:
                return Optics(speed, width)
    return None


def _amount(fields: dict[str, str], name: str) -> float | None:
    """The number in a value such as `2.2m/s`."""
    return positive(re.split(r"[^\d.,]", fields.get(normalise_name(name), ""))[0])
