"""Positions as logs write them, turned into signed decimal degrees."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..names import normalise_name
from .positions import LATITUDE, LONGITUDE, Axis, name_words
from .tables.cells import is_missing

_NUMBER = r"\d+(?:[.,]\d+)?"
_MARK = r"(?:[^-−\d.,\pL]|deg|min|[dmº])"  # such as °, ' or a blank
_HEMISPHERE = r"north|south|east|west|[NSEW]"
_ANGLE = rf"""(?xi)^
    (?<before>{_HEMISPHERE})? \s* (?<sign>[-+−])? \s* (?<degrees>{_NUMBER}(?:e[-+]\d+)?)
    (?: (?:{_MARK}|-)+ (?<minutes>{_NUMBER}) (?: (?:{_MARK}|-)+ (?<seconds>{_NUMBER}) )? )?
    {_MARK}* (?<after>{_HEMISPHERE})?
$"""
_NMEA_DIGITS = 4  # before the point, in ddmm.mmm


@dataclass(frozen=True)
class Angle:
    """A column of latitudes or longitudes."""

    axis: Axis
    text: pl.Series
    parts: pl.DataFrame  # degrees, minutes, seconds, digits, is_signed and hemisphere


def with_decimal_degrees(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The table with its positions in degrees north and east, and notes on what was no position.

    Columns that hold only the minutes or the hemisphere are taken into the position.
    """
    pairs = defaultdict(list)
    for axis in (LATITUDE, LONGITUDE):
        for name in sorted(axis.columns(frame.columns), key=frame.columns.index):
            if name in frame.columns:
                frame, text = _with_its_parts(frame, name, axis)
                pairs[axis.qualifier(name)].append(Angle(axis, text, _split(text)))
    notes = []
    for angles in pairs.values():
        # A lone column of plain numbers, such as "long_counts", may be no position at all.
        is_position = len(angles) > 1 or angles[0].parts["hemisphere"].is_not_null().any()
        # Either axis decides for both, since 530.5 can only be 5° 30.5', but 30.5 may be 0° 30.5'.
        is_packed = is_position and any(map(_is_packed, angles))
        columns = np.array([_degrees(angle, is_packed) for angle in angles])
        if len(angles) > 1:
            columns[:, (columns == 0).all(axis=0)] = np.nan  # what a receiver gives with no fix
        for angle, degrees in zip(angles, columns, strict=True):
            name = angle.text.name
            wrong = angle.text.filter(np.isnan(degrees)).drop_nulls()
            if not is_position and 2 * len(wrong) > angle.text.count():
                continue
            frame = frame.with_columns(pl.Series(name, degrees, nan_to_null=True))
            if len(wrong):
                notes.append(f"In {name}, values such as {wrong[0]!r:.30} are no position, and are left out.")
    return frame, notes


def _with_its_parts(frame: pl.DataFrame, name: str, axis: Axis) -> tuple[pl.DataFrame, pl.Series]:
    """A position as one text, and the table without its columns of minutes and hemisphere."""
    text = _text(frame[name])
    place = frame.columns.index(name) + 1
    minutes = [other for other in axis.columns(frame.columns[place : place + 1]) if "min" in other.lower()]
    if minutes and not text.str.contains(r"[.,]\d*[1-9]").any():
        text = text.str.strip_suffix(".0") + " " + _text(frame[minutes[0]])
        frame = frame.drop(minutes)
    # The hemisphere is in the next column, or in one that is named for it.
    own_names = re.compile(f"{axis.positive}{axis.negative}|hemi.*|.*hemisphere", re.IGNORECASE)
    named = [other for other in frame.columns if own_names.fullmatch(normalise_name(other))]
    for other in (*frame.columns[place : place + 1], *named):
        letters = _text(frame[other]).str.extract(f"(?i)^({_HEMISPHERE})$").str.head(1).str.to_uppercase()
        if letters.is_in([axis.positive, axis.negative]).sum() > frame[other].count() / 2:
            text = text + " " + letters
            frame = frame.drop(other)
            break
    words = name_words(name)
    says_negative = axis.negative.lower() in words and axis.positive.lower() not in words
    if says_negative and not text.str.contains("(?i)[-−NSEW]").any():  # as in "Lon (deg W)"
        text = text + " " + axis.negative
    return frame, text


def _text(column: pl.Series) -> pl.Series:
    text = pl.first().cast(pl.String)
    return column.to_frame().select(pl.when(~is_missing(text)).then(text)).to_series()


def _split(text: pl.Series) -> pl.DataFrame:
    parts = text.str.extract_groups(_ANGLE).struct.unnest()
    numbers = pl.col("degrees", "minutes", "seconds").str.replace(",", ".", literal=True)
    return parts.select(
        numbers.cast(pl.Float64, strict=False),
        digits=pl.col("degrees").str.extract(r"^(\d+)").str.len_bytes(),
        is_signed=pl.col("sign").is_in(["-", "−"]).fill_null(False),
        hemisphere=pl.coalesce("before", "after").str.head(1).str.to_uppercase(),
    )


def _is_packed(angle: Angle) -> bool:
    """Whether degrees and minutes are written as one number, as 4807.038 is for 48° 07.038'."""
    parts = angle.parts.filter(pl.col("minutes").is_null() & (pl.col("degrees") > 0))
    is_beyond = parts["hemisphere"].is_not_null() & (parts["degrees"] > angle.axis.highest)
    is_long = (parts["digits"] >= _NMEA_DIGITS) | is_beyond
    packed = (is_long & (parts["degrees"] % 100 < 60)).sum()
    plain = (~is_long & (parts["degrees"] <= angle.axis.highest)).sum()
    return packed > plain or "ddmm" in angle.text.name.lower()


def _degrees(angle: Angle, is_packed: bool) -> np.ndarray:
    """Signed decimal degrees, with NaN for what is no position."""
    axis = angle.axis
    degrees = pl.col("degrees")
    minutes = pl.col("minutes")
    if is_packed:
        degrees = pl.when(minutes.is_null()).then(degrees // 100).otherwise(degrees)
        minutes = minutes.fill_null(pl.col("degrees") % 100)
    minutes = minutes.fill_null(0)
    seconds = pl.col("seconds").fill_null(0)
    hemisphere = pl.col("hemisphere").fill_null(axis.positive)
    sign = pl.when(pl.col("is_signed") | (hemisphere == axis.negative)).then(-1).otherwise(1)
    is_sound = (minutes < 60) & (seconds < 60) & hemisphere.is_in([axis.positive, axis.negative])
    signed = sign * (degrees + (minutes / 60 + seconds / 3600).round(8))
    return axis.in_range(angle.parts.select(pl.when(is_sound).then(signed)).to_series().to_numpy())
