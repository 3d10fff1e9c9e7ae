"""The ship's underway log, joined to windows by time.

The join happens when windows are read, so a corrected log takes effect without touching the counts.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..database.connection import connect, explained, get_setting, revise, transaction
from ..errors import InputError
from ..formats.positions import LATITUDE, LONGITUDE

MAX_GAP = 600.0


class Series(NamedTuple):
    """One column of a log, without its empty cells."""

    name: str
    max_gap: float
    first: float  # the times that the log covers
    last: float
    times: np.ndarray  # Unix seconds, ascending
    readings: np.ndarray  # float, or object for text


def read_log(path: Path, window: int, max_gap: float = MAX_GAP, time_zone: str = "UTC") -> list[Series]:
    """Every column of a log, keeping only the records that are the nearest to some window."""
    import polars as pl

    from ..formats.underway import read_underway

    times, table = read_underway(path, time_zone)
    if not len(times) or not table.width:
        raise InputError(f"{path}: no dated readings; an underway log needs a time column and one more")
    series = []
    for column in table.iter_columns():
        numeric = column.dtype.is_numeric() or column.null_count() == len(column)
        column = column.cast(pl.Float64).fill_nan(None) if numeric else column.cast(pl.String)
        filled = np.flatnonzero(column.is_not_null().to_numpy())
        occupied = np.unique(times[filled] // window)
        middles = (np.concatenate((occupied - 1, occupied, occupied + 1)) + 0.5) * window
        kept = filled[np.unique(_nearest(times[filled], middles))]
        series.append(Series(column.name, max_gap, times[0], times[-1], times[kept], column[kept].to_numpy()))
    return series


def attach_log(directory: Path, path: Path, max_gap: float = MAX_GAP, time_zone: str = "UTC") -> list[Series]:
    """Keep a log in a store, in place of any earlier one at the same path. A run may be writing."""
    name = path.resolve().as_uri()
    with closing(connect(directory, write=True)) as database, explained(directory):
        series = read_log(path, get_setting(database, "window", int), max_gap, time_zone)
        with transaction(database):
            database.execute("DELETE FROM underway WHERE log = ?", (name,))
            for *header, times, readings in series:
                blob = json.dumps(readings.tolist()) if readings.dtype == object else readings.tobytes()
                row = (name, *header, times.tobytes(), blob)
                database.execute("INSERT INTO underway VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            revise(database)
    return series


def stored_series(database: sqlite3.Connection) -> list[Series]:
    query = "SELECT name, max_gap, first, last, times, readings FROM underway ORDER BY rowid"
    return [
        Series(name, max_gap, first, last, np.frombuffer(times), _readings(blob))
        for name, max_gap, first, last, times, blob in database.execute(query)
    ]


def join(logs: Iterable[Series], middles: np.ndarray, length: int) -> dict[str, np.ndarray]:
    """The reading nearest to each window's middle, if it is within the gap of the window's edges.

    A later log replaces an earlier one over the time that it covers.
    """
    columns: dict[str, np.ndarray] = {}
    distances: dict[str, np.ndarray] = {}
    for series in logs:
        empty = np.full(len(middles), None if series.readings.dtype == object else np.nan)
        column = columns.get(series.name, empty)
        distance = distances.setdefault(series.name, np.full(len(middles), np.inf))
        covered = (series.first <= middles + length / 2) & (middles - length / 2 <= series.last)
        distance[covered] = np.inf
        column = np.where(covered, empty, column)
        if len(series.times):
            nearest = _nearest(series.times, middles)
            gap = np.abs(series.times[nearest] - middles)
            better = (gap <= distance) & (gap <= series.max_gap + length / 2)
            column, distance[better] = np.where(better, series.readings[nearest], column), gap[better]
        columns[series.name] = column
    return columns


def coverage(columns: dict[str, np.ndarray]) -> dict[str, int]:
    """How many windows have a reading, for each joined column."""
    return {
        name: int(np.count_nonzero(column.astype(bool) if column.dtype == object else ~np.isnan(column)))
        for name, column in columns.items()
    }


def position(columns: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray] | None:
    """Latitude and longitude among joined columns, or None if they hold no position.

    Both are in degrees, north and east, and NaN where there is no reading. Longitude is within ±180.
    Where several columns give one, as those of two logs may, the plainest name with a reading wins.
    """
    numeric = [name for name, column in columns.items() if column.dtype == float]
    found = []
    for axis in (LATITUDE, LONGITUDE):
        choices = [axis.in_range(columns[name]) for name in axis.columns(numeric)]
        if not choices:
            return None
        degrees = choices[0]
        for other in choices[1:]:
            degrees = np.where(np.isnan(degrees), other, degrees)
        found.append(degrees)
    latitude, longitude = found
    return latitude, np.where(longitude > 180, longitude - 360, longitude)


def check_overlap(series: Sequence[Series], first: float, last: float, name: object) -> None:
    """Refuse the log `name` if none of its readings is within its gap of the samples.

    `first` and `last` are the start of the first sample and the end of the last, in Unix seconds.
    """
    for column in series:
        if ((first - column.max_gap <= column.times) & (column.times <= last + column.max_gap)).any():
            return
    if series:
        logged = _time_range(min(column.first for column in series), max(column.last for column in series))
        raise InputError(
            f"{name}: joins to no sample: it runs {logged}, and the samples {_time_range(first, last)}; "
            "check its dates, or give its --time-zone"
        )


def _time_range(first: float, last: float) -> str:
    start, end = (f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S}" for moment in (first, last))
    return f"from {start} to {end} UTC"


def _readings(blob: bytes | str) -> np.ndarray:
    return np.array(json.loads(blob), object) if isinstance(blob, str) else np.frombuffer(blob)


def _nearest(times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    return np.searchsorted((times[:-1] + times[1:]) / 2, moments)
