"""Finding the event files in folders."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from ..errors import InputError
from ..formats import is_event_file


def event_files(paths: Iterable[Path]) -> list[Path]:
    """The paths in the order given, with each folder replaced by the event files under it."""
    files = []
    for path in paths:
        found = [file for file, _ in scan(path)] if path.is_dir() else [path]
        if not found or not path.exists():
            raise InputError(f"{path}: no event files there; check the path")
        files += found
    return files


def scan(folder: Path) -> list[tuple[Path, os.stat_result]]:
    """The event files in a folder and its sub-folders, by name. Hidden folders are left out."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in filter(is_event_file, (Path(parent, name) for name in names)):
            with suppress(FileNotFoundError):
                found.append((path, path.stat()))
    return sorted((path, status) for path, status in found if S_ISREG(status.st_mode))
