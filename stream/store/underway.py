"""The ship's underway log, joined to windows by time.

The join happens when windows are read, so a corrected log takes effect without touching the counts.
"""

import json
import math
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from ..database.connection import explained, get_setting, revise, set_setting, transaction
from ..database.opening import connect
from ..errors import InputError, Unfinished
from ..formats.positions import LATITUDE, LONGITUDE
from .log_series import Series as Series
from .log_series import merged, nearest, read_series

MAX_GAP = 600.0
EARLIER = "#earlier"  # after a log's address, marks what stood at its path before it was rotated
LONGEST_HANDOVER = 3600.0  # seconds from a log's end to the next one's start, for the two to be one
_COLUMNS = "name, max_gap, first, last, times, readings"


def read_log(path: Path, window: int, max_gap: float = MAX_GAP, time_zone: str = "UTC") -> list[Series]:
    """Every column of a log, keeping only the records that are the nearest to some window.

    `window` and `max_gap` are in seconds. `time_zone` is that of times that name none.
    """
    from ..formats.underway import LogReader

    return read_series(LogReader(path, window, time_zone), window, max_gap)


def attach_log(
    directory: Path,
    path: Path,
    max_gap: float = MAX_GAP,
    time_zone: str = "UTC",
    *,
    following: bool = False,
    samples: tuple[float, float] | None = None,
) -> list[Series]:
    """Keep a log in a store, which a run may be writing, and return its columns.

    It replaces earlier readings over the time that it covers, and all of its own if it was corrected in
    time. With `following`, a log that has only grown stays beneath the corrections attached since. With the
    first and last time of the `samples`, a log that joins to none of them is refused.
    """
    from ..formats.underway import Bookmark, LogReader
    from .log_rotation import completed, is_same_log, rotated_files

    address = (path.parent.resolve() / path.name).as_uri()
    setting = f"underway {address}"
    with closing(connect(directory, write=True)) as database, explained(directory):
        window = get_setting(database, "window", int)
        bookmark = get_setting(database, setting, Bookmark)
        held = [series for _, _, series in _rows(database, "log = ?", address)]
        reader = LogReader(path, window, time_zone, bookmark)
        try:
            columns = read_series(reader, window, max_gap, held)
        except Unfinished:
            if not (held and (rotated := rotated_files(path, bookmark))):
                raise
            columns = completed(held, bookmark, rotated, math.inf, window, time_zone)
            with transaction(database):  # the next log has no readings yet
                _update(database, address, columns)
                revise(database)
            return columns
        if samples:
            check_overlap(columns, *samples, path)
        earlier = []
        if held and not reader.is_same_log:
            rotated = rotated_files(path, bookmark)
            if not is_same_log(held, columns, bool(rotated)):
                earlier = completed(held, bookmark, rotated, columns[0].first, window, time_zone)
        with transaction(database):
            if earlier:
                _update(database, address, earlier)
                _retire(database, address)
            if not (following and reader.is_same_log):
                database.execute("DELETE FROM underway WHERE log = ?", (address,))
            _update(database, address, columns)
            _forget(database, address + EARLIER, columns[0].first, columns[0].last)
            set_setting(database, setting, reader.bookmark)
            revise(database)
    return columns


def stored_series(database: sqlite3.Connection) -> list[Series]:
    """The columns of all attached logs, the later ones last. A log and its rotated past are one."""
    found: dict[int, Series] = {}
    latest: dict[str, tuple[int, str]] = {}
    for row, address, series in _rows(database, "TRUE"):
        row_before, address_before = latest.get(series.name, (0, ""))
        if address_before == address + EARLIER and _meet(found[row_before], series):
            found[row] = merged([found.pop(row_before), series])
        else:
            found[row] = series
        latest[series.name] = (row, address)
    return list(found.values())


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
        covered = (series.first < middles + length / 2) & (middles - length / 2 <= series.last)
        distance[covered] = np.inf
        column = np.where(covered, empty, column)
        if len(series.times):
            closest = nearest(series.times, middles)
            gap = np.abs(series.times[closest] - middles)
            better = (gap <= distance) & (gap <= series.max_gap + length / 2)
            column = np.where(better, series.readings[closest], column)
            distance[better] = gap[better]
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
    start, end = (str(np.datetime64(int(moment), "s")).replace("T", " ") for moment in (first, last))
    return f"from {start} to {end} UTC"


def _rows(database: sqlite3.Connection, condition: str, *values: object) -> list[tuple[int, str, Series]]:
    """The number, the log's address and the series of each row that meets a condition, in order."""
    query = f"SELECT rowid, log, {_COLUMNS} FROM underway WHERE {condition} ORDER BY rowid"
    rows = []
    for row, address, name, max_gap, first, last, times, blob in database.execute(query, values):
        readings = np.array(json.loads(blob), object) if isinstance(blob, str) else np.frombuffer(blob)
        rows.append((row, address, Series(name, max_gap, first, last, np.frombuffer(times), readings)))
    return rows


def _write(database: sqlite3.Connection, row: int | None, address: str, series: Series) -> None:
    """Replace a row where it stands, or with None add one after all others."""
    *header, times, readings = series
    blob = json.dumps(readings.tolist()) if readings.dtype == object else readings.tobytes()
    database.execute(
        f"REPLACE INTO underway (rowid, log, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (row, address, *header, times.tobytes(), blob),
    )


def _delete(database: sqlite3.Connection, row: int) -> None:
    database.execute("DELETE FROM underway WHERE rowid = ?", (row,))


def _update(database: sqlite3.Connection, address: str, columns: Sequence[Series]) -> None:
    """Make these a log's columns. Those that it had keep their place among other logs'."""
    rows = dict(database.execute("SELECT name, rowid FROM underway WHERE log = ?", (address,)))
    for series in columns:
        _write(database, rows.pop(series.name, None), address, series)
    for row in rows.values():
        _delete(database, row)


def _retire(database: sqlite3.Connection, address: str) -> None:
    """Mark a log's columns as earlier ones. Each joins the one before it, so that rows do not pile up."""
    above = "rowid = (SELECT max(rowid) FROM underway WHERE name = ? AND rowid < ?) AND log = ?"
    for row, _, series in _rows(database, "log = ?", address):
        pieces = [series]
        for row_before, _, before in _rows(database, above, series.name, row, address + EARLIER):
            if _meet(before, series):
                pieces.insert(0, before)
                _delete(database, row_before)
        _write(database, row, address + EARLIER, merged(pieces))


def _forget(database: sqlite3.Connection, address: str, first: float, last: float) -> None:
    """Remove a log's readings from `first` to `last`."""
    for row, _, series in _rows(database, "log = ? AND first <= ? AND last >= ?", address, last, first):
        rest = series.only((series.times < first) | (series.times > last))
        if len(rest.times):
            ends = rest.times[[0, -1]].clip(series.first, series.last)
            _write(database, row, address, rest._replace(first=ends[0], last=ends[1]))
        else:
            _delete(database, row)


def _meet(one: Series, other: Series) -> bool:
    return max(one.first, other.first) - min(one.last, other.last) <= LONGEST_HANDOVER
