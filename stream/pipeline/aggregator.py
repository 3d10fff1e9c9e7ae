"""The end of the line: add up tallies, store them, and only then acknowledge."""

import shutil
import time
from collections.abc import Callable

from ..counting.tally import Tallies, merge
from ..database.status import HEARTBEAT_SECONDS, Status
from ..database.writer import SeenFile, Writer
from ..ingest.batch import Position
from .classifiers import ClassifierPool, PendingBatch
from .health import Health
from .listener import Listener
from .recorder import Recorder
from .window_publisher import WindowPublisher

# One flush of the disk serves many batches. It comes sooner if a sender may be waiting for it.
COMMIT_SECONDS, SOONEST_COMMIT_SECONDS = 0.2, 0.05
LULL_SECONDS, COMMIT_BYTES = 0.025, 8 << 20
IDLE_SECONDS = 0.1


class Aggregator:
    def __init__(
        self,
        writer: Writer,
        line: ClassifierPool,
        health: Health,
        listener: Listener | None,
        recorder: Recorder | None,
        results: WindowPublisher | None,
    ) -> None:
        self._writer, self._line, self._health = writer, line, health
        self._listener, self._recorder, self._results = listener, recorder, results
        self._tallies: Tallies = {}
        self._positions: dict[str, Position] = {}
        self._seen: list[SeenFile] = []
        self._bytes = 0  # of events since the last commit
        self._added = self._committed = 0.0
        self._beat = (time.monotonic(), 0)

    def run(self, ending: Callable[[], bool]) -> None:
        """Go on until `ending()`, then store what is still in the line."""
        beat_at = 0.0
        closed = False
        while not closed or self._line.depth:
            if time.monotonic() >= beat_at:
                self._heartbeat(running=True)
                beat_at = time.monotonic() + HEARTBEAT_SECONDS
            wait = self._commit_due() - time.monotonic() if self._positions else IDLE_SECONDS
            for work in self._line.take(wait):
                self._add(work)
            if self._positions and time.monotonic() >= self._commit_due():
                self._commit()
            if not closed and (closed := ending()):
                self._line.close()
        self._line.take(0)  # raises if a source ended by failing
        if self._recorder:
            self._recorder.close()
        self._heartbeat(running=False)

    def _commit_due(self) -> float:
        wanted = 0 if self._bytes >= COMMIT_BYTES else self._added + LULL_SECONDS
        return min(max(wanted, self._committed + SOONEST_COMMIT_SECONDS), self._committed + COMMIT_SECONDS)

    def _add(self, work: PendingBatch) -> None:
        batch, model, health = work.batch, work.fitted.model, self._health
        source = batch.position.source
        if model.fingerprint != self._writer.model:
            self._writer.use(model)
        if self._recorder and work.stream is not None:
            self._recorder.append(batch)
        counted = (source, model.classes)
        for tally in work.tallies.values():
            health.counts[counted] = health.counts.get(counted, 0) + tally.counts
            health.lost_events[source] += tally.lost_events
        health.lost_batches[source] += batch.lost_batches
        health.observe_latency(work.latency)
        if len(batch):
            health.events += len(batch)
            health.last_event = time.time()
        self._added, self._bytes = time.monotonic(), self._bytes + batch.values.nbytes
        merge(self._tallies, work.tallies)
        self._positions[batch.position.id] = batch.position
        if work.sent:
            self._positions[work.sent.id] = work.sent
        if work.seen:
            self._seen.append(work.seen)

    def _commit(self) -> None:
        recordings = self._recorder.sync() if self._recorder else []
        if not (self._positions or recordings):
            return
        self._writer.commit(self._tallies, self._positions.values(), self._seen, recordings)
        if self._recorder:
            self._recorder.committed()
        stored = {key: position.next for key, position in self._positions.items() if position.next}
        if self._listener and stored:
            self._listener.acknowledge(stored)
        if self._results:
            self._results.note(self._tallies)
        self._tallies, self._positions, self._seen = {}, {}, []
        self._committed, self._bytes = time.monotonic(), 0

    def _heartbeat(self, running: bool) -> None:
        health, now = self._health, time.monotonic()
        health.rate = (health.events - self._beat[1]) / max(now - self._beat[0], HEARTBEAT_SECONDS)
        self._beat = (now, health.events)
        health.free_bytes = shutil.disk_usage(self._writer.directory).free
        health.expire()
        if self._recorder:
            self._recorder.check_disk()
        self._commit()
        alarms = list(health.alarms.values())
        status = Status(
            running,
            time.time(),
            health.last_event,
            health.rate,
            health.recording,
            health.free_bytes,
            self._writer.model,
            alarms,
        )
        self._writer.set("status", status)
