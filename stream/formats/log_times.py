"""The time of each row of a log: loggers write digits with no marks, and often keep two clocks."""

import re

import numpy as np
import polars as pl
import polars.selectors as cs

from ..errors import InputError
from ..names import find_column, listed, normalise_name
from .tables.cells import to_numbers
from .tables.times import SPREADSHEET_DAYS, is_utc, parse_times, row_times, time_columns, time_kind

DAY = 86_400
MOST_UNREADABLE = 0.1  # of the rows; beyond it, the column is not what it was taken for
_MOST_BEHIND_UTC = 10.5 * 3600  # so a local clock is taken to be at most 13.5 hours ahead
_DATE_NAME = re.compile("(?!.*time).*(date|day|ddmm|mmdd)")
_CALENDAR = (
    ("year", "yr", "yyyy"),
    ("month", "mon", "mo"),
    ("day", "dd"),
    ("hour", "hr", "hh"),
    ("minute", "min"),
    ("second", "sec", "ss"),
)
_PLAIN_CLOCK_NAMES = ("time", "timeutc", "utc", "hour", "hhmm")
_CLOCK_NAME = re.compile("time|utc|gmt|zulu|epoch|hhmm")


def log_times(
    cells: pl.DataFrame, decimal: str | None, zone: str, source: object
) -> tuple[np.ndarray, list[str]]:
    """Each row's Unix seconds, or NaN where it has no time, and the columns that gave them.

    Times are in `zone` unless they, or the name of their column, give another.
    """
    parts = _calendar_columns(cells)
    if parts and not any(map(is_utc, cells.columns)):
        stamps = cells.select(time=_joined_parts(parts))
        return _seconds(stamps, ["time"], zone, source), parts
    frame = _spelt_out(cells, decimal)
    columns = list(time_columns(frame))
    if not columns:
        raise InputError(f"{source}: has no column of dates and times among {listed(cells.columns)}; add one")
    seconds = _seconds(frame, columns, zone, source)
    has_unread_clock = any(normalise_name(name) in _PLAIN_CLOCK_NAMES for name in frame.drop(columns).columns)
    if len(columns) == 1 and _lacks_times_of_day(frame[columns[0]], seconds, has_unread_clock):
        raise InputError(
            f"{source}: column {columns[0]} has dates with no times, and none of "
            f"{listed(name for name in cells.columns if name not in columns)} reads as a time of day; "
            "write it as 14:05:00"
        )
    return _by_the_utc_clock(frame, columns, seconds, source), columns


def _by_the_utc_clock(
    frame: pl.DataFrame, columns: list[str], seconds: np.ndarray, source: object
) -> np.ndarray:
    """The times again, where a log has the time of day in UTC but its only date is local."""
    clocks = [name for name in frame.columns if time_kind(frame[name].head(20)) == "clock"]
    utc_clocks = [name for name in clocks if is_utc(name)]
    local_clocks = [name for name in clocks if not is_utc(name)]
    if not utc_clocks or is_utc(columns[0]):
        return seconds
    if len(columns) == 1:
        return _moved_to_clock(_seconds(frame, columns, "UTC", source), frame[utc_clocks[0]])
    if local_clocks:
        # The date may turn over with either clock. With the wrong one, time jumps by a day, twice a day.
        local = _seconds(frame, [columns[0], local_clocks[0]], "UTC", source)
        if _jumps(local) < _jumps(seconds) or "local" in normalise_name(columns[0]):
            return _moved_to_clock(local, frame[utc_clocks[0]])
    return seconds


def _seconds(frame: pl.DataFrame, columns: list[str], zone: str, source: object) -> np.ndarray:
    if is_utc(columns[-1]) or (is_utc(columns[0]) and "local" not in normalise_name(columns[-1])):
        zone = "UTC"
    elif offset := re.search(r"(?i)(?:utc|gmt)\s*([-+])\s*0?(\d\d?)(?::?00)?(?![\d:.])", columns[-1]):
        zone = f"Etc/GMT{-int(offset[1] + offset[2]):+}"  # these zones' signs are the other way round
    times = row_times(frame, columns, zone, source, strict=False)
    unreadable = (times.is_null() & frame[columns[0]].is_not_null()).sum()
    if unreadable > max(MOST_UNREADABLE * len(times), min(2, times.count())):
        times = row_times(frame, columns, zone, source)  # which says what is wrong
    return times.dt.epoch("us").to_numpy() / 1e6


def _lacks_times_of_day(column: pl.Series, seconds: np.ndarray, has_unread_clock: bool) -> bool:
    """Whether a column has dates alone, in a log that is not one of daily readings."""
    known = seconds[~np.isnan(seconds)]
    is_daily = 2 * len(np.unique(known)) > len(known) and not has_unread_clock
    return not is_daily and time_kind(column.drop_nulls().unique().head(100)) == "date"


def _calendar_columns(cells: pl.DataFrame) -> list[str]:
    """The columns of year, month, day, hour, minute and perhaps second, if a log has all those."""
    found = [find_column(cells.columns, *names) for names in _CALENDAR]
    return [name for name in found if name] if all(found[:-1]) else []


def _joined_parts(columns: list[str]) -> pl.Expr:
    year, month, day, *clock = (pl.col(name).cast(pl.String).str.strip_suffix(".0") for name in columns)
    two_digits = [part.str.replace(r"^(\d)\b", "0${1}") for part in clock]
    full_year = year.str.replace(r"^(\d\d)$", "20${1}")
    return pl.format("{}-{}-{} {}", full_year, month, day, pl.concat_str(two_digits, separator=":"))


def _jumps(seconds: np.ndarray) -> int:
    return int((np.abs(np.diff(seconds)) > DAY / 2).sum())


def _moved_to_clock(local: np.ndarray, clock: pl.Series) -> np.ndarray:
    """Local dates and times, moved to the time of day that a UTC clock shows."""
    on_first_day = parse_times("1970-01-01 " + clock.cast(pl.String), strict=False)
    time_of_day = on_first_day.dt.epoch("us").to_numpy() / 1e6
    ahead = (local - time_of_day + _MOST_BEHIND_UTC) % DAY - _MOST_BEHIND_UTC
    return (local - ahead).round(3)


def _spelt_out(cells: pl.DataFrame, decimal: str | None) -> pl.DataFrame:
    """The table with digits such as 095730 and 040526, under a name for a time or date, written as one."""
    names = {column.name: normalise_name(column.name) for column in cells}
    dates = [name for name in names if _DATE_NAME.match(names[name])]
    clocks = [name for name in names if _CLOCK_NAME.search(names[name]) and name not in dates]
    texts = cells.select(cs.by_name(dates + clocks) & (cs.numeric() | cs.string())).cast(pl.String)
    digits = [text.str.strip_suffix(".0") for text in texts if _mostly(text, r"^[0-9]+([.,][0-9]+)?$")]
    hhmmss = [text.name for text in digits if dates and text.name in clocks and _is_hhmmss(text)]
    spelt = []
    for text in digits:
        name = names[text.name]
        if text.name in hhmmss:
            padded = "00000" + text
            clock = padded.str.replace(r"^0*(\d\d)(\d\d)(\d\d)([.,]\d+)?$", "${1}:${2}:${3}${4}")
            spelt.append(clock.alias(text.name))
        elif text.name in dates and (hhmmss or "yy" in name) and _mostly(text, r"^\d{5,6}$"):
            spelt.append(text.str.zfill(6).str.replace(r"^(\d\d)(\d\d)(\d\d)$", _six_digit_date(name)))
        elif _mostly(text, r"^(19|20)\d{6}(\d{6})?$"):
            spelt.append(text)
        else:
            is_clock = bool(dates) and text.name in clocks
            spelt.append(_counted_time(to_numbers(text, decimal), is_clock))
    return cells.with_columns(spelt)


def _is_hhmmss(text: pl.Series) -> bool:
    """Four digits or fewer could as well be hours and minutes, so some have to be longer."""
    return _mostly(text, r"^\d{1,6}([.,]\d+)?$") and text.str.contains(r"^\d{5}").any()


def _six_digit_date(name: str) -> str:
    """Year, month and day among three pairs of digits: in NMEA's order, unless the name gives another."""
    if "yymmdd" in name:
        return "20${1}-${2}-${3}"
    return "20${3}-${1}-${2}" if "mmddyy" in name else "20${3}-${2}-${1}"


def _counted_time(numbers: pl.Series, is_clock: bool) -> pl.Series:
    """Unix time or a spreadsheet's days as dates, if most of the numbers are. A cut one becomes null."""
    typical = numbers.to_frame().select(pl.first().median()).item()
    usual = numbers.set(~numbers.is_between(typical / 2, typical * 2).fill_null(False), None)
    is_days = usual.is_between(*SPREADSHEET_DAYS).all() and (usual % 1 > 0).any() and not is_clock
    is_unix = usual.is_between(1e9, 5e9).all() or usual.is_between(1e12, 5e12).all()
    return parse_times(usual, None) if is_days or is_unix else numbers


def _mostly(text: pl.Series, pattern: str) -> bool:
    head = text.drop_nulls().head(100)
    return head.str.contains(pattern).sum() > len(head) / 2
