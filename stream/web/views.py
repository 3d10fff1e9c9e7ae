"""What the API says about a store."""

import io
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from ..errors import InputError
from ..store.quality import FILE_FLAGS, MEANINGS
from ..store.reader import Store
from ..store.windows import Windows
from .cache import until_changed

Answer = dict[str, Any]
Unit = Literal["cells_per_ml", "share"]
Seconds = Annotated[float, msgspec.Meta(ge=-1e11, le=1e11)]  # which also keeps out NaN

MINUTE, HOUR, DAY = 60, 3600, 86_400
ROUND_STEPS = (
    *(2, 5, 10, 30),
    *(n * MINUTE for n in (1, 2, 5, 10, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
)

sources = until_changed(Store.sources)


class Selection(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A source's windows that start in [`start`, `end`), or in the `last` seconds of its data."""

    source: str | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    last: Annotated[float, msgspec.Meta(gt=0, le=1e11)] | None = None

    def resolve(self, store: Store) -> tuple[str, int, int]:
        known = {source.name: source for source in sources(store)}
        if not known:
            raise InputError("the store has no events yet")
        source = max(known.values(), key=lambda s: s.last) if self.source is None else known.get(self.source)
        if source is None:
            raise InputError(f"no source is named {self.source}; the store has {', '.join(known)}")
        end = source.last if self.end is None else min(self.end, source.last)
        start = max(
            source.first, -math.inf if self.start is None else self.start, end - (self.last or math.inf)
        )
        first, stop = (math.ceil(moment / store.window) * store.window for moment in (start, end))
        return source.name, first, max(first, stop)


class SeriesQuery(Selection, frozen=True):
    unit: Unit | None = None
    points: Annotated[int, msgspec.Meta(ge=1, le=2000)] = 240


class EventsQuery(Selection, frozen=True):
    limit: Annotated[int, msgspec.Meta(ge=1, le=20_000)] = 2500


def status(store: Store) -> Answer:
    now, run = time.time(), store.status()
    stale_after = min(max(5 * store.window, 30), 15 * MINUTE)
    if not run.running:
        state = "stopped"
    elif run.last_event is None:
        state = "waiting"
    else:
        state = "stale" if now - run.last_event > stale_after else "live"
    return {
        "store": store.directory.resolve().name,
        "state": state,
        "stale_after": stale_after,
        "now": now,
        "last_event": run.last_event,
        "rate": run.rate,
        "free_bytes": run.free_bytes,
        "model": run.model,
        "alarms": run.alarms,
        "window": store.window,
        "revision": store.revision(),
    }


def series(store: Store, query: SeriesQuery) -> Answer:
    """Abundance through time. Counts and volumes are summed into bins first, and only then corrected."""
    return _series(store, *query.resolve(store), query.unit, query.points)


@until_changed
def _series(store: Store, source: str, start: int, end: int, unit: Unit | None, points: int) -> Answer:
    step = bin_length(end - start, store.window, points)
    bins = store.windows(source, start, end, every=step)
    unit = unit or ("cells_per_ml" if np.isfinite(bins.volume_ml).any() else "share")
    latest = store.latest(source, start, end)
    return {
        "source": source,
        "start": start,
        "end": end,
        "unit": unit,
        "meanings": MEANINGS,
        "bins": _columns(bins, unit),
        "latest": None if latest is None else _columns(latest, unit),
    }


def events(store: Store, query: EventsQuery) -> Answer:
    sample = store.sample(*query.resolve(store), limit=query.limit)
    return {
        "channels": sample.channels,
        "values": sample.values.T,
        "taxa": sample.classes,
        "labels": sample.labels,
    }


def export(directory: Path, source: str, start: int, end: int) -> Iterator[bytes]:
    """The rows that the `export` command gives, as CSV."""
    from ..formats.tables.writing import write_csv
    from ..store.export import long_tables

    with Store(directory) as store:
        for number, table in enumerate(long_tables(store, source, start, end, as_text=True)):
            text = io.BytesIO()
            write_csv([table], text)
            yield text.getvalue().partition(b"\n")[2] if number else text.getvalue()


def bin_length(span: int, window: int, points: int) -> int:
    """Whole windows, and a round time if one is near, that cut `span` into at most `points` parts."""
    least = max(math.ceil(span / points / window), 1) * window
    steps = (*ROUND_STEPS, math.ceil(least / DAY) * DAY)
    return next(
        (step for step in steps if least <= step <= 3 * least and step % window == 0 and least > window),
        least,
    )


def _columns(windows: Windows, unit: Unit) -> Answer:
    abundance = windows.per_ml if unit == "cells_per_ml" else windows.shares
    # The page has a row for each flag, so the rarer ones about files get theirs only where they are raised.
    flags = {name: raised for name, raised in windows.flags.items() if name not in FILE_FLAGS or raised.any()}
    latitude, longitude = windows.position or (None, None)
    return {
        "length": windows.length,
        "time": windows.start,
        "taxa": windows.taxa,
        "roles": windows.roles,
        "estimate": abundance.estimate.T,
        "low": abundance.low.T,
        "high": abundance.high.T,
        "events": windows.events - windows.filtered,
        "unknown": windows.unknown,
        "volume_ml": windows.volume_ml,
        "flags": flags,
        "latitude": latitude,
        "longitude": longitude,
        "underway": windows.underway,
    }


def warm_up(store: Store) -> None:
    """Load the model and work out the opening view now, so that the first visitor does not wait."""
    if sources(store):
        series(store, SeriesQuery())
