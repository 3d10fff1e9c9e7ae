"""Finding the event files in folders. Every command that takes a folder walks it here."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..formats.cytosense.companions import is_repeated_by_listmode
from ..formats.registry import is_event_file


class Stamp(NamedTuple):
    """What changes when a file does. `changed_ns` also shows a copy that kept the old date."""

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass
class Listing:
    files: dict[str, Stamp] = field(default_factory=dict)  # by path
    problems: dict[str, str] = field(default_factory=dict)  # a message for each path that cannot be read


def stamp(path: Path | str) -> Stamp | None:
    """None if the file cannot be reached."""
    try:
        return Stamp.of(os.stat(path))  # noqa: PTH116
    except OSError:
        return None


def walk(folder: Path) -> Listing:
    """The event files in a folder and its sub-folders. Links are followed, and hidden folders left out."""
    listing = Listing()
    entered = set()
    waiting = [str(folder)]
    while waiting:
        parent = waiting.pop()
        real = os.path.realpath(parent)
        if real in entered:
            continue
        entered.add(real)
        try:
            with os.scandir(parent) as entries:
                children = [entry.path for entry in entries if _note(entry, listing)]
        except OSError as error:
            listing.problems[parent] = f"{parent}: cannot be read ({error.strerror}); check the folder"
            continue
        waiting += sorted(children, reverse=True)
    return listing


def _note(entry: os.DirEntry[str], listing: Listing) -> bool:
    """Add a file to the listing. Returns whether the entry is a folder to enter."""
    if entry.name.startswith((".", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found")):
        return False
    try:
        if entry.is_dir():
            return True
        if entry.is_symlink():
            entry.stat()  # fails if it leads nowhere, as to a disk that is not mounted
        if is_event_file(entry.name) and entry.is_file() and not _is_repeated(entry):
            listing.files[entry.path] = Stamp.of(entry.stat())
    except OSError as error:
        if os.path.lexists(entry.path):
            listing.problems[entry.path] = (
                f"{entry.path}: cannot be reached ({error.strerror}); mend the link, or mount its disk"
            )
    return False


def _is_repeated(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower().endswith("_pulses.csv") and is_repeated_by_listmode(Path(entry.path))


def find_files(paths: Iterable[Path]) -> tuple[list[Path], list[str]]:
    """The paths in order, with each folder replaced by its event files; and what could not be read."""
    files: list[Path] = []
    problems: list[str] = []
    for path in paths:
        if not path.is_dir():
            if not path.exists():
                raise InputError(f"{path}: no such file or folder; check the path")
            files.append(path)
            continue
        listing = walk(path)
        if not (listing.files or listing.problems):
            raise InputError(f"{path}: holds no event files; check the path")
        files += sorted(map(Path, listing.files))
        problems += listing.problems.values()
    return files, problems


def event_files(paths: Iterable[Path]) -> list[Path]:
    """As `find_files`, for commands that need every file: what cannot be read is an error."""
    files, problems = find_files(paths)
    if problems:
        raise InputError(problems[0])
    return files
