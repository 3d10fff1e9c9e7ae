"""What a store has counted already: its files, its senders' streams and its own recordings."""

import re
import sqlite3
from datetime import datetime
from typing import NamedTuple

import msgspec

from ..ingest.format_1 import OldFile, OldFiles
from ..ingest.origin import Origin
from ..ingest.reading import SOURCE_KEYWORD, SampleFile
from ..model.adaptation import Adaptation
from .connection import RECORDINGS
from .forms import FormTable


class Position(NamedTuple):
    """How far a sender's stream has been counted: a row of the table `streams`."""

    id: str
    source: str
    events: int = 0
    clock: int = 0  # Unix microseconds
    next: int = 0
    done: bool = False
    model: str = ""  # the fingerprint of the one that a sent file was begun with


class Recorded(NamedTuple):
    path: str  # within the store's folder
    events: int
    microseconds: int
    volume_ml: float | None
    lost: int
    closed: bool


class CountedFile(NamedTuple):
    model: str
    origin: Origin


class Ledger:
    """For one thread. It only reads."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.old_files = OldFiles(map(OldFile._make, database.execute("SELECT * FROM format_1_files")))

    def file(self, path: str) -> CountedFile | None:
        row = self._database.execute("SELECT model, origin FROM files WHERE path = ?", (path,)).fetchone()
        return row and CountedFile(row[0], msgspec.json.decode(row[1], type=Origin))

    def has_files_in(self, folder: str) -> bool:
        query = "SELECT 1 FROM files WHERE path > ?1 AND path < ?1 || char(1114111) LIMIT 1"
        return self._database.execute(query, (folder,)).fetchone() is not None

    def held_back(self, path: str) -> list[str]:
        """Why the samples of a file that are in no window are not."""
        rows = self._database.execute(
            "SELECT json_extract(CAST(details AS TEXT), '$.start_problem') FROM forms "
            "JOIN samples USING (id) WHERE path = ? AND NOT excluded",
            (path,),
        )
        return [problem for (problem,) in rows if problem]

    def adaptation(self, key: str) -> Adaptation | None:
        """That of a sample whose first events are counted."""
        form = FormTable(self._database).with_key(key)
        return msgspec.convert(form.adaptation, Adaptation) if form and form.adaptation else None

    def position(self, stream: str) -> Position | None:
        row = self._database.execute("SELECT * FROM streams WHERE id = ?", (stream,)).fetchone()
        return row and Position(*row)

    def has_recorded(self, file: SampleFile) -> bool:
        """Whether a file is one of the store's own recordings, or part of one, whatever it is called now."""
        dataset = file.datasets[0]
        source = getattr(dataset, "keywords", {}).get(SOURCE_KEYWORD)
        if not (source and dataset.acquisition.start):
            return False
        prefix = f"{RECORDINGS}/{recording_prefix(source, dataset.acquisition.start)}"
        query = "SELECT 1 FROM recordings WHERE path > ?1 AND path < ?1 || '~' AND events >= ?2 LIMIT 1"
        return self._database.execute(query, (prefix, dataset.count)).fetchone() is not None


def recording_prefix(source: str, start: datetime) -> str:
    """How the name of a recording begins."""
    return f"{start:%Y%m%dT%H%M%SZ}_{re.sub(r'[^A-Za-z0-9-]+', '-', source)}_"
