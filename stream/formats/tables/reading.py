"""Reading a whole table as people save it."""

from collections.abc import Collection
from pathlib import Path

import polars as pl
import polars.selectors as cs

from ...errors import InputError
from ...names import normalise_name
from .blocks import ParquetTable, Table, open_table
from .cells import is_missing, with_point

FILL_VALUES = (-999.0, -999.9, -999.99, -999.999, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0)
MAX_CELLS = 200_000_000  # of a Parquet file that is read whole; a few kilobytes can hold billions


def read_table(path: Path | str, text: Collection[str] | bool = ()) -> pl.DataFrame:
    """CSV, TSV, Excel or Parquet. A column is numeric if all its cells are, unless `text` names it."""
    return whole_table(open_table(Path(path)), text)


def whole_table(table: Table, text: Collection[str] | bool = ()) -> pl.DataFrame:
    """All rows of a table that is open, typed as by `read_table`."""
    check_size(table)
    frames = list(table.frames(others=table.columns, strict=True))
    frame = (
        pl.concat(frames, rechunk=True)
        if frames
        else pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String))
    )
    as_text = set(map(normalise_name, (table.columns if text else ()) if isinstance(text, bool) else text))
    if isinstance(table, ParquetTable):
        kept = [name for name in table.columns if normalise_name(name) in as_text]
        return frame.with_columns((cs.categorical() | cs.enum() | cs.by_name(kept)).cast(pl.String))
    cells = frame.select(cs.by_name([name for name in table.columns if normalise_name(name) not in as_text]))
    respelt = cells.select(
        pl.when(~is_missing(pl.all())).then(with_point(pl.all(), table.decimal)).name.keep()
    )
    floats = respelt.cast(pl.Float64, strict=False)
    whole = respelt.cast(pl.Int64, strict=False)
    typed = []
    for spelt, number, integer in zip(respelt, floats, whole, strict=True):
        if number.null_count() == spelt.null_count():
            typed.append(integer if integer.null_count() == spelt.null_count() < len(spelt) else number)
        elif spelt.name in table.numeric:  # so that only its bad cells fail to convert
            typed.append(spelt.zip_with(number.is_not_null() | spelt.is_null(), frame[spelt.name]))
    return frame.with_columns(typed)


def check_size(table: Table) -> None:
    """Refuse a table that would fill the memory if it were read whole."""
    if isinstance(table, ParquetTable) and table.count * len(table.columns) > MAX_CELLS:
        raise InputError(f"{table.path}: has over {MAX_CELLS:,} cells; split it, or leave out some columns")


def without_fill_values(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Blank the −999 and the like that ocean data have for a gap, and say where.

    One with other numbers within a factor of two of it, as among heights of the sea floor, may be meant.
    """
    blanked = []
    notes = []
    for column in frame.select(cs.numeric()).cast(pl.Float64):
        if not (column <= max(FILL_VALUES)).any():
            continue
        rounded = column.round(3)
        is_fill = rounded.is_in(FILL_VALUES)
        others = column.filter(~is_fill)
        found = rounded.filter(is_fill).unique(maintain_order=True)
        gaps = [fill for fill in found if not others.is_between(2 * fill, fill / 2).any()]
        if gaps:
            rows = rounded.is_in(gaps).arg_true()
            blanked.append(frame[column.name].clone().scatter(rows, None))
            notes.append(
                f"In {column.name}, {gaps[0]:g} is taken for a gap ({len(rows):,} of {len(column):,} rows)."
            )
    return frame.with_columns(blanked), notes
