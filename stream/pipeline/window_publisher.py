"""Publishing a window once it is complete, and again if a late batch changes it."""

import time
from collections.abc import Iterable
from pathlib import Path
from queue import SimpleQueue

from ..counting.tally import WindowKey
from ..store.reader import Store
from .models import CurrentModel
from .publisher import Publisher

QUIET_SECONDS = 5.0  # after which a source's newest window is published as it stands


class WindowPublisher:
    """The aggregator calls `note`; another thread calls `publish`."""

    def __init__(self, store: Path, publisher: Publisher, models: CurrentModel) -> None:
        self._store, self._publisher, self._models = store, publisher, models
        self._noted: SimpleQueue[list[WindowKey]] = SimpleQueue()
        self._changed: dict[str, set[int]] = {}
        self._newest: dict[str, int] = {}
        self._heard: dict[str, float] = {}

    def note(self, keys: Iterable[WindowKey]) -> None:
        self._noted.put(list(keys))

    def publish(self, final: bool = False) -> None:
        self._publisher.model(self._models.model)
        while not self._noted.empty():
            for start, source, _ in self._noted.get():
                self._changed.setdefault(source, set()).add(start)
                self._newest[source] = max(start, self._newest.get(source, start))
                self._heard[source] = time.monotonic()
        for source, starts in self._changed.items():
            quiet = final or time.monotonic() - self._heard[source] > QUIET_SECONDS
            due = starts - (set() if quiet else {self._newest[source]})
            if due:
                with Store(self._store) as store:
                    windows = store.windows(source, min(due), max(due) + 1)
                for row, start in enumerate(windows.start.tolist()):
                    if start in due:
                        self._publisher.window(windows, row)
                starts -= due
