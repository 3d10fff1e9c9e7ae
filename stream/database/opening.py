"""Opening a store in today's format, whichever it was written in."""

import atexit
import logging
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError
from .connection import DATABASE, FORMAT_VERSION, LOCK, connect_as_it_is, explained, format_of

log = logging.getLogger(__name__)

LOCK_SECONDS = 2.0  # for another command to finish migrating a small store


def connect(directory: Path, *, write: bool = False) -> sqlite3.Connection:
    """A store of format 1 is migrated. If it is read-only, or an older run is using it, a copy of it is."""
    database = connect_as_it_is(directory, write=write)
    if format_of(database) == FORMAT_VERSION:
        return database
    database.close()
    if os.access(directory, os.W_OK) and os.access(directory / DATABASE, os.W_OK):
        with suppress(Timeout), FileLock(directory / LOCK, timeout=LOCK_SECONDS):
            upgrade(directory)
            return connect_as_it_is(directory, write=write)
    if write:
        raise InputError(
            f"{directory}: the store has format 1, and is read-only or in use; stop its run first"
        )
    written = max(
        path.stat().st_mtime_ns for path in directory.glob(f"{DATABASE}*") if "-shm" not in path.name
    )
    return connect_as_it_is(_migrated_copy(directory.resolve(), written))


def upgrade(directory: Path) -> None:
    """Bring a store to today's format. The caller holds its lock."""
    with closing(connect_as_it_is(directory, write=True)) as database, explained(directory):
        if format_of(database) == 1:
            from .migration import migrate

            log.info("%s: migrating the store to format %d", directory, FORMAT_VERSION)
            migrate(database)


@lru_cache(maxsize=1)
def _migrated_copy(directory: Path, written: int) -> Path:
    """A copy of the store as it was at the time `written`, which lasts until the program ends."""
    copy = Path(tempfile.mkdtemp(prefix="phytostream-"))
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    with (
        explained(directory),
        closing(connect_as_it_is(directory)) as original,
        closing(sqlite3.connect(copy / DATABASE)) as target,
    ):
        original.backup(target)
    upgrade(copy)
    return copy
