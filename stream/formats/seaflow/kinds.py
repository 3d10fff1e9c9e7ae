"""The kinds of file that are particular to SeaFlow."""

import re
from pathlib import Path

from ...errors import InputError
from ...names import find_column
from ..events import EventFile
from ..kind import Format
from .naming import EVT_NAME

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_HEADER_BYTES = 1 << 14


def _open_evt(path: Path, instrument_file: Path | None) -> list[EventFile]:
    from .reader import EvtFile

    return [EvtFile(path, instrument_file)]


def _open_table(path: Path, instrument_file: Path | None) -> list[EventFile]:
    from .table import PopcycleTable

    return [PopcycleTable(path, instrument_file)]


def _is_popcycle_table(path: Path, head: bytes) -> bool:
    """Known by its columns, so that it may be renamed or saved in another format."""
    if path.suffix.lower() in _TEXT_SUFFIXES:
        with path.open("rb") as file:  # spares other text tables a second look at their dialect
            if not re.search(rb"(?i)fsc.?small", file.read(_HEADER_BYTES)):
                return False
    elif not (head.startswith(b"PAR1") or path.suffix.lower() == ".xlsx"):
        return False
    from ..tables.blocks import open_table

    try:
        table = open_table(path)
    except InputError:  # the reader of all other tables says why
        return False
    return bool(find_column(table.numeric, "fsc_small") and find_column(table.columns, "q50", "file_id"))


EVT = Format(
    names=EVT_NAME,
    recognises=lambda path, head: bool(EVT_NAME.fullmatch(path.name)),
    open=_open_evt,
)
POPCYCLE_TABLE = Format(
    names=re.compile(r".*\.(opp|vct)\.parquet"),
    recognises=_is_popcycle_table,
    open=_open_table,
)
FORMATS = (EVT, POPCYCLE_TABLE)
