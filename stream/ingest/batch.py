"""A batch of events, with the time and the water that it accounts for.

Time is in whole microseconds and volume in whole femtolitres. Sums of integers do not depend on
their order, so a window is the same however its events were batched, and after any restart.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ..formats.events import Acquisition

SECOND = 10**6
DAY = 86_400 * SECOND
MILLILITRE = 10**12


class Span(Struct, frozen=True, gc=False):
    """The interval [start, end) of an acquisition that analysed `femtolitres` in `length` microseconds.

    An acquisition of no length is an instant, which holds all of its volume.
    """

    start: int
    end: int
    length: int
    femtolitres: int
    lost: int

    def part(self, start: int, end: int) -> tuple[int, int]:
        """The volume and the lost events of [start, end). Adjacent parts add up exactly."""
        if not self.length:
            return self.femtolitres, self.lost
        return (
            self.femtolitres * end // self.length - self.femtolitres * start // self.length,
            self.lost * end // self.length - self.lost * start // self.length,
        )

    def shares(self, window: int) -> Iterator[tuple[int, int, int, int]]:
        """(window's start, microseconds, femtolitres, lost events) for each window that is touched."""
        for edge in range(self.start - self.start % window, max(self.end, self.start + 1), window):
            start, end = max(edge, self.start), min(edge + window, self.end)
            yield edge, end - start, *self.part(start, end)


def shares(spans: Sequence[Span], window: int) -> Iterator[tuple[int, int, int, int]]:
    """As `Span.shares`. Many small messages are whole acquisitions within one window, and are just added."""
    edge = spans[0].start - spans[0].start % window
    microseconds = femtolitres = lost = 0
    for span in spans:
        if edge <= span.start and span.start + span.length == span.end < edge + window:
            microseconds += span.length
            femtolitres += span.femtolitres
            lost += span.lost
        else:
            yield from span.shares(window)
    yield edge, microseconds, femtolitres, lost


class Position(NamedTuple):
    """How far a file or a sender has been counted: a row of the table `streams`."""

    id: str
    source: str
    events: int = 0
    clock: int = 0
    next: int = 0
    origin: int = 0
    digest: str = ""
    path: str = ""
    done: bool = False


@dataclass(frozen=True)
class Batch:
    values: np.ndarray  # float32, events × channels
    channels: tuple[str, ...]
    times: np.ndarray  # int64 Unix microseconds
    spans: Sequence[Span]
    metered: bool  # whether the volume is known
    acquisition: Acquisition  # for its instrument and ceilings
    position: Position  # once this batch is counted
    lost_batches: int = 0  # missing just before this one

    def __len__(self) -> int:
        return len(self.values)


def flow_volume(flow_ul_per_min: float, microseconds: int) -> int:
    return round(flow_ul_per_min * MILLILITRE / 1000 * microseconds / (60 * SECOND))
