"""Batches kept on the sender's disk while the pipeline is away."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock, Timeout
from xxhash import xxh64_hexdigest

from ..errors import InputError
from .link import Outgoing
from .wire import Header, encode

FORMAT_VERSION = 1
_SCHEMA = f"""
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    CREATE TABLE IF NOT EXISTS batches (
        number INTEGER PRIMARY KEY AUTOINCREMENT, stream TEXT, seq INTEGER,
        header BLOB, events BLOB, times BLOB, UNIQUE (stream, seq)
    );
    PRAGMA user_version = {FORMAT_VERSION};
"""


_INSERT = "INSERT OR IGNORE INTO batches VALUES (NULL, ?, ?, ?, ?, ?)"


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot spool ({error}); free some space") from error


def _lock_of(path: Path) -> BaseFileLock:
    return FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)


def _open(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, check_same_thread=False)
    if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
        raise InputError(f"{path}: a newer phytostream wrote this spool; upgrade phytostream")
    database.executescript(_SCHEMA)
    return database


def default_folder(endpoint: str, source: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.local/state"
    name = xxh64_hexdigest(f"{endpoint} {source}".encode())
    return Path(state).expanduser() / "phytostream" / "spool" / name


class Spool:
    """A queue in the first file of `folder` that no other sender holds, with what earlier senders left."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for slot in count(1):
            self.path = folder / f"{slot}.sqlite"
            with suppress(Timeout):
                self._lock = _lock_of(self.path)
                self._lock.acquire()
                break
        self._taken = 0
        with explained(self.path):
            self._database = _open(self.path)
            self._adopt()

    def _adopt(self) -> None:
        """Take over what senders that have ended left in the folder's other files."""
        for other in sorted(set(self.path.parent.glob("*.sqlite")) - {self.path}):
            with suppress(Timeout), _lock_of(other):
                with closing(_open(other)) as left, self._database:
                    rows = left.execute(
                        "SELECT stream, seq, header, events, times FROM batches ORDER BY number"
                    )
                    self._database.executemany(_INSERT, rows)
                other.unlink()

    def __bool__(self) -> bool:
        return self._database.execute("SELECT 1 FROM batches LIMIT 1").fetchone() is not None

    def put(self, batches: Iterable[Outgoing], *, taken: bool = False) -> None:
        """On the disk on return. `taken` batches are in flight already, and kept only in case of a crash."""
        rows = ((h.stream, h.seq, encode(h), values, times) for h, values, times in batches)
        with self._database:
            self._database.executemany(_INSERT, rows)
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
