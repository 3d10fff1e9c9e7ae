"""Noticing when an instrument has finished a file.

The folder is scanned, because a network share sends no notice of what another machine writes. A large folder
is scanned less often, and between scans only the files that changed lately are looked at.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..formats.cytosense.companions import export_companions
from ..formats.registry import companions
from ..names import listed
from .finding import Stamp, stamp, walk

PATIENCE_SECONDS = 120.0  # for a file that is at rest but looks unfinished
RESTLESS_SECONDS = 1800.0  # after which a file that never comes to rest is reported
RETRY_SECONDS = 5.0
SCAN_SHARE = 0.1  # of the time, at most, unless scans would then be further apart than this:
LONGEST_SCAN_PAUSE = 5.0
RECENT_FILES = 200
State = tuple[Stamp | None, ...]  # of a file and its companions


class Folder:
    """Gives each file once it has stayed the same for `settle` seconds, and again if it changes later."""

    def __init__(self, path: Path, settle: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.path = path
        self.problems: dict[str, str] = {}  # what is wrong now, as a message for each subject
        self.lost_files = False  # whether a file has gone since this was last cleared
        self._settle = settle
        self._clock = clock
        self._states: dict[str, State] = {}
        self._companions: dict[str, list[Path]] = {}
        self._due: dict[str, float] = {}  # when each file that is not yet given will have settled
        self._changing_since: dict[str, float] = {}
        self._retried_since: dict[str, float] = {}
        self._recent: dict[str, None] = {}
        self._had_files = False
        self._next_scan = 0.0

    def expect_files(self) -> None:
        """Take an empty folder for a share that is not mounted, as files were counted from it before."""
        self._had_files = True

    def settled(self) -> list[Path]:
        """The files that are ready to be read, oldest first."""
        if self._clock() >= self._next_scan:
            self._scan()
        else:
            for name in list(self._recent):
                self._observe(name, stamp(name))
        now = self._clock()
        ready = [name for name, due in self._due.items() if now >= due and self._is_ready(name, now - due)]
        for name in ready:
            del self._due[name]
            self._changing_since.pop(name, None)
        self._report(now)
        return [Path(name) for name in sorted(ready, key=self._age)]

    def is_at_rest(self, path: Path) -> bool:
        """Whether a file that was given is still as it was. If not, it is given again later."""
        name = str(path)
        self._observe(name, stamp(name))
        return name in self._states and name not in self._due

    def retry(self, path: Path) -> float:
        """Give a file again soon. Returns the seconds since it first had to be, as it now is."""
        name = str(path)
        now = self._clock()
        if name in self._states:
            self._due[name] = now + RETRY_SECONDS
        return now - self._retried_since.setdefault(name, now)

    def _scan(self) -> None:
        began = self._clock()
        listing = walk(self.path)
        for name in self._states.keys() - listing.files.keys():
            self._observe(name, None)
        for name, found in listing.files.items():
            self._observe(name, found)
        self.problems = listing.problems
        if self._had_files and not (listing.files or listing.problems):
            self.problems[str(self.path)] = (
                f"{self.path}: all its files are gone; check that the share is mounted"
            )
        self._had_files |= bool(listing.files)
        took = self._clock() - began
        self._next_scan = began + took + min(took / SCAN_SHARE, LONGEST_SCAN_PAUSE)

    def _observe(self, name: str, found: Stamp | None) -> None:
        if found is None:
            self.lost_files |= name in self._states
            for kept in (
                self._states,
                self._companions,
                self._due,
                self._changing_since,
                self._retried_since,
                self._recent,
            ):
                kept.pop(name, None)
            return
        if name not in self._states and (others := companions(Path(name))):
            self._companions[name] = others
        state = (found, *map(stamp, self._companions.get(name, ())))
        if state == self._states.get(name):
            return
        now = self._clock()
        if name in self._due:
            self._changing_since.setdefault(name, now)
        self._retried_since.pop(name, None)
        self._states[name] = state
        self._due[name] = now + self._settle
        self._recent.pop(name, None)
        self._recent[name] = None
        if len(self._recent) > RECENT_FILES:
            del self._recent[next(iter(self._recent))]

    def _is_ready(self, name: str, overdue: float) -> bool:
        return overdue >= PATIENCE_SECONDS or _looks_whole(Path(name))

    def _age(self, name: str) -> tuple[int, str]:
        found = self._states[name][0]
        return found.modified_ns if found else 0, name

    def _report(self, now: float) -> None:
        restless = [name for name, since in self._changing_since.items() if now - since > RESTLESS_SECONDS]
        self.problems.pop("restless", None)
        if restless:
            self.problems["restless"] = (
                f"{listed(restless, 3)}: not counted, as it never stops changing; lower `settle`"
            )


def _looks_whole(path: Path) -> bool:
    """A table that stops within a line may be paused, and a CytoClus listmode needs its `_Info.txt`."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return True
    with suppress(OSError), path.open("rb") as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) not in b"\r\n":
                return False
    infos = export_companions(path)
    return not infos or any(info.is_file() for info in infos)
