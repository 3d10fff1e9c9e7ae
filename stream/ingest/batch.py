"""Events on their way to be counted: some of a file's, or some of a live stream's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ..formats.events import Acquisition, Events
from .origin import Origin
from .sample import Sample


class Span(Struct, frozen=True, gc=False):
    """The microseconds [start, end) of a live stream, and their water. One of no length is an instant."""

    start: int
    end: int
    femtolitres: int
    lost: int

    def shares(self, window: int) -> Iterator["Span"]:
        """Its part in each window that it touches. The parts add up exactly."""
        length = self.end - self.start
        if not length:
            yield self
            return

        def part(amount: int, start: int, end: int) -> int:
            return amount * (end - self.start) // length - amount * (start - self.start) // length

        for edge in range(self.start - self.start % window, self.end, window):
            start = max(edge, self.start)
            end = min(edge + window, self.end)
            yield Span(start, end, part(self.femtolitres, start, end), part(self.lost, start, end))


class Live(NamedTuple):
    """What a live batch accounts for besides its events."""

    spans: Sequence[Span]
    has_volume: bool
    lost_batches: int = 0  # missing just before this one


class Place(Struct, frozen=True, forbid_unknown_fields=True):
    """Which sample of which file a batch belongs to."""

    origin: Origin
    reading: str  # names one pass through the file
    dataset: int
    number: int  # of the sample within the file, from 0
    samples: int  # in the file
    is_sent: bool = False

    @property
    def key(self) -> str:
        return f"{self.reading}/{self.number}"


@dataclass(frozen=True)
class Batch:
    values: np.ndarray  # float32, events × channels, without the filtered events
    channels: tuple[str, ...]
    times: np.ndarray  # int64 microseconds
    source: str
    acquisition: Acquisition  # for its instrument and ceilings
    first: int = 0  # the number of its first event in its sample or stream
    place: Place | None = None  # either this
    live: Live | None = None  # or this
    sample: Sample | None = None  # known for certain only once its last event has been read
    ends_sample: bool = False
    unfiltered: Events | None = None  # the same rows with the filtered ones, if the file has a filter

    def __len__(self) -> int:
        return len(self.values)

    @property
    def ends_file(self) -> bool:
        return self.ends_sample and self.place is not None and self.place.number == self.place.samples - 1

    def pieces(self, longest: int, size: int) -> Iterator["Batch"]:
        """A file's batch in pieces of at most `longest` microseconds and `size` events."""
        first = 0
        while len(self) - first > size or (
            first < len(self) and self.times[-1] - self.times[first] > longest
        ):
            stop = min(first + size, int(self.times.searchsorted(self.times[first] + longest, "right")))
            yield self._rows(first, stop, ends_sample=False)
            first = stop
        yield self._rows(first, len(self), self.ends_sample)

    def by_window(self, length: int) -> Iterator["Batch"]:
        """A file's batch in pieces that each lie within one window of `length` microseconds."""
        cuts = (np.flatnonzero(np.diff(self.times // length)) + 1).tolist()
        for first, stop in pairwise([0, *cuts, len(self)]):
            yield self._rows(first, stop, self.ends_sample and stop == len(self))

    def _rows(self, first: int, stop: int, ends_sample: bool) -> "Batch":
        return replace(
            self,
            values=self.values[first:stop],
            times=self.times[first:stop],
            first=self.first + first,
            ends_sample=ends_sample,
            unfiltered=None,
        )
