"""A log's columns as series in time, thinned to what windows need."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import Unfinished

if TYPE_CHECKING:
    import polars as pl

    from ..formats.underway import LogReader

CLOCK_RESET = 366 * 86_400  # readings this many seconds from the rest come from a clock that was not set


class Series(NamedTuple):
    """One column of a log, without its empty cells."""

    name: str
    max_gap: float
    first: float  # the times that the log covers
    last: float
    times: np.ndarray  # Unix seconds, ascending
    readings: np.ndarray  # float, or object for text

    def only(self, wanted: np.ndarray) -> "Series":
        return self._replace(times=self.times[wanted], readings=self.readings[wanted])


def read_series(
    reader: "LogReader", window: int, max_gap: float, held: Sequence[Series] = ()
) -> list[Series]:
    """Every column of a log. `held` is what was read before, in case the reader skips that part."""
    pieces = []
    for seconds, frame in reader.blocks():
        if len(seconds):
            pieces += [thinned(_series(seconds, column, max_gap), window) for column in frame]
    if reader.skipped_the_start:
        pieces = [*(series._replace(max_gap=max_gap) for series in held), *pieces]
    if not pieces:
        raise Unfinished(f"{reader.path}: no dated readings; an underway log needs times and one more column")
    return merged_log(pieces, window)


def merged_log(pieces: Iterable[Series], window: int) -> list[Series]:
    """One series for each name among pieces of one log, all covering the time of that log."""
    by_name = defaultdict(list)
    for piece in pieces:
        by_name[piece.name].append(piece)
    columns = [thinned(merged(same_name), window) for same_name in by_name.values()]
    ends = [end for column in columns for end in (column.first, column.last)]
    times = np.unique(np.concatenate([ends, *(column.times for column in columns)]))
    stretches = np.split(times, np.flatnonzero(np.diff(times) > CLOCK_RESET) + 1)
    fullest = max(reversed(stretches), key=len)
    return [column._replace(first=float(fullest[0]), last=float(fullest[-1])) for column in columns]


def merged(pieces: Sequence[Series]) -> Series:
    """Pieces of one column as one, in order of time. Of two readings at one time, the later piece's stays."""
    is_text = any(piece.readings.dtype == object for piece in pieces)
    times = np.concatenate([piece.times for piece in pieces])
    readings = np.concatenate([_as_text(piece.readings) if is_text else piece.readings for piece in pieces])
    times, latest = np.unique(times[::-1], return_index=True)
    first = min(piece.first for piece in pieces)
    last = max(piece.last for piece in pieces)
    return pieces[-1]._replace(first=first, last=last, times=times, readings=readings[::-1][latest])


def thinned(series: Series, window: int) -> Series:
    """Only the readings that are the nearest to the middle of some window."""
    occupied = np.unique(series.times // window)
    middles = (np.concatenate((occupied - 1, occupied, occupied + 1)) + 0.5) * window
    return series.only(np.unique(nearest(series.times, middles)))


def nearest(times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The index among ascending `times` of the nearest to each moment."""
    return np.searchsorted((times[:-1] + times[1:]) / 2, moments)


def _series(seconds: np.ndarray, column: "pl.Series", max_gap: float) -> Series:
    readings = column.to_numpy()
    is_filled = column.is_not_null().to_numpy() if readings.dtype == object else np.isfinite(readings)
    series = Series(column.name, max_gap, seconds.min(), seconds.max(), seconds, readings)
    return merged([series.only(is_filled)])


def _as_text(readings: np.ndarray) -> np.ndarray:
    if readings.dtype == object:
        return readings
    return np.array([str(number).removesuffix(".0") for number in readings], object)
