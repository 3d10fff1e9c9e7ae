"""Reading a whole table as people save it."""

from collections.abc import Collection
from pathlib import Path

import polars as pl
import polars.selectors as cs

from ...names import normalise_name
from .blocks import ParquetTable, Table, open_table
from .cells import is_missing, with_point

FILL_VALUES = (-999, -999.9, -999.99, -9999, -9999.9, -99999)


def read_table(path: Path | str, text: Collection[str] | bool = ()) -> pl.DataFrame:
    """CSV, TSV, Excel or Parquet. A column is numeric if all its cells are, unless `text` names it."""
    return whole_table(open_table(Path(path)), text)


def whole_table(table: Table, text: Collection[str] | bool = ()) -> pl.DataFrame:
    """All rows of a table that is open, typed as by `read_table`."""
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
    floats, whole = respelt.cast(pl.Float64, strict=False), respelt.cast(pl.Int64, strict=False)
    typed = []
    for spelt, number, integer in zip(respelt, floats, whole, strict=True):
        if number.null_count() == spelt.null_count():
            typed.append(integer if integer.null_count() == spelt.null_count() < len(spelt) else number)
        elif spelt.name in table.numeric:  # so that only its bad cells fail to convert
            typed.append(spelt.zip_with(number.is_not_null() | spelt.is_null(), frame[spelt.name]))
    return frame.with_columns(typed)


def without_fill_values(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Blank the −999 and the like that ocean data have for a gap, and say where.

    A column with other numbers below −100, such as heights of the sea floor, may mean them.
    """
    blanked, notes = [], []
    for column in frame.select(cs.numeric()).cast(pl.Float64):
        if (far := column < -100).any() and column.filter(far).round(2).is_in(
            list(map(float, FILL_VALUES))
        ).all():
            blanked.append(frame[column.name].clone().scatter(far.arg_true(), None))
            fill = column.filter(far)[0]
            notes.append(
                f"In {column.name}, {fill:g} is taken for a gap ({far.sum():,} of {len(far):,} rows)."
            )
    return frame.with_columns(blanked), notes
