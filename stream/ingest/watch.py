"""Noticing when an instrument has finished a file.

The folder is scanned, because a network share sends no notice of what another machine writes.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path

from .finding import Stamp, walk

PATIENCE_SECONDS = 120.0  # for a file that is at rest but looks unfinished


class Folder:
    """Gives each file once it has stayed the same for `settle` seconds, and again if it changes later."""

    def __init__(self, path: Path, settle: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.path, self._settle, self._clock = path, settle, clock
        self._since: dict[Path, tuple[Stamp, float]] = {}
        self._given: dict[Path, Stamp] = {}

    def settled(self) -> list[Path]:
        """Oldest first."""
        found = {Path(path): found for path, found in walk(self.path).files.items()}
        now, ready = self._clock(), []
        self._given = {path: given for path, given in self._given.items() if found.get(path) == given}
        waiting = {}
        for path, current in found.items():
            if path in self._given or not current[0]:
                continue
            earlier, since = self._since.get(path, (None, now))
            since = since if earlier == current else now
            if now - since >= self._settle and (now - since >= PATIENCE_SECONDS or _looks_whole(path)):
                ready.append(path)
                self._given[path] = current
            else:
                waiting[path] = (current, since)
        self._since = waiting
        return sorted(ready, key=lambda path: found[path][1])

    def retry(self, path: Path) -> None:
        self._given.pop(path, None)


def _looks_whole(path: Path) -> bool:
    """A table that stops within a line may be paused, and a CytoClus listmode needs its `_Info.txt`."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return True
    try:
        with path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            if file.read(1) not in b"\r\n\0":  # UTF-16 ends its last line in a zero byte
                return False
        name = path.name.lower()
        if not name.endswith("_listmode.csv"):
            return True
        infos = (other.name.lower() for other in path.parent.iterdir())
        return any(info.endswith("_info.txt") and name.startswith(info[: -len("info.txt")]) for info in infos)
    except OSError:
        return False
