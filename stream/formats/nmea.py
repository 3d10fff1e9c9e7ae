"""NMEA 0183, the sentences that a ship's GPS, echo sounder and thermometer send to its logger."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pynmea2

from .log_times import DAY
from .tables.times import parse_times

_POSITION = {"latitude": "latitude", "longitude": "longitude"}
# For each kind of sentence, its columns, and the library's name for the field behind each.
FIELDS: dict[str, dict[str, str]] = {
    "RMC": {**_POSITION, "speed_knots": "spd_over_grnd", "course_deg": "true_course"},
    "GGA": _POSITION,
    "GLL": _POSITION,
    "GNS": _POSITION,
    "ZDA": {},
    "VTG": {"speed_knots": "spd_over_grnd_kts", "course_deg": "true_track"},
    "HDT": {"heading_deg": "heading"},
    "MTW": {"water_temperature": "temperature"},
    "DBT": {"sounding_m": "depth_meters"},
    "DPT": {"sounding_m": "depth"},
}
COLUMNS = tuple(dict.fromkeys(column for fields in FIELDS.values() for column in fields))

_ANY_SENTENCE = re.compile(rb"[$!][A-Z]{4,6},")
_SENTENCE = rf"^(?<before>.*?)(?<sentence>\$[A-OQ-Z][A-Z](?<kind>{'|'.join(FIELDS)}),[^$*]*(?:\*\w\w)?)"
_TIME_OF_DAY = r"^\$..(?:RMC|GGA|GNS|ZDA|GLL(?:,[^,]*){4}),(\d{6}(?:\.\d+)?)"
_DAY_OF_MONTH = r"^\$..(?:RMC(?:,[^,]*){8}|ZDA,[^,]*),(\d\d)"
_LOGGER_STAMP = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T,\s]+\d\d?:\d\d:\d\d"


class Line(NamedTuple):
    step: int  # lines of one step of time that follow each other share this
    kind: str
    time_of_day: float  # seconds: its own, or else that of the latest sentence with one
    sentence: str
    before: str  # what the logger wrote in front of it


def is_nmea(head: bytes) -> bool:
    """Whether most of a file's first lines hold a sentence."""
    lines = [line for line in head.splitlines()[:200] if line.strip()]
    return 2 * sum(bool(_ANY_SENTENCE.search(line)) for line in lines) > len(lines)


def read_nmea(
    text: str, step: float, latest: float | None, source: object
) -> tuple[np.ndarray, pl.DataFrame]:
    """Unix seconds, and a row of readings for each, from a block of a log.

    Of each kind of sentence, only the first and the last sound one in every `step` seconds are parsed.
    `latest` is the last time in the block before, from which the date carries on.
    """
    has_checksums = 2 * text.count("*") > text.count("$")
    rows = []
    for line, sentence in _ends_of_steps(_lines(text, step), has_checksums):
        is_timed = hasattr(sentence, "timestamp")
        stamp = re.search(_LOGGER_STAMP, line.before)
        row = (line.step, line.time_of_day, is_timed, _midnight(sentence), stamp and stamp[0])
        rows.append((*row, *_readings(sentence)))
    schema = {"step": int, "time_of_day": float, "is_timed": bool, "midnight": float, "stamp": str}
    frame = pl.DataFrame(rows, schema | dict.fromkeys(COLUMNS, float), orient="row")
    # A step's time is only to be trusted if a sound sentence gave it.
    frame = frame.filter(pl.col("is_timed").any().over("step")).sort(
        "step", "time_of_day", maintain_order=True
    )
    readings = frame.select(name for name in COLUMNS if frame[name].is_not_null().any())
    return _times(frame, latest, source), readings


def _lines(text: str, step: float) -> pl.DataFrame:
    """The sentences of known kinds with the fields of `Line`, from a glance that checks nothing."""
    lines = pl.Series(text.splitlines(), dtype=pl.String).str.extract_groups(_SENTENCE).struct.unnest()
    hhmmss = lines["sentence"].str.extract(_TIME_OF_DAY).cast(pl.Float64, strict=False).forward_fill()
    time_of_day = hhmmss // 10_000 * 3600 + hhmmss // 100 % 100 * 60 + hhmmss % 100
    day = lines["sentence"].str.extract(_DAY_OF_MONTH).forward_fill()
    steps = (time_of_day // step).rle_id() + day.rle_id()
    return lines.with_columns(step=steps, time_of_day=time_of_day).drop_nulls().select(Line._fields)


def _ends_of_steps(lines: pl.DataFrame, has_checksums: bool) -> Iterator[tuple[Line, Any]]:
    """The first and the last sound sentence of each kind in each step."""

    def first_sound(rows: Iterable[int]) -> Iterator[tuple[Line, Any]]:
        for row in rows:
            line = Line(*lines.row(row))
            if (sentence := _parse(line.sentence, has_checksums)) is not None:
                yield line, sentence
                return

    groups = lines.with_row_index().group_by("step", "kind", maintain_order=True).agg("index")
    for rows in groups["index"].to_list():
        yield from first_sound(rows)
        yield from first_sound(reversed(rows[1:]))


def _parse(text: str, has_checksums: bool) -> Any:
    """The sentence, or None if it is damaged or its receiver had no fix."""
    try:
        sentence = pynmea2.parse(text, check=has_checksums)
        has_fix = "latitude" not in FIELDS[sentence.sentence_type] or _has_fix(sentence)
        _midnight(sentence)  # which fails where there is no such date
    except (ValueError, TypeError, OverflowError):
        return None
    is_time_sound = isinstance(getattr(sentence, "timestamp", time()), time)
    return sentence if has_fix and is_time_sound else None


def _has_fix(sentence: Any) -> bool:
    if getattr(sentence, "status", "") == "V" or getattr(sentence, "gps_qual", None) == 0:
        return False
    # The library gives 0° for a position that is blank, or that has lost its hemisphere.
    if not (sentence.lat and sentence.lon and re.fullmatch("[NS][EW]", sentence.lat_dir + sentence.lon_dir)):
        return False
    return bool(abs(sentence.latitude) <= 90 and abs(sentence.longitude) <= 180)


def _readings(sentence: Any) -> list[float | None]:
    fields = FIELDS[sentence.sentence_type]
    values = [getattr(sentence, fields[name]) if name in fields else None for name in COLUMNS]
    # The library leaves a field that is no number as text.
    return [None if value is None or isinstance(value, str) else float(value) for value in values]


def _midnight(sentence: Any) -> float | None:
    """The start of the sentence's day in Unix seconds, if it has a date."""
    date = getattr(sentence, "datestamp", None)
    if date is None or isinstance(date, str):
        return None
    return datetime(date.year, date.month, date.day, tzinfo=UTC).timestamp()


def _times(frame: pl.DataFrame, latest: float | None, source: object) -> np.ndarray:
    """Each row's time, or NaN. A row with no date takes it from the rows around, across any midnight."""
    time_of_day = frame["time_of_day"].to_numpy()
    midnight = frame["midnight"].to_numpy()
    if np.isnan(midnight).all() and frame["stamp"].is_not_null().any():
        # The logger's clock may be local or wrong, so it gives only the day that lies nearest.
        logged = parse_times(frame["stamp"], "UTC", source, strict=False).dt.epoch("s").to_numpy()
        midnight = np.round((logged - time_of_day) / DAY) * DAY
    if latest is not None:
        time_of_day = np.append(latest % DAY, time_of_day)
        midnight = np.append(latest // DAY * DAY, midnight)
    dated = np.flatnonzero(~np.isnan(midnight))
    if not len(dated):
        return np.full(len(frame), np.nan)
    running = np.unwrap(time_of_day, period=DAY)
    following = np.searchsorted(dated, np.arange(len(running)))
    after = dated[following.clip(max=len(dated) - 1)]
    before = dated[(following - 1).clip(min=0)]
    nearer = np.where(np.abs(running - running[before]) < np.abs(running - running[after]), before, after)
    times = midnight[nearer] + time_of_day[nearer] + (running - running[nearer])
    return times[len(times) - len(frame) :].round(3)
