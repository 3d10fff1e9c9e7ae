"""Lists of chromatographic peaks: one row a peak, or GCalignR's layout with the samples side by side."""

import csv
import re
from pathlib import Path

import polars as pl

from ..errors import InputError
from ..formats.tables.cells import is_missing
from ..formats.tables.reading import read_table
from ..names import find_column, listed

SAMPLE = ("sample", "sample name", "sample id", "chromatogram", "file", "file name", "name", "id", "run")
TIME = ("time", "rt", "retention time", "ret time", "r time", "time min", "rt min", "retention time min")
AREA = ("area", "peak area", "height", "intensity", "abundance")
MAX_LINE = 1 << 20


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
    """A line of the samples' names, a line of the columns that each has, and then those columns."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        first, second = file.readline(MAX_LINE), file.readline(MAX_LINE)
        separator = max("\t;,", key=second.count)
        fields = [name for name in dict.fromkeys(c.strip('" \n') for c in second.split(separator)) if name]
        if not (find_column(fields, *TIME) and find_column(fields, *AREA)) or find_column(fields, *SAMPLE):
            return None
        text = file.read()
    if separator != "," and "." not in text:
        text = text.replace(",", ".")
    names, *lines = (
        [c.strip() for c in line] for line in csv.reader([first, *text.split("\n")], delimiter=separator)
    )
    names, width = [name for name in names if name], len(fields)
    if len(set(names)) < len(names) or any(any(line[len(names) * width :]) for line in lines):
        raise InputError(
            f"{path}: the first line needs a name of its own for every {width} columns; correct it"
        )
    rows = [
        [name, *(line[number * width : (number + 1) * width] + [""] * width)[:width]]
        for number, name in enumerate(names)
        for line in lines
    ]
    frame, cells = (
        pl.DataFrame(rows, dict.fromkeys(["sample", *fields], pl.String), orient="row"),
        pl.exclude("sample"),
    )
    frame = frame.with_columns(pl.when(~is_missing(cells)).then(cells).name.keep())
    return frame.filter(pl.any_horizontal(cells != "0"))  # shorter lists are padded with NA or zeros
