"""Which of a live store's analyses are due.

What is due follows from what is stored, and each job's id from what it covers. So forwarding keeps no
position that a crash could lose: whoever works it out again arrives at ids that the queue already has.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
import xxhash

from ..analysis.options import Analysis
from ..errors import InputError
from ..formats.atomic import atomic
from ..store.reader import Store

_STORE_OPTIONS = ("by", "unit")  # part of a key only where they are given, as queues hold ids without them


class Schedule(msgspec.Struct, frozen=True):
    format: Literal[1]
    tag: str  # tells this store's jobs from others' in a shared queue
    analyses: list[Analysis]
    every: int | None  # windows; None for the end of a run only
    since: int  # windows that were complete before these analyses were asked for


@dataclass(frozen=True)
class Due:
    name: str  # of the job and of its folder
    title: str
    options: Analysis
    until: int | None  # Unix time


def adopt(directory: Path, analyses: Sequence[Analysis], every: int | None) -> Schedule:
    """The store's schedule. New settings apply from now on, not to each window of a month-old store."""
    path = directory / "jobs" / "schedule.json"
    try:
        old = msgspec.json.decode(path.read_bytes(), type=Schedule) if path.exists() else None
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: damaged, or from a newer phytostream ({error}); delete it") from None
    if old and (old.analyses, old.every) == (list(analyses), every):
        return old
    with Store(directory) as store:
        complete = len(store.complete_ends())
    schedule = Schedule(1, old.tag if old else secrets.token_hex(3), list(analyses), every, complete)
    with atomic(path) as temporary:
        temporary.write_bytes(msgspec.json.encode(schedule))
    return schedule


def due(schedule: Schedule, store: Store, ended: bool) -> list[Due]:
    """Every job that the store's windows call for. The newest window is complete once the run has `ended`."""
    ends = store.complete_ends().tolist()
    points = []
    if every := schedule.every:
        for count in range((schedule.since // every + 1) * every, len(ends) + 1, every):
            points.append((f"{count:06}", f"first {count:,} windows", ends[count - 1]))
    if ended and (sources := store.sources()):
        events = sum(source.events for source in sources)  # so that a run that adds none adds no job
        extent = f"all {len(store.starts()):,} windows, at the end of the run"
        points.append((f"end-{events}", extent, int(store.starts()[-1]) + store.window))
    keys = [(_key(options), options) for options in schedule.analyses]
    return [
        Due(f"{key}-{point}", f"{options.name}, {extent}", options, until)
        for point, extent, until in points
        for key, options in keys
    ]


def _key(options: Analysis) -> str:
    """Tells apart one analysis under different options."""
    chosen = {
        name: value
        for name, value in msgspec.to_builtins(options).items()
        if name not in _STORE_OPTIONS or value
    }
    return f"{options.name}-{xxhash.xxh32_hexdigest(msgspec.json.encode(chosen))[:4]}"
