"""From the readings of an FCS time channel to seconds since the acquisition began."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...kernels.records import LEAST_READ, MOST_READ, RESTARTS, new_counter, unwrap
from ..events import CHUNK_EVENTS
from .period import DAY, LONGEST_SECONDS

_MOST_TICKS = 2.0**64
Readings = Callable[[int, int], np.ndarray]  # the time channel of `count` events from `first`


@dataclass
class Clock:
    """Gives the time of a file's events, which it must be shown once each and in order."""

    step: float  # seconds a tick
    period: float  # ticks after which the counter wraps
    origin: float  # reading at the start of the acquisition
    count: int
    seconds: float | None = None
    stuck_at: float | None = None  # reading at which the counter saturates
    longest: float = LONGEST_SECONDS  # a reading further than this from the origin is ignored

    def __post_init__(self) -> None:
        self._state = new_counter(self.origin)
        self._seen = 0
        self._stuck_from: int | None = None

    @property
    def disordered_span(self) -> float | None:
        """Once the counter has stepped back, the seconds between its lowest and highest readings."""
        if not self._state[RESTARTS]:
            return None
        return float(self._state[MOST_READ] - self._state[LEAST_READ]) * self.step

    def elapsed(self, ticks: np.ndarray, following: float) -> np.ndarray:
        """Convert readings in place. `following` is the next event's, or NaN at the end."""
        reach = self.longest / self.step
        if not (self.origin - reach <= ticks.min() and ticks.max() <= self.origin + reach):
            ticks[np.abs(ticks - self.origin) > reach] = math.nan
        unwrap(ticks, following, self.period, max(2.0, 1 / self.step), self._state)
        first = self._seen
        self._seen += len(ticks)
        if self.stuck_at is not None and self.seconds and ticks[-1] >= self.stuck_at:
            # Past saturation the file has only the order of events: spread them over the time that is left.
            stuck = int(np.searchsorted(ticks, self.stuck_at))
            if self._stuck_from is None:
                self._stuck_from = first + stuck
            share = (np.arange(first + stuck, self._seen) - self._stuck_from) / (
                self.count - self._stuck_from
            )
            left = max(self.origin + self.seconds / self.step - self.stuck_at, 0)
            ticks[stuck:] = self.stuck_at + share * left
        if self.origin:
            ticks -= self.origin
        ticks *= self.step
        return ticks


def start_clock(
    readings: Readings, count: int, step: float | None, period: float, seconds: float | None
) -> Clock | None:
    """A clock that agrees with the file's duration, or None where its time channel tells nothing."""
    head = readings(0, min(count, 3))
    tail = readings(max(count - 2, 0), min(count, 2))
    first = float(head.min())
    last = float(tail[-1])
    if len(head) == 3 and head[0] > period / 2 > head[2]:
        first = float(head[0])  # it wraps at once
    if not (math.isfinite(first) and math.isfinite(last)):
        return None
    stuck_at = last if count > 2 and tail[0] == last and period - 1 <= last <= period else None
    if step is None or first == last:
        span = _span(readings, count, period, first)
        if not span and count > 1 and (step is None or step < (seconds or 0) / 2):
            return None
        if step is None:
            if not seconds or not span or stuck_at is not None:
                return None
            return Clock(seconds / (span + 1), period, first, count)  # the last tick lasts until the end
    if (last - first) * step > LONGEST_SECONDS:
        return None
    # Some counters run on from an earlier acquisition, or from the epoch.
    too_late = max(first, last) * step > seconds + 1 if seconds else first > period / 2
    runs_on = too_late or first * step > DAY
    return Clock(step, period, first if runs_on or first < 0 else 0.0, count, seconds, stuck_at)


def _span(readings: Readings, count: int, period: float, origin: float) -> float:
    """Ticks from the first event to the last, which takes a pass through the file."""
    clock = Clock(1.0, period, origin, count, longest=_MOST_TICKS)
    span = 0.0
    for first in range(0, count, CHUNK_EVENTS):
        size = min(CHUNK_EVENTS, count - first)
        ticks = np.append(readings(first, min(size + 1, count - first)), math.nan)
        span = float(clock.elapsed(ticks[:size], ticks[size])[-1])
    return span
