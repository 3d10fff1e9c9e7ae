"""Reading a whole table as people save it, and writing one that a spreadsheet opens safely."""

import sys
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs
from polars.io.plugins import register_io_source

from ..errors import InputError
from .atomic import atomic
from .cells import FORMULA, is_missing, with_point
from .channels import find_column, plain
from .table_files import ParquetTable, open_table

__all__ = ["find_column", "read_table", "without_fill_values", "write_table"]

FILL_VALUES = (-999, -999.9, -999.99, -9999, -9999.9, -99999)


def read_table(path: Path | str, text: Collection[str] | bool = ()) -> pl.DataFrame:
    """CSV, TSV, Excel or Parquet. A column is numeric if all its cells are, unless `text` names it."""
    table = open_table(Path(path))
    frames = list(table.frames(others=table.columns, strict=True))
    frame = (
        pl.concat(frames, rechunk=True)
        if frames
        else pl.DataFrame(schema=dict.fromkeys(table.columns, pl.String))
    )
    as_text = set(map(plain, (table.columns if text else ()) if isinstance(text, bool) else text))
    if isinstance(table, ParquetTable):
        kept = [name for name in table.columns if plain(name) in as_text]
        return frame.with_columns((cs.categorical() | cs.enum() | cs.by_name(kept)).cast(pl.String))
    cells = frame.select(cs.by_name([name for name in table.columns if plain(name) not in as_text]))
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


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame], path: Path | str | None, inputs: Iterable[Path | str] = ()
) -> None:
    """Write a frame, or one or more in turn, to .csv, .tsv or .parquet, or else to standard output."""
    parts = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
    if path is None:
        sys.stdout.flush()
        write_csv(parts, sys.stdout.buffer)
        return
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"{path}: cannot write a table of this type; end the name in .csv or .parquet")
    with atomic(path, inputs) as draft, draft.open("wb") as file:
        if suffix == ".parquet":
            _write_parquet(parts, file)
        else:
            write_csv(parts, file, "\t" if suffix == ".tsv" else ",")


def write_csv(frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str = ",") -> None:
    """Times are ISO 8601, and text that a spreadsheet would run as a formula gets a leading apostrophe."""
    for index, frame in enumerate(frames):
        if not index:
            names = pl.DataFrame([frame.columns], orient="row")
            file.write(_guarded(names).write_csv(include_header=False, separator=separator).encode())
        zoned = cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
        _guarded(frame).with_columns(zoned).write_csv(file, include_header=False, separator=separator)


def _guarded(frame: pl.DataFrame) -> pl.DataFrame:
    texts = frame.select((cs.string() | cs.categorical() | cs.enum()).cast(pl.String))
    # Replacing copies every string, so it is kept for the columns that need it.
    risky = (text for text in texts if text.str.contains(f"^{FORMULA}").any())
    return frame.with_columns(text.str.replace(f"^({FORMULA})", "'${1}") for text in risky)


def _write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    first = next(frames)
    failures: list[Exception] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from chain([first], frames)
        except Exception as error:  # polars would wrap it in one of its own
            failures.append(error)

    register_io_source(source, schema=first.schema).sink_parquet(file)
    if failures:
        raise failures[0]
