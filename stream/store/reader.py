"""Reading a store, also while a run writes to it."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import msgspec
import numpy as np

from ..counting.tally import PREVIEW_EVENTS
from ..database.connection import connect, explained, get_setting
from ..database.status import STALE_SECONDS, Status
from ..errors import InputError
from ..ingest.batch import Position
from .assembly import COLUMNS, Context, assemble
from .quality import BASELINE_WINDOWS, Thresholds
from .underway import Series, join, stored_series
from .windows import Windows

if TYPE_CHECKING:
    from ..model.model import Model

_RANGE = "start >= :start AND start < :end AND (:source IS NULL OR source = :source)"
_FOREVER = 2**40
_MODELS: dict[str, "Model"] = {}  # by fingerprint, so they hold for every store


class Source(NamedTuple):
    name: str
    first: int  # Unix seconds: the start of its first window
    last: int  # the end of its last
    windows: int
    events: int


class EventPreview(NamedTuple):
    values: np.ndarray  # events × channels, as measured
    channels: tuple[str, ...]
    labels: np.ndarray
    classes: tuple[str, ...]


class Store:
    """Ranges are in Unix seconds, and hold the windows that start at or after `start` and before `end`."""

    def __init__(self, directory: Path) -> None:
        self.directory = Path(directory)
        self._database = connect(self.directory)
        with explained(self.directory):
            self.window: int = get_setting(self._database, "window", int)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def revision(self) -> int:
        """A number that changes whenever the windows, the underway log or the limits of the flags do."""
        return get_setting(self._database, "revision", int, 0)

    def status(self) -> Status:
        status: Status = get_setting(self._database, "status", Status, Status())
        if status.running and time.time() - (status.heartbeat or 0) < STALE_SECONDS:
            return status
        return msgspec.structs.replace(status, running=False, rate=0.0, recording=False)

    def sources(self) -> list[Source]:
        query = (
            "SELECT source, min(start), max(start) + ?, count(DISTINCT start), sum(events) "
            "FROM reported GROUP BY source ORDER BY source"
        )
        return [Source(*row) for row in self._database.execute(query, (self.window,))]

    def check_source(self, source: str | None) -> None:
        if source is not None and not self.latest_starts(source, 1):
            names = ", ".join(known.name for known in self.sources())
            raise InputError(f"{self.directory}: it has no source {source}; choose from {names}")

    def check_range(self, source: str | None, start: float | None, end: float | None) -> None:
        """Refuse a source that the store lacks, or a range that misses all of its windows."""
        self.check_source(source)
        if (start, end) == (None, None) or len(self.starts(source, start, end)):
            return
        if len(starts := self.starts(source)):
            first, last = np.array([starts[0], starts[-1] + self.window], "datetime64[s]")
            raise InputError(
                f"{self.directory}: no window starts in that range; they run from {first} to {last} UTC, "
                "and a date alone means its midnight"
            )

    def starts(
        self, source: str | None = None, start: float | None = None, end: float | None = None
    ) -> np.ndarray:
        """The distinct starts of the windows in a range, in order."""
        query = f"SELECT DISTINCT start FROM reported WHERE {_RANGE} ORDER BY start"
        return np.array(
            self._database.execute(query, _range(source, start, end)).fetchall(), np.int64
        ).ravel()

    def closed_windows(self) -> np.ndarray:
        """The end of every window that a later one has followed."""
        return self.starts()[:-1] + self.window

    def latest_starts(self, source: str, count: int) -> list[int]:
        """The starts of a source's newest windows, newest first."""
        query = "SELECT DISTINCT start FROM reported WHERE source = ? ORDER BY start DESC LIMIT ?"
        return [start for (start,) in self._database.execute(query, (source, count))]

    def position(self, stream: str) -> Position | None:
        row = self._database.execute("SELECT * FROM streams WHERE id = ?", (stream,)).fetchone()
        return row and Position(*row)

    def model(self, fingerprint: str | None = None) -> "Model":
        """A model that made windows here; by default the one in use last."""
        from ..model.model import Model

        fingerprint = fingerprint or get_setting(self._database, "model", str, "")
        if fingerprint not in _MODELS:
            database = connect(self.directory)  # estimates are lazy, and may be asked for after `close`
            row = database.execute("SELECT file FROM models WHERE fingerprint = ?", (fingerprint,)).fetchone()
            database.close()
            if row is None:
                raise InputError(f"{self.directory}: the store holds no model yet; run the pipeline first")
            _MODELS[fingerprint] = Model.from_bytes(row[0], str(self.directory))
        return _MODELS[fingerprint]

    def windows(
        self,
        source: str | None = None,
        start: float | None = None,
        end: float | None = None,
        *,
        every: int | None = None,
        underway: Sequence[Series] = (),
    ) -> Windows:
        """`every` merges windows into bins of that many seconds. `underway` adds to the stored logs."""
        if every and every % self.window:
            raise InputError(f"{self.directory}: {every}s is no multiple of its windows of {self.window}s")
        chosen = _range(source, start, end)
        select = f"SELECT {', '.join(COLUMNS)} FROM reported WHERE"
        with self._snapshot():
            rows = self._database.execute(f"{select} {_RANGE}", chosen).fetchall()
            newest = {}
            for name in {row[1] for row in rows}:
                starts = (
                    "SELECT DISTINCT start FROM reported WHERE source = ? AND start < ? ORDER BY start DESC"
                )
                (newest[name],) = self.latest_starts(name, 1)
                before = (name, name, chosen["start"], BASELINE_WINDOWS)
                rows += self._database.execute(f"{select} source = ? AND start IN ({starts} LIMIT ?)", before)
            models = self._database.execute("SELECT fingerprint, classes FROM models ORDER BY rowid DESC")
            classes = {fingerprint: tuple(json.loads(names)) for fingerprint, names in models}
            limits = get_setting(self._database, "quality", Thresholds, Thresholds())
            series = [*stored_series(self._database), *underway]
        length = every or self.window
        underway_at = partial(join, series, length=length)
        context = Context(self.window, newest, limits, classes, self.model, underway_at)
        return assemble(rows, length, chosen["start"], context)

    def sample(
        self,
        source: str | None = None,
        start: float | None = None,
        end: float | None = None,
        *,
        limit: int = 2000,
        unknown_only: bool = False,
    ) -> EventPreview:
        """Events drawn at random from the newest windows, as far back as their model goes."""
        drawn: list[EventPreview] = []
        for sample in self.samples(source, start, end, unknown_only=unknown_only):
            if drawn and (sample.channels, sample.classes) != (drawn[0].channels, drawn[0].classes):
                break
            drawn.append(sample._replace(values=sample.values[:limit], labels=sample.labels[:limit]))
            limit -= len(drawn[-1].labels)
            if not limit:
                break
        if not drawn:
            return EventPreview(np.empty((0, 0), np.float32), (), np.empty(0, np.int16), ())
        values, channels, labels, classes = zip(*drawn, strict=True)
        return EventPreview(np.concatenate(values), channels[0], np.concatenate(labels), classes[0])

    def samples(
        self, source: str | None, start: float | None, end: float | None, *, unknown_only: bool
    ) -> Iterator[EventPreview]:
        """The sample of each window, newest first."""
        names = {
            fingerprint: (tuple(json.loads(channels)), tuple(json.loads(classes)))
            for fingerprint, channels, classes in self._database.execute(
                "SELECT fingerprint, channels, classes FROM models"
            )
        }
        query = f"SELECT model, events FROM samples WHERE {_RANGE} ORDER BY start DESC"
        for fingerprint, blob in self._database.execute(query, _range(source, start, end)):
            if blob and fingerprint in names:
                channels, classes = names[fingerprint]
                rows = np.frombuffer(blob, "<f4").reshape(-1, 2 + len(channels))
                rows = rows[rows[:, 1] < 0] if unknown_only else rows[:PREVIEW_EVENTS]
                yield EventPreview(rows[:, 2:], channels, rows[:, 1].astype(np.int16), classes)

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        with explained(self.directory), self._database:
            self._database.execute("BEGIN")
            yield


def _range(source: str | None, start: float | None, end: float | None) -> dict:
    return {
        "source": source,
        "start": -_FOREVER if start is None else float(start),
        "end": _FOREVER if end is None else float(end),
    }
