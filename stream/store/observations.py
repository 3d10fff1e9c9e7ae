"""A store's windows or samples as the rows of an analysis."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis.observations import ObservationTable
from ..analysis.options import Analysis, Variables

if TYPE_CHECKING:
    from .reader import Store
    from .windows import Results


def analysis_input(
    path: Path | None, options: Analysis | None = None, until: float | None = None
) -> Path | ObservationTable | None:
    """A store's rows, in windows that end by `until` (Unix seconds). What is no folder is passed on."""
    if path is None or not path.is_dir():
        return path
    from .reader import Store

    with Store(path) as store:
        return _observations(store, options, until)


def _observations(store: "Store", options: Analysis | None, until: float | None) -> ObservationTable:
    from .export import taxon_columns, wide_table
    from .listing import sheet_columns

    sheet = sheet_columns(store.database)
    by = getattr(options, "by", None) or ("sample" if sheet else "window")
    results: Results
    if by == "sample":
        results = store.samples(end=until)
    else:
        results = store.windows(end=None if until is None else until - store.window + 1)
    unit = _unit(results, options, by)
    frame = wide_table(results, "cells_per_ml" if unit == "cells_per_ml" else "estimate")

    taxa = [name for name, role in zip(taxon_columns(results), results.roles, strict=True) if role == "taxon"]
    # By place, as the table renames a column that shares a name with one of its own.
    added = frame.columns[frame.width - len(results.underway) - (len(sheet) if by == "sample" else 0) :]
    underway = added[len(added) - len(results.underway) :]
    key = ["sample", "start", "source"] if by == "sample" else ["window_start", "source"]
    table = ObservationTable(
        frame[key + taxa + added], str(store.directory.resolve()), tuple(taxa), tuple(underway), by, unit
    )
    if others := [name for name, role in zip(results.taxa, results.roles, strict=True) if role != "taxon"]:
        table.note(f"Left out as beads or debris: {', '.join(others)}.")
    return table


def _unit(results: "Results", options: Analysis | None, by: str) -> str:
    """A composition is always of shares."""
    import numpy as np

    if not isinstance(options, Variables):
        return "shares"
    all_have_water = len(results) and not np.isnan(results.per_ml.estimate).all(axis=1).any()
    return options.unit or ("cells_per_ml" if by == "sample" and all_have_water else "shares")
