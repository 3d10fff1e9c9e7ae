"""The .sfl logs that a SeaFlow writes beside its files. Each gains a row when a file is finished."""

import logging
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from ...errors import InputError
from ...names import find_column
from .caching import FileCache
from .log_rows import COLUMNS, agreed_row, log_row
from .naming import EVT_NAME, file_id_of, file_key
from .records import LogRow

log = logging.getLogger(__name__)

MAX_LOG_BYTES = 32 << 20  # a year of files takes 28 MB
CACHED_LOGS = 400  # there is one for each day
_SFL_NAMES = {"ocean_tmp": "OCEAN TEMP"}  # the one that differs in more than case and spacing


class FolderLog:
    """All the logs of one folder, as they are now."""

    def __init__(self, folder: Path) -> None:
        try:
            names = os.listdir(folder)  # noqa: PTH208
        except OSError as error:
            raise InputError(f"{folder}: cannot be read ({error.strerror}); check the folder") from error
        logs = [name for name in names if name.lower().endswith(".sfl") and not name.startswith(".")]
        self._logs = [_parsed_logs.get(folder / name) for name in sorted(logs)]

    def row(self, key: str) -> LogRow | None:
        """The row of the file with this `file_key`."""
        rows = [row for rows_by_file in self._logs for row in rows_by_file.get(key, ())]
        return agreed_row(rows) if rows else None

    @property
    def exists(self) -> bool:
        return bool(self._logs)

    def has_reached(self, key: str) -> bool:
        """Whether this file or a later one has been logged. The keys of dated files sort by time."""
        return self.row(key) is not None or any(other > key for rows in self._logs for other in rows)


def _read_or_warn(path: Path) -> Mapping[str, list[LogRow]]:
    try:
        return read_sfl(path)
    except InputError as error:  # the events can be counted without it
        log.warning("%s", error)
        return {}


_parsed_logs = FileCache(_read_or_warn, CACHED_LOGS)


def read_sfl(path: Path) -> Mapping[str, list[LogRow]]:
    """The rows of a log, by `file_key`."""
    from ..tables.blocks import TextTable
    from ..tables.reading import without_fill_values
    from ..tables.times import parse_times

    content = _finished_rows(path)
    if not content.strip():
        return {}
    table = TextTable(path, content)
    file_column = find_column(table.columns, "FILE")
    if file_column is None:
        raise InputError(f"{path}: has no column FILE; restore the log that the SeaFlow wrote")
    date_column = find_column(table.columns, "DATE")
    found = {name: find_column(table.columns, name, _SFL_NAMES.get(name, name)) for name in COLUMNS}
    columns = {name: column for name, column in found.items() if column}
    texts = [file_column, date_column] if date_column else [file_column]

    rows = defaultdict(list)
    for block in table.frames(list(columns.values()), texts):
        frame, _ = without_fill_values(block.drop_nulls(file_column))
        starts = parse_times(frame[date_column], "UTC", path) if date_column else [None] * len(frame)
        for cells, start in zip(frame.iter_rows(named=True), starts, strict=True):
            file = path.parent / cells[file_column].replace("\\", "/")
            if EVT_NAME.fullmatch(file.name):
                numbers = {name: cells[column] for name, column in columns.items()}
                rows[file_key(file_id_of(file))].append(log_row(start, numbers))
    return dict(rows)


def _finished_rows(path: Path) -> bytes:
    """A log without a last row that is still being written. A finished row may lack its line ending."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_LOG_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the file") from error
    if len(content) > MAX_LOG_BYTES:
        raise InputError(f"{path}: is over {MAX_LOG_BYTES >> 20} MB; split it into a log for each day")
    header = content.partition(b"\n")[0]
    last_row = content.rpartition(b"\n")[2]
    return content.removesuffix(last_row) if last_row.count(b"\t") < header.count(b"\t") else content
