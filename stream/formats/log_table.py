"""A log that is a table: its times, its positions in degrees, and its other readings."""

import numpy as np
import polars as pl

from ..errors import InputError, Unfinished
from .degrees import with_decimal_degrees
from .log_times import DAY, log_times
from .tables.blocks import Table, TextTable
from .tables.cells import is_missing, to_numbers
from .tables.reading import check_size, without_fill_values

FEWEST_NUMBERS = 0.75  # the share of a column's cells that makes it numeric, and its stray words gaps


def read_cells(table: Table, notes: list[str]) -> pl.DataFrame:
    """A table's rows as they are stored, less any into which a logger's restart has run a second line."""
    check_size(table)
    surplus = table.surplus if isinstance(table, TextTable) else ()
    frames = list(table.frames(others=[*table.columns, *surplus]))
    if not frames:
        return pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String))
    cells = pl.concat(frames)
    for name in surplus:
        is_too_long = cells[name].is_not_null()
        if is_too_long.sum() > len(cells) / 2:
            raise InputError(f"{table.path}: its rows have more cells than its header; name every column")
        if is_too_long.any():
            notes.append("Rows with more cells than the header are left out.")
        cells = cells.filter(~is_too_long).drop(name)
    return cells


def read_rows(
    table: Table, cells: pl.DataFrame, rows: slice, zone: str, notes: list[str]
) -> tuple[np.ndarray, pl.DataFrame]:
    """Unix seconds and readings for `rows` of `cells`. The others show how a column is written."""
    if cells.is_empty():
        raise Unfinished(f"{table.path}: has no rows yet; an underway log needs times and readings")
    seconds, time_columns = log_times(cells, table.decimal, zone, table.path)
    # A line that was cut within its date reads as a midnight, of perhaps another day, with nothing after it.
    is_bare = cells.select(pl.sum_horizontal(pl.all().is_not_null()) == 1).to_series().to_numpy()
    has_time = ~np.isnan(seconds) & ~(is_bare & (seconds % DAY == 0))
    is_wanted = np.zeros(len(cells), bool)
    is_wanted[rows] = True
    if timeless := int((is_wanted & ~has_time).sum()):
        notes.append(f"Rows with no readable time are left out: {timeless:,} of {is_wanted.sum():,}.")
    frame, position_notes = with_decimal_degrees(cells.filter(has_time).drop(time_columns))
    frame = frame.with_columns(_typed(column, table.decimal, notes) for column in frame)
    frame, fill_notes = without_fill_values(frame)
    notes += position_notes + fill_notes
    return seconds[is_wanted & has_time], frame.filter(is_wanted[has_time]) if frame.width else frame


def _typed(column: pl.Series, decimal: str | None, notes: list[str]) -> pl.Series:
    """A column as Float64, or else as text."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    if column.dtype != pl.String:
        return column.cast(pl.String)
    numbers = to_numbers(column, decimal)
    words = column.filter(numbers.is_null()).to_frame().filter(~is_missing(pl.first())).to_series()
    if numbers.count() < FEWEST_NUMBERS * (numbers.count() + len(words)):
        return column
    if len(words):
        notes.append(f"In {column.name}, words such as {words[0]!r:.30} are taken for gaps.")
    return numbers
