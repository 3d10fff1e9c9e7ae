"""Dates and times as people spell them."""

from collections.abc import Sequence

import polars as pl

from ...errors import InputError
from ...names import find_column, normalise_name
from ..months import month_number
from .cells import is_missing

_STAMP = (
    r"(?xi)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
    r"(?<a>\d{1,4}|\pL+)(?:st|nd|rd|th)?(?<mark>[-/.\s])\s*(?<b>\d\d?|\pL+)(?:st|nd|rd|th)?[-/.,\s]+(?<c>\d{1,4})"
    r"(?:[T_,\s]+(?<hour>\d\d?)[-:.h](?<minute>\d\d)(?:[-:.](?<second>\d\d(?:[.,]\d+)?))?\s*(?<half>[ap])?(?:\.?m\.?)?)?"
    r"\s*(?<utc>Z|UTC|GMT)?\s*(?:(?<sign>[-+])(?<hours>\d\d?):?(?<minutes>\d\d)?)?$"
)
_ISO = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f")
_TIME_OF_DAY = r"^\d\d?:\d\d"
_NAMES = ("datetime", "timestamp", "date", "day", "time", "utc", "gmt", "isodatetime", "unixtime", "epoch")


def time_columns(head: pl.DataFrame) -> Sequence[str]:
    """The column that gives each row's date and time, or the two that give one each, or none."""
    head = head.head(20)
    named = [column for name in _NAMES for column in head.columns if normalise_name(column).startswith(name)]
    dates, clocks = [], []
    for name in dict.fromkeys([*named, *head.columns]):
        column = head[name].drop_nulls()
        if column.dtype.is_numeric():
            if name in named and len(column) and _is_date_number(name, column):
                return [name]
        elif column.dtype == pl.String or column.dtype.is_temporal():
            text = column.cast(pl.String) if column.dtype != pl.Duration else pl.Series([""])
            parts = _separated(text).str.extract_groups(_STAMP).struct.unnest()
            if parts["c"].is_not_null().any():
                midnight = (parts["hour"].fill_null("0") + parts["minute"].fill_null("0")).cast(
                    pl.Int32, strict=False
                ) == 0
                if not midnight.all():
                    return [name]
                dates.append(name)
            elif text.str.contains(_TIME_OF_DAY).any():
                clocks.append(name)
    if dates:
        return [dates[0], *clocks[:1]]
    unreadable = find_column(head.columns, "datetime", "timestamp", "date")  # so that parsing it says why
    return [unreadable] if unreadable else []


def _is_date_number(name: str, column: pl.Series) -> bool:
    """Unix time, or a spreadsheet's days; but in a column named "time", those would be a clock's ticks."""
    return (column > 1e9).all() or (
        "date" in normalise_name(name) and column.is_between(20_000, 80_000).all()
    )


def row_times(frame: pl.DataFrame, columns: Sequence[str], zone: str | None, source: object) -> pl.Series:
    """Each row's time, from its `time_columns`."""
    series = frame[columns[0]]
    if len(columns) == 2:
        day = series.cast(pl.String).str.replace(r"[T ]0?0:00[:0.]*$", "")
        series = day + " " + frame[columns[1]].cast(pl.String)
    return parse_times(series, zone, source)


def parse_times(series: pl.Series, zone: str | None = "UTC", source: object = "") -> pl.Series:
    """Instants in UTC. Times that name no zone are in `zone`; with None they stay naive. Blanks stay null."""
    where = f"{source}: column {series.name}" if source else f"column {series.name}"
    if series.dtype.is_numeric():
        series = _from_numbers(series, where)
    elif not series.dtype.is_temporal():
        series = _from_text(series.cast(pl.String).str.strip_chars(), zone, where)
    if getattr(series.dtype, "time_zone", None):
        return series.dt.convert_time_zone("UTC").dt.cast_time_unit("us")
    if series.dtype not in (pl.Date, pl.Datetime):
        raise InputError(f"{where} has times with no date; add the date")
    series = series.cast(pl.Datetime("us"))
    return _in_zone(series, zone, where) if zone else series


def _in_zone(naive: pl.Series, zone: str, where: str) -> pl.Series:
    """When the clocks go back an hour comes twice: the second time round is after the times stepped back."""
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


def _from_numbers(series: pl.Series, where: str) -> pl.Series:
    values = series.cast(pl.Float64).fill_nan(None)
    for low, high, microseconds in ((1e8, 5e9, 1e6), (1e11, 5e12, 1e3)):  # Unix seconds and milliseconds
        if values.is_between(low, high).all():
            return (values * microseconds).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    if values.is_between(20_000, 80_000).all():  # a spreadsheet's days, of which 25,569 come before 1970
        return (((values - 25_569) * 86_400_000).round().cast(pl.Int64) * 1000).cast(pl.Datetime("us"))
    return _from_text(series.cast(pl.String), None, where)


def _separated(text: pl.Series) -> pl.Series:
    text = text.str.replace(
        r"^((?:19|20)\d\d)(\d\d)(\d\d)[T_ ]?(\d\d)(\d\d)(\d\d)", "${1}-${2}-${3} ${4}:${5}:${6}"
    )
    return text.str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)\b", "${1}-${2}-${3}")


def _from_text(text: pl.Series, zone: str | None, where: str) -> pl.Series:
    if text.str.contains(r"^\d{4}-").all():
        for spelling in _ISO:
            if not text.head(1).str.to_datetime(spelling, time_unit="us", strict=False).null_count():
                parsed = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
                if parsed.null_count() == text.null_count():
                    return parsed
    text = text.to_frame().select(pl.when(~is_missing(pl.first())).then(pl.first())).to_series()
    parts = _separated(text).str.extract_groups(_STAMP).struct.unnest()
    words = pl.concat([parts["a"], parts["b"]]).drop_nulls().unique()
    months = {word: str(number) for word in words if (number := month_number(word))}
    a, b, c = (pl.col(name).replace(months).cast(pl.Int32, strict=False) for name in "abc")
    year_first = pl.col("a").str.contains(r"^\d{4}$")
    numeric = ~year_first & pl.col("a").str.contains(r"^\d") & pl.col("b").str.contains(r"^\d")
    doubtful = parts.with_columns(a, b, text=text).filter(parts.select(numeric).to_series())
    month_first = pl.col("a").is_in(list(months)) | (numeric & _is_month_first(doubtful, where))
    year = pl.when(year_first).then(a).when(c < 70).then(c + 2000).when(c < 100).then(c + 1900).otherwise(c)
    month = pl.when(month_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    hour, minute, hours, minutes = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "hours", "minutes")
    )
    hour = (
        pl.when(pl.col("half").is_null())
        .then(hour)
        .otherwise(hour % 12 + 12 * pl.col("half").is_in(["p", "P"]))
    )
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    date = pl.format("{}-{}-{}", year, month, day).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    clock = pl.duration(hours=hour, minutes=minute, microseconds=(second * 1e6).round().cast(pl.Int64))
    offset = pl.duration(
        minutes=(60 * hours + minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    )
    parts = parts.select(
        time=pl.when((hour <= 24) & (minute < 60) & (second < 61)).then(date + clock - offset),
        zoned=pl.col("utc").is_not_null() | pl.col("sign").is_not_null(),
    )
    if len(bad := (parts["time"].is_null() & text.is_not_null()).arg_true()):
        raise InputError(
            f"{where} has {text[bad[0]]!r:.40} in row {bad[0] + 1}; write it as 2024-03-31 14:05:00"
        )
    times = parts["time"].alias(text.name)
    if not parts["zoned"].any():
        return times
    local = _in_zone(times.set(parts["zoned"], None), zone or "UTC", where)
    return local.zip_with(~parts["zoned"], times.dt.replace_time_zone("UTC"))


def _is_month_first(dates: pl.DataFrame, where: str) -> bool:
    """The order in dates such as 03/04/2024, from any in the column that can be read only one way."""
    if (dates["a"] > 12).any() or (dates["mark"] == ".").all():
        return False
    if (dates["b"] > 12).any() or (dates["a"] == dates["b"]).all():
        return True
    example = dates.filter(pl.col("a") != pl.col("b"))["text"][0]
    raise InputError(
        f"{where} has {example!r}, which could be day first or month first; write it as 2024-03-31"
    )
