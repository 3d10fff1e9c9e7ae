"""The series in a store: one for each source, or for each of its triggers where it used several."""

import sqlite3
import time
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

DAY = 86_400
FAR_DAYS = 20  # a day and a month that are swapped are further apart than this
MOST_STRAY_SAMPLES = 2
FOREVER = 2**40


class Stretch(NamedTuple):
    """Windows of one series with no gap of `FAR_DAYS` among them."""

    first: int  # Unix seconds: the starts of its first and last windows
    last: int


class Series:
    """The windows of one name in the exports' column `source`."""

    def __init__(self, database: sqlite3.Connection, name: str, source: str, ids: list[int]) -> None:
        self.name = name
        self.source = source
        self.ids = ids
        self._database = database

    def starts_before(self, end: float, count: int) -> list[int]:
        """The starts of its last `count` windows before `end`, newest first."""
        query = (
            "SELECT DISTINCT start FROM reported WHERE series = ? AND start < ? ORDER BY start DESC LIMIT ?"
        )
        found = {start for own in self.ids for (start,) in self._database.execute(query, (own, end, count))}
        return sorted(found, reverse=True)[:count]

    def _start_after(self, moment: int) -> int | None:
        query = "SELECT min(start) FROM reported WHERE series = ? AND start > ?"
        found = (self._database.execute(query, (own, moment)).fetchone()[0] for own in self.ids)
        return min((start for start in found if start is not None), default=None)

    @cached_property
    def stretches(self) -> list[Stretch]:
        stretches = []
        first = self._start_after(-FOREVER)
        while first is not None:
            last = first
            while (reached := self.starts_before(last + FAR_DAYS * DAY, 1)[0]) > last:
                last = reached
            stretches.append(Stretch(first, last))
            first = self._start_after(last)
        return stretches

    @cached_property
    def far(self) -> list[Stretch]:
        """Stretches that a wrong clock explains best: in the future, or a stray sample far from the rest."""
        if len(self.stretches) < 2:
            return []
        sizes = [self._samples_in(stretch) for stretch in self.stretches]
        has_main_stretch = 2 * max(sizes) > sum(sizes)
        return [
            stretch
            for stretch, size in zip(self.stretches, sizes, strict=True)
            if (stretch.first > time.time() + DAY and stretch != self.stretches[0])
            or (has_main_stretch and size <= min(MOST_STRAY_SAMPLES, max(sizes) / 2))
        ]

    @cached_property
    def extent(self) -> Stretch | None:
        """From its first window to its newest, without the far ones."""
        near = [stretch for stretch in self.stretches if stretch not in self.far] or self.stretches
        return Stretch(near[0].first, near[-1].last) if near else None

    def _samples_in(self, stretch: Stretch) -> int:
        query = "SELECT count(DISTINCT sample) FROM reported WHERE series = ? AND start BETWEEN ? AND ?"
        return sum(self._database.execute(query, (own, *stretch)).fetchone()[0] for own in self.ids)


def read_series(database: sqlite3.Connection) -> list[Series]:
    """In order of name. A series is named for its source, with its trigger where the source has several."""
    rows = database.execute(
        "SELECT id, source, trigger, "
        "EXISTS (SELECT 1 FROM reported WHERE reported.series = series.id) FROM series"
    ).fetchall()
    triggers = defaultdict(set)
    for _, source, trigger, is_used in rows:
        if trigger and is_used:
            triggers[source].add(trigger)
    ids = defaultdict(list)
    for number, source, trigger, _ in rows:
        name = f"{source} [{trigger}]" if trigger and len(triggers[source]) > 1 else source
        ids[name, source].append(number)
    return [Series(database, name, source, own) for (name, source), own in sorted(ids.items())]
