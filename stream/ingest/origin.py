"""Which file a sample was read from, as that file then was."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from xxhash import xxh3_64_hexdigest

from ..formats.registry import companions
from .finding import stamp
from .rules import FileRules


class Origin(Struct, frozen=True, forbid_unknown_fields=True):
    path: Annotated[str, Meta(min_length=1, max_length=4096)]
    version: Annotated[str, Meta(max_length=64)]  # changes when the file or one of its companions does
    modified_ns: int
    changed_ns: int
    rules: FileRules

    def exists(self) -> bool:
        return stamp(self.path) is not None


def file_name(path: str) -> str:
    """Without its folder. A sender's path may be that of another system."""
    return path.replace("\\", "/").rpartition("/")[2]


def find_origin(path: Path, rules: FileRules) -> Origin:
    status = path.stat()
    return Origin(path_text(path), file_version(path), status.st_mtime_ns, status.st_ctime_ns, rules)


def file_version(path: Path) -> str:
    stamps = [stamp(file) for file in (path, *companions(path))]
    return xxh3_64_hexdigest(repr([tuple(found) for found in stamps if found]).encode())


def path_text(path: Path) -> str:
    """One spelling of a path, however its folder was reached, and whatever bytes its name has."""
    whole = Path(os.path.realpath(path.parent), path.name)
    return str(whole).encode(errors="backslashreplace").decode()
