"""Lists of chromatographic peaks: one row a peak, or GCalignR's layout with the samples side by side."""

import re
from pathlib import Path

import polars as pl

from ..errors import InputError
from ..formats.tables import find_column, read_table
from .samples import listed

SAMPLE = ("sample", "sample name", "sample id", "chromatogram", "file", "file name", "name", "id", "run")
TIME = ("time", "rt", "retention time", "ret time", "r time", "time min", "rt min", "retention time min")
AREA = ("area", "peak area", "height", "intensity", "abundance")


def read_peak_lists(path: Path) -> pl.DataFrame:
    """The columns `sample`, `time` and `area`."""
    if (frame := _side_by_side(path)) is None:
        frame = read_table(path, text=SAMPLE)
    without_units = {re.sub(r"[(\[].*", "", name): name for name in reversed(frame.columns)}
    columns = {role[0]: find_column(without_units, *role) for role in (SAMPLE, TIME, AREA)}
    if missing := [role for role, name in columns.items() if name is None]:
        raise InputError(
            f"{path}: found no column for the {listed(missing)} among {listed(frame.columns)}; "
            "give a row for each peak, with the columns sample, time and area"
        )
    return frame.select(**{role: frame[without_units[str(name)]] for role, name in columns.items()})


def _side_by_side(path: Path) -> pl.DataFrame | None:
    """Tab-separated: the samples' names, the names of the columns that each has, then those columns."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        names, fields = (
            [c.strip('" ') for c in file.readline(1 << 20).strip().split("\t")] for _ in range(2)
        )
        fields = list(dict.fromkeys(fields))
        if not (find_column(fields, *TIME) and find_column(fields, *AREA)) or find_column(fields, *SAMPLE):
            return None
        lines = [[cell.strip() for cell in line.split("\t")] for line in file]
    names, width = [name for name in names if name], len(fields)
    if len(set(names)) < len(names) or any(any(line[len(names) * width :]) for line in lines):
        raise InputError(
            f"{path}: the first line needs a different name for every {width} columns; correct it"
        )
    peaks = [
        [name, *(None if cell in ("", "NA") else cell for cell in cells)]
        for number, name in enumerate(names)
        for cells in ((line[number * width : (number + 1) * width] + [""] * width)[:width] for line in lines)
        if not set(cells) <= {"", "NA", "0"}
    ]
    return pl.DataFrame(peaks, dict.fromkeys(["sample", *fields], pl.String), orient="row")
