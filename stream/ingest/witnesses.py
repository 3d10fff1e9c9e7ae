"""How long water flowed for a sample, by what its header's clocks and its time channel agree on."""

from typing import NamedTuple

import numpy as np

from ..formats.events import Events
from .sample import LONGEST_SECONDS, MAX_PERIODS, Period, flowing_time
from .units import SECOND

SHORTEST_PAUSE = 2 * SECOND
PAUSE_GAPS = 50  # a pause is this many times the mean gap between the events around it
NEIGHBOURS = 32  # events on each side of a gap that give that mean
TAIL_GAPS = 10  # by chance, the last event can come this many mean gaps before the end
CLOCK_SLACK = 2 * SECOND  # a header's two clocks are each rounded to the second
CLOCK_SHARE = 0.05
HOUR = 3600 * SECOND


class Timing(NamedTuple):
    periods: tuple[Period, ...] = ()  # none if the sample is to be kept whole
    seconds: float | None = None  # for which water flowed
    problem: str | None = None  # why `seconds` is too doubtful to give a volume


class TimeChannel:
    """Watches a sample's event times go by, and notes the pauses among them."""

    def __init__(self, header_seconds: float | None) -> None:
        self._header_seconds = header_seconds
        self.events = 0
        self.last = 0  # microseconds since the sample's start
        self.disordered_span: float | None = None  # as in `Events`
        self._recent = np.zeros(1, np.int64)
        self._tick = np.iinfo(np.int64).max  # the smallest step so far
        self._gaps: list[Period] = []

    def read(self, chunk: Events) -> np.ndarray:
        """The microseconds since the start of the next events, which never decrease."""
        self.disordered_span = chunk.disordered_span
        latest = float(LONGEST_SECONDS)
        if (
            self.disordered_span is not None
        ):  # each step back adds time, so shuffled rows would run on for days
            latest = max(3 * (self._header_seconds or 0), self.last / SECOND)
        seconds = chunk.elapsed
        if seconds is None:
            return np.zeros(len(chunk), np.int64)
        if not seconds[-1] <= latest:
            seconds = np.fmin(seconds, latest)
        offsets = (seconds * SECOND + 0.5).astype(np.int64)

        if offsets[-1] - self.last > SHORTEST_PAUSE:
            self._find_gaps(np.concatenate((self._recent, offsets)), first_new=len(self._recent))
        self.events += len(offsets)
        self.last = int(offsets[-1])
        self._recent = np.concatenate((self._recent, offsets[-NEIGHBOURS - 1 :]))[-NEIGHBOURS - 1 :]
        return offsets

    def _find_gaps(self, times: np.ndarray, first_new: int) -> None:
        steps = np.diff(times)
        before = np.flatnonzero(steps > SHORTEST_PAUSE)
        before = before[before >= first_new - 1]
        if not len(before):
            return
        self._tick = int(steps.min(where=steps > 0, initial=self._tick))
        after = before + 1
        earliest = np.maximum(before - NEIGHBOURS, 0)
        latest = np.minimum(after + NEIGHBOURS, len(times) - 1)
        mean_before = (times[before] - times[earliest]) / np.maximum(before - earliest, 1)
        mean_after = (times[latest] - times[after]) / np.maximum(latest - after, 1)
        is_gap = steps[before] > PAUSE_GAPS * np.maximum(mean_before, mean_after)
        is_gap &= latest - earliest > NEIGHBOURS // 4  # a handful of events have no usual gap
        self._gaps += zip(times[before[is_gap]].tolist(), times[after[is_gap]].tolist(), strict=True)

    def periods(self, end: int) -> tuple[Period, ...]:
        """The times up to `end` that are no pause. The steps of a coarse clock are no pauses."""
        pauses = [(begin, stop) for begin, stop in self._gaps if stop - begin >= 3 * self._tick]
        begins = [0, *(stop for _, stop in pauses)]
        ends = [*(begin + 1 for begin, _ in pauses), end]
        periods = tuple(zip(begins, ends, strict=True))
        return periods[1:] if pauses and not pauses[0][0] else periods  # the water began after the clock


def settle_timing(header_seconds: float | None, channel: TimeChannel | None) -> Timing:
    """Weigh the duration that a file's header states against its time channel, if it has each."""
    header = round((header_seconds or 0) * SECOND)
    if channel is not None and channel.disordered_span is not None:
        return _out_of_order(header, channel)
    if channel is not None and channel.last >= LONGEST_SECONDS * SECOND:
        return Timing((), header_seconds, "its time channel runs for over a year")
    if channel is None or not channel.last:
        return Timing(((0, header),), header_seconds) if header else Timing()

    periods = channel.periods(channel.last + 1)
    flowed = flowing_time(periods)
    mean_gap = flowed / max(channel.events - len(periods), 1)
    by_channel = (flowed + len(periods) * mean_gap) / SECOND
    if not header:
        return Timing(_fewest(periods), by_channel)

    # Summer time and midnight put a header's clocks out by whole hours.
    corrected = header - round((header - channel.last) / HOUR) * HOUR
    for stated in (header, corrected):
        if channel.last <= stated <= channel.last + TAIL_GAPS * mean_gap:
            periods = channel.periods(max(stated, channel.last + 1))
            return Timing(_fewest(periods), flowing_time(periods) / SECOND)
        if _agree(stated, channel.last):
            return Timing(_fewest(periods), by_channel)
    if _agree(header, flowed):  # what looked like a pause was the time channel jumping ahead
        return Timing((), header_seconds)
    problem = f"its header says {header / SECOND:,.0f} s, and its time channel {channel.last / SECOND:,.1f} s"
    return Timing((), by_channel, problem)


def _out_of_order(header: int, channel: TimeChannel) -> Timing:
    """A time channel steps back if its counter restarted, or if the rows were sorted or merged."""
    span = round(min(channel.disordered_span or 0, LONGEST_SECONDS) * SECOND)
    if header and channel.last and _agree(header, channel.last):
        return Timing(((0, max(header, channel.last + 1)),), header / SECOND)
    if header and _agree(header, span):
        return Timing((), header / SECOND)
    return Timing(
        (), span / SECOND or None, "its rows are out of time order, and no clock confirms its length"
    )


def _agree(one: int, other: int) -> bool:
    return abs(one - other) <= max(CLOCK_SLACK, CLOCK_SHARE * min(one, other, HOUR))


def _fewest(periods: tuple[Period, ...]) -> tuple[Period, ...]:
    """A sample with too many pauses to store is kept whole."""
    return periods if len(periods) <= MAX_PERIODS else ()
