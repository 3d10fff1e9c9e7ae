"""How much disk a run's reports may take, so that they never cost it the room to count."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from ..errors import InputError

_FORWARDED = re.compile(r"(.+-[0-9a-f]{4})-(?:end-\d+|\d{6,})")  # the names that `schedule.due` gives


class Allowance(msgspec.Struct, frozen=True):
    min_free_gb: float = 0.0
    reports: int = 24  # of each analysis. Each covers the store from its start, so the older add little

    def check(self, store: Path) -> None:
        if shutil.disk_usage(store).free < self.min_free_gb * 1e9:
            raise InputError(
                f"{store}: the disk has under {self.min_free_gb:g} GB free, which is kept for the counts; "
                "free some, and the next analysis covers these windows too"
            )

    def prune(self, newest: Path) -> None:
        """Remove the oldest reports of the analysis that has just written the folder `newest`."""
        written = {}
        for report in newest.parent.glob("*/report.html"):
            if report.parent != newest and _analysis(report.parent) == _analysis(newest):
                with suppress(FileNotFoundError):  # another worker prunes too
                    written[report.parent] = report.stat().st_mtime_ns
        for folder in sorted(written, key=written.__getitem__, reverse=True)[self.reports - 1 :]:
            shutil.rmtree(folder, ignore_errors=True)


def _analysis(folder: Path) -> str:
    named = _FORWARDED.fullmatch(folder.name)
    return named[1] if named else folder.name
