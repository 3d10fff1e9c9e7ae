"""A streaming reader of FCS 2.0 to 3.2."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from io import BufferedReader
from pathlib import Path

import numpy as np

from ..errors import InputError
from .channels import find_column
from .events import CHUNK_EVENTS, Acquisition, Events
from .fcs_acquisition import OWN, read_acquisition
from .fcs_layout import TIME_CHANNELS, Layout, Parameter, read_layout
from .fcs_text import Text, datasets

_BLOCK_BYTES = 1 << 18  # read and decoded while it is in the L2 cache
EXACT_TIME = ("Elapsed", "Elapsed 2", "Elapsed 3")  # three float32 channels that sum to any float64


@dataclass(frozen=True)
class FcsFile:
    """One data set of an FCS file."""

    text: Text
    layout: Layout

    @property
    def path(self) -> Path:
        return self.text.path

    @property
    def keywords(self) -> Mapping[str, str]:
        return self.text.keywords

    @property
    def channels(self) -> tuple[str, ...]:
        return self.layout.channels

    @property
    def count(self) -> int:
        return self.layout.count

    @cached_property
    def acquisition(self) -> Acquisition:
        return read_acquisition(self.text, self.layout)

    def chunks(self, size: int = CHUNK_EVENTS, *, timed: bool = False) -> Iterator[Events]:
        return self._chunks(size, timed, np.float32)

    def read(self) -> Events:
        dtype = (
            np.float32 if all(parameter.fits_float32 for parameter in self.layout.parameters) else np.float64
        )
        whole = list(self._chunks(max(self.count, 1), True, dtype))
        return (
            whole[0]
            if whole
            else Events(np.empty((0, len(self.channels)), dtype), self.channels, self.acquisition)
        )

    def _chunks(self, size: int, timed: bool, dtype: type) -> Iterator[Events]:
        with self.path.open("rb") as file:
            records = _Records(file, self.layout)
            time = self._timer(records) if timed and self.count else None
            for first in range(0, self.count, size):
                values = np.empty((min(size, self.count - first), len(self.channels)), dtype)
                records.fill(first, self.layout.parameters, values)
                yield Events(values, self.channels, self.acquisition, time(first, values) if time else None)

    def _timer(self, records: "_Records") -> Callable[[int, np.ndarray], np.ndarray] | None:
        """A function from each chunk in turn, and the number of its first event, to its seconds."""
        if OWN in self.keywords and self.channels[-3:] == EXACT_TIME:
            return lambda _, values: values[:, -3].astype(np.float64) + values[:, -2] + values[:, -1]
        if (name := find_column(self.channels, *TIME_CHANNELS)) is None:
            return None
        from .fcs_clock import Clock, start_clock

        column = self.channels.index(name)
        counter = self.layout.parameters[column]
        words: tuple[Parameter, ...] = (counter,)
        period = counter.range or math.inf
        if high := find_column(self.channels, "Time MSW"):
            words, period = (counter, self.layout.parameters[self.channels.index(high)]), math.inf

        def readings(first: int, count: int) -> np.ndarray:
            ticks = np.empty((count, len(words)))
            records.fill(first, words, ticks)
            return ticks[:, 0] + counter.range * ticks[:, 1] if high else ticks[:, 0]

        step = self.text.positive("$TIMESTEP")
        if OWN in self.keywords and step:
            clock: Clock | None = Clock(step, math.inf, 0.0, self.count)
        else:
            clock = start_clock(readings, self.count, step, period, self.acquisition.seconds)
        if clock is None:
            return None

        def time(first: int, values: np.ndarray) -> np.ndarray:
            end = first + len(values)
            intact = not high and (counter.fits_float32 or values.dtype == np.float64)
            ticks = values[:, column].astype(np.float64) if intact else readings(first, len(values))
            return clock.elapsed(ticks, readings(end, 1)[0] if end < self.count else math.nan)

        return time


class _Records:
    """The DATA segment of an open file."""

    def __init__(self, file: BufferedReader, layout: Layout) -> None:
        self.file, self.layout = file, layout
        self.block = max(_BLOCK_BYTES // layout.record, 1)
        self.raw = np.empty(min(self.block, layout.count) * layout.record + 8, np.uint8)
        self.native = not layout.big_endian and all(
            p.datatype == "F" and p.factor == 1 for p in layout.parameters
        )

    def fill(self, first: int, parameters: Sequence[Parameter], out: np.ndarray) -> None:
        """Decode `parameters` of the events from `first` on into `out`."""
        layout = self.layout
        self.file.seek(layout.start + first * layout.record)
        if self.native and out.dtype == np.float32:
            self._read(out)
            return
        from ..kernels.records import decode

        plan = _plan(parameters)
        for at in range(0, len(out), self.block):
            rows = out[at : at + self.block]
            self._read(self.raw[: len(rows) * layout.record])
            decode(self.raw, layout.record, layout.big_endian, *plan, rows)

    def _read(self, into: np.ndarray) -> None:
        if self.file.readinto(into.data) != into.nbytes:
            raise InputError(f"{self.file.name}: was truncated while it was being read; try again")


@lru_cache(maxsize=16)
def _plan(parameters: Sequence[Parameter]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `fields`, `factors` and `powers` of the decoding kernel."""
    from ..kernels import records

    kinds = {"I": records.LINEAR, "F": records.FLOAT, "D": records.DOUBLE, "A": records.DIGITS}
    fields = np.array([(kinds[p.datatype], p.offset, p.width, p.mask) for p in parameters], np.int64)
    powers = np.zeros((len(parameters), 4, 256))
    for channel, parameter in enumerate(parameters):
        if parameter.decades:
            exponents = parameter.decades * np.outer(256.0 ** np.arange(4), np.arange(256))
            powers[channel] = 10 ** np.minimum(exponents, 75)
            if parameter.datatype == "I":
                fields[channel, 0] = records.LOGARITHMIC
    return fields, np.array([parameter.factor for parameter in parameters]), powers


def open_fcs(path: Path, dataset: int = 0, scale: bool = True) -> FcsFile:
    index = 0
    for index, text in enumerate(datasets(path)):
        if index == dataset:
            return FcsFile(text, read_layout(text, scale))
    raise InputError(f"{path}: has no data set {dataset}; choose from 0 to {index}")


def fcs_samples(path: Path, scale: bool = True) -> list[FcsFile]:
    """The data sets that are separate samples. An LMD file repeats its events in a later version of FCS."""
    samples: list[FcsFile] = []
    for text in datasets(path):
        if not samples or text.version == samples[0].text.version:
            samples.append(FcsFile(text, read_layout(text, scale)))
    if samples[-1].text is text and text.whole("$NEXTDATA") > text.room and path.suffix.lower() != ".lmd":
        raise InputError(f"{path}: is truncated after data set {len(samples) - 1}; copy it again")
    return samples
