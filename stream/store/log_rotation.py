"""What it means when another log stands at the same path: a rotation, or the old log corrected in time."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..formats.underway import Bookmark, LogReader
from .log_series import Series, merged_log, read_series

FEWEST_ALIKE = 0.75  # the share of a column's changes that has to recur, since a correction may mend some


def is_same_log(old: Sequence[Series], new: Sequence[Series], was_rotated: bool) -> bool:
    """Whether `new` holds the readings of `old`, at whatever times.

    The sea never repeats itself, but a row counter does, so most of the columns that vary have to agree.
    Where none varies, as at a mooring, a rotated file beside the log decides.
    """
    by_name = {series.name: series for series in new}
    pairs = [(series, by_name[series.name]) for series in old if series.name in by_name]
    pairs = [(before, after) for before, after in pairs if len(before.times) and len(after.times)]
    varying = [(before, after) for before, after in pairs if len(_changes(before))]
    if varying:
        return 2 * sum(_recurs(before, after) for before, after in varying) > len(varying)
    return bool(pairs) and not was_rotated and all(_has_same_ends(*pair) for pair in pairs)


def _changes(series: Series) -> np.ndarray:
    """Where a reading differs from the one before or after it."""
    steps = np.flatnonzero(series.readings[1:] != series.readings[:-1])
    return np.union1d(steps, steps + 1)


def _recurs(before: Series, after: Series) -> bool:
    changes = _changes(before)
    shared = changes[changes < len(after.readings)]
    if (before.readings[shared] == after.readings[shared]).sum() >= FEWEST_ALIKE * len(changes):
        return True
    # After a shift by part of a window, thinning has kept other readings, except at the ends.
    return before.readings[0] != before.readings[-1] and _has_same_ends(before, after)


def _has_same_ends(before: Series, after: Series) -> bool:
    is_as_long = math.isclose(np.ptp(before.times), np.ptp(after.times), abs_tol=1)
    return is_as_long and before.readings[[0, -1]].tolist() == after.readings[[0, -1]].tolist()


def rotated_files(path: Path, bookmark: Bookmark | None) -> list[Path]:
    """Files such as `log.csv.1` and `log-20240621.csv` that were written to since the log was last read.

    Where the log is a link that has been turned to a new file, the old file is one of them.
    """
    pattern = re.compile(re.escape(path.stem) + r"[\W_\d].*")
    neighbours = {other.resolve() for other in path.parent.glob("*") if pattern.fullmatch(other.name)}
    candidates = {other for other in neighbours if path.suffix in other.name}
    if bookmark:
        candidates.add(Path(bookmark.file))
    since = bookmark.modified if bookmark else -math.inf
    found = []
    for other in sorted(candidates - {path.resolve()}):
        with suppress(OSError):  # it may be rotated away meanwhile
            if other.is_file() and other.stat().st_mtime >= since:
                found.append(other)
    return found


def completed(
    old: Sequence[Series],
    bookmark: Bookmark | None,
    files: Sequence[Path],
    until: float,
    window: int,
    zone: str,
) -> list[Series]:
    """The old log, with the readings that its rotated `files` have after it and before the time `until`."""
    names = {series.name for series in old}
    pieces = list(old)
    for path in files:
        reader = LogReader(path, window, bookmark.time_zone if bookmark else zone, bookmark)
        with suppress(InputError):  # a neighbour that is no log
            found = read_series(reader, window, old[0].max_gap, old)
            # Another instrument's log has other columns, or runs on beside the new log.
            is_sequel = names <= {series.name for series in found} and old[0].last <= found[0].last <= until
            if reader.is_same_log or is_sequel:
                pieces += [_since(series, old[0].last) for series in found]
    return merged_log(pieces, window)


def _since(series: Series, moment: float) -> Series:
    return series.only(series.times >= moment)._replace(first=max(series.first, moment))
