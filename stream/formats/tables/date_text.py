"""Dates and times that are written as text, in ISO 8601 or the usual national forms."""

import polars as pl

from ...errors import InputError
from ..months import month_number

# The date is `a`, `b` and `c`, since only the whole column can tell which is the day.
_STAMP = r"""(?xi)^
    (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
    (?<a>\d{1,4}|\pL+) (?:st|nd|rd|th)? (?<mark>[-/.\s]) \s*
    (?<b>\d\d?|\pL+) (?:st|nd|rd|th)? [-/.,\s]+
    (?<c>\d{1,4})
    (?:
        [T_,\s]+ (?<hour>\d\d?) [-:.h] (?<minute>\d\d) (?:[-:.] (?<second>\d\d(?:[.,]\d+)?))?
        \s* (?<half>[ap])? (?:\.?m\.?)?
    )?
    \s* (?<utc>Z|UTC|GMT)?
    \s* (?: (?<sign>[-+]) (?<offset_hours>\d\d?) [-:]? (?<offset_minutes>\d\d)? )?
$"""
_ISO = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f")
_DIGITS_OF_DATE = r"^((?:19|20)\d\d)(\d\d)(\d\d)"


def split_stamps(text: pl.Series) -> pl.DataFrame:
    """The parts of each date and time, as text. All are null in a row that holds no date."""
    text = text.str.replace(_DIGITS_OF_DATE + r"[T_ ]?(\d\d)(\d\d)(\d\d)", "${1}-${2}-${3} ${4}:${5}:${6}")
    text = text.str.replace(_DIGITS_OF_DATE + r"\b", "${1}-${2}-${3}")
    return text.str.extract_groups(_STAMP).struct.unnest()


def read_iso(text: pl.Series) -> pl.Series | None:
    """The quick way, for a column that is all in one form of ISO 8601."""
    if not text.str.contains(r"^\d{4}-").all():
        return None
    for spelling in _ISO:
        if not text.head(1).str.to_datetime(spelling, time_unit="us", strict=False).null_count():
            times = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
            if times.null_count() == text.null_count():
                return times
    return None


def read_stamps(text: pl.Series, where: str) -> tuple[pl.Series, pl.Series]:
    """Naive times, null where the text is none, and which of them named a zone and so are now in UTC."""
    parts = split_stamps(text).with_columns(text=text)
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    offset = pl.duration(minutes=sign * (60 * _whole("offset_hours") + _whole("offset_minutes")))
    found = parts.select(
        time=_date(parts, where) + _time_of_day() - offset,
        is_utc=pl.col("utc").is_not_null() | pl.col("sign").is_not_null(),
    )
    return found["time"].alias(text.name), found["is_utc"]


def _date(parts: pl.DataFrame, where: str) -> pl.Expr:
    words = pl.concat([parts["a"], parts["b"]]).drop_nulls().unique()
    months = {word: str(number) for word in words if (number := month_number(word))}
    a, b, c = (pl.col(name).replace(months).cast(pl.Int32, strict=False) for name in "abc")
    is_year_first = pl.col("a").str.contains(r"^\d{4}$")
    is_doubtful = ~is_year_first & pl.col("a").str.contains(r"^\d") & pl.col("b").str.contains(r"^\d")
    doubtful = parts.filter(is_doubtful).with_columns(a, b)
    is_month_first = pl.col("a").is_in(list(months)) | (is_doubtful & _is_month_first(doubtful, where))
    century = pl.when(c < 70).then(2000).when(c < 100).then(1900).otherwise(0)
    year = pl.when(is_year_first).then(a).otherwise(century + c)
    month = pl.when(is_month_first).then(a).otherwise(b)
    day = pl.when(is_year_first).then(c).when(is_month_first).then(b).otherwise(a)
    return pl.format("{}-{}-{}", year, month, day).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)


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


def _time_of_day() -> pl.Expr:
    is_afternoon = pl.col("half").is_in(["p", "P"])
    of_twelve = _whole("hour") % 12 + 12 * is_afternoon
    hour = pl.when(pl.col("half").is_null()).then(_whole("hour")).otherwise(of_twelve)
    minute = _whole("minute")
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    clock = pl.duration(hours=hour, minutes=minute, microseconds=(second * 1e6).round().cast(pl.Int64))
    return pl.when((hour <= 24) & (minute < 60) & (second < 61)).then(clock)


def _whole(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False).fill_null(0)
