"""Opening a store's database, and its format version."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from ..errors import InputError

FORMAT_VERSION = 1
DATABASE = "store.sqlite"
RECORDINGS = "recordings"


def is_store(path: Path) -> bool:
    return (path / DATABASE).is_file()


def connect(directory: Path, *, write: bool = False, create: bool = False) -> sqlite3.Connection:
    """A connection in autocommit mode, to a store whose format this version knows."""
    path = (directory / DATABASE).absolute()
    missing = InputError(f"{directory}: no store here; give the folder that `run --store` wrote")
    if not (create or is_store(directory)):
        raise missing
    mode = "rwc" if create else "rw" if write else "ro"
    if not (write or os.access(directory, os.W_OK) or Path(f"{path}-wal").exists()):
        mode += "&immutable=1"  # an archived store: SQLite cannot put its index beside it
    with explained(directory):
        database = sqlite3.connect(
            f"{path.as_uri()}?mode={mode}",
            uri=True,
            isolation_level=None,
            timeout=60,
            check_same_thread=False,
        )
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(
                f"{directory}: the store has format {version}, and this phytostream reads up to "
                f"{FORMAT_VERSION}; upgrade phytostream"
            )
        if version == 0 and not create:
            raise missing
        if write:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
        if version == 0:
            schema = Path(__file__).with_name("schema.sql").read_text()
            database.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION};")
            # Left open: the creator adds the settings, so that no reader sees a store without them.
    return database


@contextmanager
def explained(directory: Path) -> Iterator[None]:
    """Turn a full disk or a damaged file into a message that names the store."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{directory}: the store cannot be used ({error}); check the disk's free space and the file"
        ) from error


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    if not database.in_transaction:
        database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def get_setting(database: sqlite3.Connection, name: str, kind: Any, default: Any = None) -> Any:
    row = database.execute("SELECT json FROM settings WHERE name = ?", (name,)).fetchone()
    return default if row is None else msgspec.json.decode(row[0], type=kind)


def set_setting(database: sqlite3.Connection, name: str, value: object) -> None:
    database.execute("REPLACE INTO settings VALUES (?, ?)", (name, msgspec.json.encode(value)))


def revise(database: sqlite3.Connection) -> None:
    """Tell readers that what they have cached is out of date."""
    set_setting(database, "revision", get_setting(database, "revision", int, 0) + 1)
