"""When each event of a file was measured, and how much water had passed by then."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from ..errors import InputError
from ..formats.events import EventFile, Events
from .batch import DAY, MILLILITRE, SECOND, Span, flow_volume

log = logging.getLogger(__name__)

LONGEST_FILE_DAYS = 400


class Piece(NamedTuple):
    """The rows [first, stop) of a chunk."""

    first: int
    stop: int
    span: Span


@dataclass(frozen=True)
class Timeline:
    path: Path
    origin: int  # Unix microseconds
    length: int
    events: int
    femtolitres: int
    lost: int
    stamps: int = 0  # of a table that dates whole samples, not single events

    def times(self, chunk: Events, first: int) -> np.ndarray:
        """Unix microseconds of a chunk that starts at event number `first`."""
        if chunk.elapsed is None:
            elapsed = np.arange(first, first + len(chunk)) * (self.length / self.events)
        else:
            elapsed = chunk.elapsed * SECOND + 0.5
        if len(chunk):
            _check_length(self.path, elapsed[-1])
        times = elapsed.astype(np.int64)
        if self.femtolitres and not self.stamps and len(times) and times[-1] >= self.length:
            if first + len(chunk) == self.events and times[-1] > self.length + 2 * SECOND:
                log.warning("%s: events timed after its stated end are counted at that end", self.path)
            times = times.clip(max=max(self.length - 1, 0))  # no event without its share of the water
        times += self.origin
        return times

    def pieces(self, times: np.ndarray, clock: int | None, longest: int, last: bool) -> Iterator[Piece]:
        """Cut a chunk into pieces of at most `longest`, going on from `clock` (None at the file's start)."""
        if self.stamps or (not self.length and self.femtolitres + self.lost):
            yield from self._instants(times, clock)
            return
        start = self.origin if clock is None else clock
        end = max([start, *times[-1:].tolist(), self.origin + self.length if last else start])
        first = 0
        for edge in [*range(start + longest, end, longest), end]:
            stop = len(times) if edge == end else int(times.searchsorted(edge))
            yield Piece(first, stop, Span(start, edge, self.length, self.femtolitres, self.lost))
            first, start = stop, edge

    def _instants(self, times: np.ndarray, clock: int | None) -> Iterator[Piece]:
        """A piece for each stamp. Its volume comes with its first events."""
        stamps = max(self.stamps, 1)
        for first, stop in pairwise([0, *(np.flatnonzero(np.diff(times)) + 1).tolist(), len(times)]):
            stamp = int(times[first]) if len(times) else self.origin
            if stamp == clock:
                span = Span(stamp, stamp, 0, 0, 0)
            else:
                span = Span(stamp, stamp, 0, self.femtolitres // stamps, self.lost // stamps)
            yield Piece(first, stop, span)


def read_timeline(
    file: EventFile, opening: Events, time_zone: str, flow_ul_per_min: float | None, origin: int | None
) -> Timeline:
    """Apply the rules for time and volume. `origin` is the start that an earlier attempt settled on."""
    acquisition, stamps = file.acquisition, 0
    length = round((acquisition.seconds or 0) * SECOND)
    if opening.elapsed is not None and len(opening):
        projected = opening.elapsed[-1] * SECOND * file.count / len(opening)
        end, distinct, step = _survey([opening])
        grouped = step > SECOND and 10 * distinct <= len(opening)
        shared = acquisition.volume_ml or flow_ul_per_min or acquisition.lost
        doubtful = projected > 1.1 * length and (shared or not acquisition.start)
        if len(opening) < file.count and (grouped or doubtful):
            end, distinct, step = _survey(file.chunks(timed=True))
        if grouped and step > SECOND:
            stamps, length = distinct, distinct * step if distinct > 1 else length
        else:
            length = max(length, end)
    elif file.count:
        rule = "spread evenly over its duration" if length else "all given its start time"
        log.info("%s: its events have no usable time, so they are %s", file.path, rule)
    _check_length(file.path, length)

    if origin is None and acquisition.start is None:
        origin = file.path.stat().st_mtime_ns // 1000 - length
        log.warning("%s: it names no date, so it is taken to end when it was last modified", file.path)
    elif origin is None:
        start = acquisition.start
        assert start is not None
        origin = round(start.replace(tzinfo=start.tzinfo or ZoneInfo(time_zone)).timestamp() * SECOND)

    if acquisition.volume_ml:
        femtolitres = round(acquisition.volume_ml * MILLILITRE)
    else:
        femtolitres = flow_volume(flow_ul_per_min or 0, length)
    return Timeline(file.path, origin, length, max(file.count, 1), femtolitres, acquisition.lost, stamps)


def _check_length(path: Path, microseconds: float) -> None:
    if not microseconds <= LONGEST_FILE_DAYS * DAY:
        raise InputError(f"{path}: it lasts over {LONGEST_FILE_DAYS} days; check its time channel")


def _survey(chunks: Iterable[Events]) -> tuple[int, int, int]:
    """The last time, the number of distinct times, and the shortest step between two."""
    previous, distinct, shortest = np.empty(0), 1, LONGEST_FILE_DAYS * 86_400.0
    for chunk in chunks:
        assert chunk.elapsed is not None
        steps = np.diff(chunk.elapsed, prepend=previous)
        distinct += int(np.count_nonzero(steps))
        shortest = steps.min(where=steps > 0, initial=shortest)
        previous = chunk.elapsed[-1:]
    return round(previous[0] * SECOND), distinct, round(shortest * SECOND)
