"""Writing a table that a spreadsheet opens safely."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs
from polars.io.plugins import register_io_source

from ...errors import InputError
from ..atomic import atomic
from .cells import FORMULA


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
    try:
        with atomic(path, inputs) as draft, draft.open("wb") as file:
            if suffix == ".parquet":
                _write_parquet(parts, file)
            else:
                write_csv(parts, file, "\t" if suffix == ".tsv" else ",")
    except OSError as error:
        if error.filename:
            raise
        cause = f"cannot be written ({error.strerror or error}); check the disk's free space"
        raise OSError(error.errno, cause, str(path)) from error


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

    try:
        register_io_source(source, schema=first.schema).sink_parquet(file)
    except pl.exceptions.ComputeError as error:  # how polars reports a write that failed
        raise OSError(str(error).rpartition("underlying IO error: ")[2]) from error
    if failures:
        raise failures[0]
