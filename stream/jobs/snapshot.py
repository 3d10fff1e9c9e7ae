"""A copy of a live store's windows, for other machines: SQLite is not safe to read over a network share
while it is being written."""

from pathlib import Path

import msgspec
import polars as pl

from ..analysis.observations import ObservationTable
from ..analysis.options import Analysis
from ..formats.atomic import atomic
from ..store.observations import analysis_input

_KEY = "phytostream"


def write_snapshot(store: Path, options: Analysis, until: int | None, path: Path) -> None:
    samples = analysis_input(store, options, until)
    assert isinstance(samples, ObservationTable)
    about = msgspec.json.encode(
        (samples.name, samples.taxa, samples.underway, samples.by, samples.unit)
    ).decode()
    with atomic(path) as temporary:
        samples.frame.write_parquet(temporary, metadata={_KEY: about})


def read_snapshot(path: Path) -> ObservationTable:
    with path.open("rb") as file:
        name, taxa, underway, *kind = msgspec.json.decode(pl.read_parquet_metadata(file)[_KEY])
        file.seek(0)
        return ObservationTable(pl.read_parquet(file), name, tuple(taxa), tuple(underway), *kind)
