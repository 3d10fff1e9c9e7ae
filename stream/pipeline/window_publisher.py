"""Publishing a window once it is complete, and again if a late batch changes it."""

import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from queue import SimpleQueue

from ..store.reader import Store
from .models import CurrentModel
from .publisher import Publisher

QUIET_SECONDS = 5.0  # after which a source's newest window is published as it stands


class WindowPublisher:
    """The aggregator calls `note`; another thread calls `publish`."""

    def __init__(self, store: Path, publisher: Publisher, models: CurrentModel) -> None:
        self._store = store
        self._publisher = publisher
        self._models = models
        self._noted: SimpleQueue[list[tuple[str, int]]] = SimpleQueue()
        self._changed: dict[str, set[int]] = defaultdict(set)
        self._heard: dict[str, float] = {}

    def note(self, windows: Iterable[tuple[str, int]]) -> None:
        """The source and the start of each window that has changed."""
        self._noted.put(list(windows))

    def publish(self, final: bool = False) -> None:
        self._publisher.model(self._models.model)
        while not self._noted.empty():
            for source, start in self._noted.get():
                self._changed[source].add(start)
                self._heard[source] = time.monotonic()
        for source, starts in self._changed.items():
            if starts:
                is_quiet = final or time.monotonic() - self._heard[source] > QUIET_SECONDS
                self._changed[source] = self._publish(source, starts, is_quiet)

    def _publish(self, source: str, starts: set[int], is_quiet: bool) -> set[int]:
        """Returns the starts of the windows that have to wait."""
        with Store(self._store) as store:
            windows = store.windows(source, min(starts), max(starts) + 1)
        waiting = set()
        for row, start in enumerate(windows.start.tolist()):
            if start not in starts:
                continue
            if is_quiet or windows.complete[row]:
                self._publisher.window(windows, row)
            else:
                waiting.add(start)
        return waiting
