"""Batches kept on the sender's disk while the pipeline is away."""

import os
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from xxhash import xxh64_hexdigest

from ..errors import InputError
from .link import Outgoing
from .wire import Header, encode

FORMAT_VERSION = 1
_SCHEMA = f"""
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS batches (
        number INTEGER PRIMARY KEY AUTOINCREMENT, stream TEXT, seq INTEGER,
        header BLOB, events BLOB, times BLOB, UNIQUE (stream, seq)
    );
    PRAGMA user_version = {FORMAT_VERSION};
"""


def default_folder(endpoint: str, source: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.local/state"
    name = xxh64_hexdigest(f"{endpoint} {source}".encode())
    return Path(state).expanduser() / "phytostream" / "spool" / name


class Spool:
    """A queue in the first file of `folder` that no other sender holds, with what is left in it."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for slot in count(1):
            with suppress(Timeout):
                self._lock = FileLock(folder / f"{slot}.lock", timeout=0, thread_local=False)
                self._lock.acquire()
                break
        self.path = folder / f"{slot}.sqlite"
        self._database = sqlite3.connect(self.path, check_same_thread=False)
        if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            raise InputError(f"{self.path}: a newer phytostream wrote this spool; upgrade phytostream")
        self._database.executescript(_SCHEMA)
        self._taken = 0

    def __bool__(self) -> bool:
        return self._database.execute("SELECT 1 FROM batches LIMIT 1").fetchone() is not None

    def put(self, batches: Iterable[Outgoing], *, taken: bool = False) -> None:
        """On the disk on return. `taken` batches are in flight already, and kept only in case of a crash."""
        rows = ((h.stream, h.seq, encode(h), values, times) for h, values, times in batches)
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO batches VALUES (NULL, ?, ?, ?, ?, ?)", rows)
        if taken:
            self._taken = self._database.execute("SELECT max(number) FROM batches").fetchone()[0] or 0

    def take(self) -> Outgoing | None:
        """The next batch to send. It stays on the disk until it is acknowledged."""
        query = "SELECT number, header, events, times FROM batches WHERE number > ? ORDER BY number LIMIT 1"
        row = self._database.execute(query, (self._taken,)).fetchone()
        if row is None:
            return None
        self._taken, header, values, times = row
        return Outgoing(msgspec.json.decode(header, type=Header), values, times)

    def forget(self, stored: Mapping[str, int]) -> None:
        with self._database:
            self._database.executemany("DELETE FROM batches WHERE stream = ? AND seq < ?", stored.items())

    def close(self) -> None:
        empty = not self
        self._database.close()
        if empty:
            self.path.unlink()
        self._lock.release()
