"""What a pass through a table's time column shows."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

JITTER_SECONDS = 1.0  # by which an event may come before the one above it
FEWEST_EVENTS_A_STAMP = 10


@dataclass(frozen=True)
class ClockSurvey:
    earliest: float  # seconds; NaN if no row has a time
    latest: float
    in_order: bool
    whole_numbers: bool
    stamps: dict[float, int]  # the events at each time, if the times are those of whole acquisitions

    @property
    def span(self) -> float:
        return self.latest - self.earliest


def survey_clock(blocks: Iterable[np.ndarray]) -> ClockSurvey:
    """Survey seconds that come in blocks, with NaN where a row has no time."""
    earliest = latest = math.nan
    in_order = whole_numbers = coarse = True
    stamps: Counter[float] = Counter()
    for seconds in filter(len, blocks):
        running = np.fmax.accumulate(np.append(latest, seconds))
        in_order &= not (running[1:] - seconds > JITTER_SECONDS).any()
        whole_numbers = whole_numbers and not (seconds % 1 > 0).any()
        if coarse:
            steps = np.diff(running)
            coarse = not ((steps > 0) & (steps <= JITTER_SECONDS)).any()
            times, events = np.unique(np.nan_to_num(running[1:]), return_counts=True)
            stamps.update(dict(zip(times.tolist(), events.tolist(), strict=True)))
            # The newest time may still gain events from the next block.
            coarse &= stamps.total() >= FEWEST_EVENTS_A_STAMP * (len(stamps) - 1)
        earliest = float(np.fmin(earliest, np.fmin.reduce(seconds)))
        latest = float(running[-1])
    coarse &= stamps.total() >= FEWEST_EVENTS_A_STAMP * len(stamps)
    return ClockSurvey(earliest, latest, in_order, whole_numbers, dict(stamps) if coarse else {})
