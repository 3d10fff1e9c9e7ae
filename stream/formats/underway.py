"""A ship's underway log: position, temperature, salinity and whatever else, against time."""

import logging
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import InputError
from .tables.reading import read_table, without_fill_values
from .tables.times import row_times, time_columns

log = logging.getLogger(__name__)


def read_underway(path: Path | str, time_zone: str = "UTC") -> tuple[np.ndarray, pl.DataFrame]:
    """Unix seconds in rising order, and the other columns of those rows."""
    frame, notes = without_fill_values(read_table(path))
    for note in notes:
        log.warning("%s: %s", path, note)
    if not (columns := time_columns(frame)):
        raise InputError(
            f"{path}: has no column of dates and times among {', '.join(frame.columns)}; add one"
        )
    seconds = row_times(frame, columns, time_zone, path).dt.epoch("us").to_numpy() / 1e6
    if timeless := int(np.isnan(seconds).sum()):
        log.warning("%s: %d rows have no time, and are left out", path, timeless)
    order = np.argsort(seconds, kind="stable")[: len(seconds) - timeless]
    return seconds[order], frame[order].drop(columns)
