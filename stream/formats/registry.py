"""Choosing the reader for a file of events."""

import re
from pathlib import Path

from ..errors import InputError
from .events import EventFile, Events
from .fcs.reader import fcs_datasets, open_fcs

FCS_SUFFIXES = (".fcs", ".lmd")
SUFFIXES = (*FCS_SUFFIXES, ".csv", ".tsv", ".txt", ".parquet", ".xlsx")


def is_event_file(path: Path) -> bool:
    """Whether a file in a folder is named like one of events. A FACSCalibur's end in .001 or .B08."""
    name, suffix = path.name.lower(), path.suffix.lower()
    if name.startswith((".", "~$", "readme")) or name.endswith(("_info.txt", "_pulses.csv")):
        return False
    return suffix in SUFFIXES or bool(re.fullmatch(r"\.[\da-h]\d\d", suffix))


def is_fcs(path: Path) -> bool:
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file in it")
    try:
        with path.open("rb") as file:
            return bool(re.match(rb"FCS\d\.\d ", file.read(7))) or path.suffix.lower() in FCS_SUFFIXES
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error


def open_events(path: Path | str, dataset: int = 0, scale: bool = True) -> EventFile:
    """Open an FCS file or an event table. `scale` undoes an FCS file's gains and logarithmic amplifiers."""
    path = Path(path)
    if is_fcs(path):
        return open_fcs(path, dataset, scale)
    if dataset:
        raise InputError(f"{path}: has no data set {dataset}; a table has only data set 0")
    from .tables.events import EventTable

    return EventTable(path)


def open_datasets(path: Path | str) -> list[EventFile]:
    """Every sample in a file: one, unless it holds a data set for each well of a plate."""
    path = Path(path)
    return [*fcs_datasets(path)] if is_fcs(path) else [open_events(path)]


def read_events(path: Path | str, dataset: int = 0, scale: bool = True) -> Events:
    """All the events of an FCS file or an event table."""
    return open_events(path, dataset, scale).read()
