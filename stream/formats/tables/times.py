"""Finding a table's time columns, and turning them into instants."""

import re
from collections.abc import Sequence
from typing import Literal

import polars as pl

from ...errors import InputError
from ...names import find_column, normalise_name
from .cells import is_missing
from .date_text import read_iso, read_stamps, split_stamps

SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119
_SPREADSHEET_DAY_OF_1970 = 25_569
_UNIX_TIMES = ((1e8, 5e9, 1e6), (1e11, 5e12, 1e3))  # the lowest, the highest, and microseconds a unit
_NAMES = ("datetime", "timestamp", "date", "day", "time", "utc", "gmt", "isodatetime", "unixtime", "epoch")
_UTC = re.compile(r"(?i)(utc|gmt|zulu)(?!\s*[-+−]\s*0*[1-9])|^unix|^epoch")
_ZONED = r":\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d\d:?\d\d)$"
_LOCAL = re.compile(r"(?i)local|(utc|gmt)\s*[-+−]|(\b|_)(ship|pc|lt|lst)(\b|_|time|date)")


def is_utc(name: str) -> bool:
    """Whether a column's name says that its times are in UTC."""
    return bool(_UTC.search(name))


def time_columns(head: pl.DataFrame) -> Sequence[str]:
    """The column that gives each row's date and time, or the two that give one each, or none.

    One that is named for UTC or gives its zone wins, and one that is named for a local clock comes last.
    """
    head = head.head(20)
    named = [column for name in _NAMES for column in head.columns if normalise_name(column).startswith(name)]
    ranks = {name: _rank(head[name]) for name in (*named, *head.columns)}
    names = sorted(ranks, key=ranks.__getitem__)
    kinds = {
        name: time_kind(head[name]) for name in names if name in named or not head[name].dtype.is_numeric()
    }
    choices = [[name] for name in kinds if kinds[name] == "instant"]
    dates = [name for name in kinds if kinds[name] == "date"]
    clocks = [name for name in kinds if kinds[name] == "clock"]
    if dates and clocks:
        choices.append([dates[0], clocks[0]])
    if choices:
        return min(choices, key=lambda columns: ranks[columns[-1]])
    unreadable = find_column(head.columns, "datetime", "timestamp", "date")  # so that parsing it says why
    return dates[:1] or ([unreadable] if unreadable else [])


def time_kind(column: pl.Series) -> Literal["instant", "date", "clock"] | None:
    """Whether a column holds dates with their times, dates alone, or times of day."""
    column = column.drop_nulls()
    if column.is_empty() or column.dtype == pl.Duration:
        return None
    if column.dtype.is_numeric():
        # Under a bare "time", a spreadsheet's days could as well be the ticks of a clock.
        if "date" in normalise_name(column.name) and column.is_between(*SPREADSHEET_DAYS).all():
            return "date" if (column % 1 == 0).all() else "instant"
        return "instant" if (column > 1e9).all() else None
    if column.dtype != pl.String and not column.dtype.is_temporal():
        return None
    text = column.cast(pl.String)
    parts = split_stamps(text)
    if parts["c"].is_not_null().any():
        is_past_midnight = (parts["hour"] + parts["minute"] + parts["second"].fill_null("")).str.contains(
            "[1-9]"
        )
        return "instant" if is_past_midnight.any() else "date"
    return "clock" if text.str.contains(r"^\d\d?:\d\d").any() else None


def _rank(column: pl.Series) -> int:
    names_a_zone = column.dtype == pl.String and column.str.contains(_ZONED).any()
    if is_utc(column.name) or names_a_zone or getattr(column.dtype, "time_zone", None):
        return 0
    return 2 if _LOCAL.search(column.name) else 1


def row_times(
    frame: pl.DataFrame, columns: Sequence[str], zone: str | None, source: object, *, strict: bool = True
) -> pl.Series:
    """Each row's time from its `time_columns`, as by `parse_times`."""
    series = frame[columns[0]]
    if len(columns) == 2:
        dates = parse_times(series, None, source).dt.date() if series.dtype.is_numeric() else series
        day = dates.cast(pl.String).str.replace(r"[T ]0?0:00[:0.]*$", "")
        series = day + " " + frame[columns[1]].cast(pl.String)
    return parse_times(series, zone, source, strict=strict)


def parse_times(
    series: pl.Series, zone: str | None = "UTC", source: object = "", *, strict: bool = True
) -> pl.Series:
    """Instants in UTC, from text, Unix time, a spreadsheet's days or stored dates. Blanks stay null.

    Times that name no zone are in `zone`; with None they stay naive. Text that is no time is refused in
    the name of `source`, or is null if not `strict`.
    """
    where = f"{source}: column {series.name}" if source else f"column {series.name}"
    if series.dtype.is_numeric():
        series = _from_numbers(series)
    if not series.dtype.is_temporal():
        series = _from_text(series.cast(pl.String).str.strip_chars(), zone, where, strict)
    if getattr(series.dtype, "time_zone", None):
        return series.dt.convert_time_zone("UTC").dt.cast_time_unit("us")
    if series.dtype not in (pl.Date, pl.Datetime):
        raise InputError(f"{where} has times with no date; add the date")
    series = series.cast(pl.Datetime("us"))
    return _in_zone(series, zone, where) if zone else series


def _from_numbers(series: pl.Series) -> pl.Series:
    """Numbers that count no known unit are left as they are, to be read as digits such as 20240331."""
    values = series.cast(pl.Float64).fill_nan(None)
    for lowest, highest, microseconds in _UNIX_TIMES:
        if values.is_between(lowest, highest).all():
            return (values * microseconds).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    if values.is_between(*SPREADSHEET_DAYS).all():
        milliseconds = (values - _SPREADSHEET_DAY_OF_1970) * 86_400_000
        return milliseconds.round().cast(pl.Int64).cast(pl.Datetime("ms"))
    return series


def _from_text(text: pl.Series, zone: str | None, where: str, strict: bool) -> pl.Series:
    if (times := read_iso(text)) is not None:
        return times
    text = text.to_frame().select(pl.when(~is_missing(pl.first())).then(pl.first())).to_series()
    times, named_a_zone = read_stamps(text, where)
    unreadable = (times.is_null() & text.is_not_null()).arg_true()
    if strict and len(unreadable):
        row = unreadable[0]
        raise InputError(f"{where} has {text[row]!r:.40} in row {row + 1}; write it as 2024-03-31 14:05:00")
    if not named_a_zone.any():
        return times
    local = _in_zone(times.set(named_a_zone, None), zone or "UTC", where)
    return local.zip_with(~named_a_zone, times.dt.replace_time_zone("UTC"))


def _in_zone(naive: pl.Series, zone: str, where: str) -> pl.Series:
    """When the clocks go back an hour comes twice: the second time round is after the times stepped back."""
    if zone == "UTC":
        return naive.dt.replace_time_zone(zone)
    stepped_back_to = naive.set((naive >= naive.shift()).fill_null(True), None).forward_fill()
    again = (naive - stepped_back_to).dt.total_minutes().is_between(0, 60)
    which = again.fill_null(False).replace_strict({True: "latest", False: "earliest"}, return_dtype=pl.String)
    try:
        zoned = naive.dt.replace_time_zone(zone, ambiguous=which, non_existent="null")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{zone!r} is no time zone; give one such as UTC or Europe/London") from error
    if len(skipped := naive.filter(zoned.is_null() & naive.is_not_null())):
        raise InputError(f"{where} has {skipped[0]}, which the clocks skip in {zone}; check the time zone")
    return zoned.dt.convert_time_zone("UTC")
