"""The one writer of a store. Counts and positions go in together, or not at all."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from filelock import FileLock, Timeout

from ..counting.archive import CountedFile
from ..counting.drift import DriftGauge
from ..counting.tally import Tallies, Tally, WindowKey, thinned
from ..errors import InputError
from ..ingest.batch import Position
from ..model.model import Model
from .connection import connect, explained, get_setting, revise, set_setting, transaction
from .record import pack, unpack

DEFAULT_WINDOW = 60


class SeenFile(NamedTuple):
    path: str
    size: int
    modified_ns: int


class Recorded(NamedTuple):
    path: str  # within the store's folder
    events: int
    microseconds: int
    volume_ml: float | None
    lost: int
    closed: bool


class Writer:
    """Creates the store if need be, and holds its lock. `wait` is the seconds to wait for the lock."""

    def __init__(self, directory: Path, window: int | None = None, wait: float = 0) -> None:
        self.directory = directory
        self._gauges: dict[str, DriftGauge] = {}
        self.model: str | None = None  # the fingerprint of the one in use
        if directory.is_file():
            raise InputError(f"{directory}: is a file, and a store is a folder; give the name of a new one")
        directory.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack, explained(directory):
            try:
                stack.enter_context(FileLock(directory / "run.lock", timeout=wait, thread_local=False))
            except Timeout:
                raise InputError(
                    f"{directory}: the store is in use by another run; stop that one, or use another store"
                ) from None
            self._database = connect(directory, write=True, create=True)
            stack.callback(self._database.close)
            with transaction(self._database):
                self.window: int = get_setting(self._database, "window", int, window or DEFAULT_WINDOW)
                set_setting(self._database, "window", self.window)
            if window not in (None, self.window):
                raise InputError(
                    f"{directory}: the store has windows of {self.window}s, not {window}s; "
                    "leave out --window, or use another store"
                )
            self._open = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def set(self, name: str, value: object) -> None:
        with explained(self.directory):
            set_setting(self._database, name, value)

    def judge_by(self, limits: object) -> None:
        """Flags are worked out when windows are read, so new limits hold for earlier windows too."""
        with explained(self.directory), transaction(self._database):
            set_setting(self._database, "quality", limits)
            revise(self._database)

    def use(self, model: Model) -> None:
        """Keep a model, for the estimates of the windows that it makes."""
        if model.fingerprint not in self._gauges:
            with explained(self.directory):
                row = (
                    model.fingerprint,
                    json.dumps(model.classes),
                    json.dumps(model.channels),
                    model.to_bytes(),
                )
                self._database.execute("INSERT OR IGNORE INTO models VALUES (?, ?, ?, ?)", row)
            self._gauges[model.fingerprint] = DriftGauge(model)
        self.set("model", model.fingerprint)
        self.model = model.fingerprint

    def file_positions(self, opening: str = "") -> list[Position]:
        query = "SELECT * FROM streams WHERE id > ?1 AND id < ?1 || '~' AND digest != ''"
        return [Position(*row) for row in self._database.execute(query, (opening,))]

    def seen_files(self) -> list[SeenFile]:
        return [SeenFile(*row) for row in self._database.execute("SELECT * FROM files")]

    def recordings(self) -> list[Recorded]:
        return [Recorded(*row) for row in self._database.execute("SELECT * FROM recordings")]

    def commit(
        self,
        tallies: Tallies,
        positions: Iterable[Position] = (),
        seen: Iterable[SeenFile] = (),
        recordings: Iterable[Recorded] = (),
    ) -> None:
        """On return, all of this is on the disk."""
        with explained(self.directory), transaction(self._database):
            for key, tally in tallies.items():
                self._add(key, tally)
            self._database.executemany("REPLACE INTO streams VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", positions)
            self._database.executemany("REPLACE INTO files VALUES (?, ?, ?)", seen)
            self._database.executemany("REPLACE INTO recordings VALUES (?, ?, ?, ?, ?, ?)", recordings)
            if tallies:
                revise(self._database)

    def add_file(self, counted: CountedFile, model: Model) -> bool:
        """Store a file's tallies, unless its events are there already."""
        if counted.window != self.window:
            raise InputError(f"{self.directory}: its windows last {self.window}s, not {counted.window}s")
        self.use(model)
        added = False
        for position, tallies in counted.samples:
            opening = position.id.partition("/")[0]
            alike = self.file_positions(opening)
            if any(known.done and known.digest == position.digest for known in alike):
                continue
            if any(not known.done or known.path == position.path for known in alike):
                raise InputError(
                    f"{position.path}: part of it is in {self.directory}; finish it with `run --replay`"
                )
            self.commit(dict(tallies), [position._replace(id=f"{opening}/{len(alike)}")])
            added = True
        return added

    def _add(self, key: WindowKey, more: Tally) -> None:
        stored = self._database.execute(
            "SELECT record, samples.events FROM windows JOIN samples USING (start, source, model) "
            "WHERE start = ? AND source = ? AND model = ?",
            key,
        ).fetchone()
        total = more
        if stored:
            sample = np.frombuffer(stored[1], "<f4").reshape(-1, more.sample.shape[1])
            total = unpack(stored[0], len(more.counts), sample)
            total.add(more)
        sample, events = thinned(total.sample), int(total.counts.sum())
        telling = bool(events or total.femtolitres or total.lost_events or total.lost_batches)
        record = pack(total, self._gauges[key.model](sample))
        self._database.execute(
            "REPLACE INTO windows VALUES (?, ?, ?, ?, ?, ?)", (*key, events, telling, record)
        )
        self._database.execute("REPLACE INTO samples VALUES (?, ?, ?, ?)", (*key, sample.tobytes()))
