"""The classifier threads, between the sources and the aggregator.

Only a ticket crosses the `inproc://` sockets; its batch stays where it is. The kernel releases the
GIL, so the classifiers run side by side, and the aggregator takes their counts in the order of the tickets.
"""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import zmq

from ..counting.binding import BoundModel
from ..counting.loop import count_batch
from ..counting.tally import Counts
from ..database.ledger import Position
from ..ingest.batch import Batch
from ..model.model import Classification
from .publisher import Publisher

BATCHES_PER_WORKER = 12


class Closed(Exception):
    """The run is ending, and takes no more batches."""


@dataclass
class PendingBatch:
    batch: Batch
    bound: BoundModel
    stream: str | None = None  # the sender's name for it; None for a file that is read here
    position: Position | None = None  # of that stream, once this batch is counted
    arrived: float = field(default_factory=time.perf_counter)
    latency: float = 0.0
    counts: Counts = field(default_factory=dict)


class ClassifierPool:
    def __init__(self, context: zmq.Context, workers: int, window: int, publisher: Publisher | None) -> None:
        self._window, self._publisher = window, publisher
        self._capacity = BATCHES_PER_WORKER * workers
        self._room = threading.Condition()  # also guards the socket that the sources share
        self._turn = threading.Condition()
        self._pending: dict[int, PendingBatch] = {}
        self._finished: set[int] = set()
        self._issued = self._published = self._taken = 0
        self._closed = False
        self._failure: tuple[str, BaseException] | None = None
        self._out, self._in = context.socket(zmq.PUSH), context.socket(zmq.PULL)
        self._out.sndtimeo = 1000  # it blocks only if every classifier has died
        self._out.bind("inproc://batches")
        self._in.bind("inproc://tallies")
        for number in range(workers):
            tickets, results = context.socket(zmq.PULL), context.socket(zmq.PUSH)
            tickets.connect("inproc://batches")
            results.connect("inproc://tallies")
            self.start(f"classifier {number + 1}", self._classify, tickets, results)

    @property
    def depth(self) -> int:
        return len(self._pending)

    def start(self, name: str, task: Callable[..., None], *arguments: object) -> threading.Thread:
        """Start a thread whose death stops the run."""

        def guarded() -> None:
            try:
                with suppress(Closed, zmq.ContextTerminated):
                    task(*arguments)
            except BaseException as error:
                self._failure = self._failure or (name, error)

        thread = threading.Thread(target=guarded, name=name, daemon=True)
        thread.start()
        return thread

    def submit(self, pending: PendingBatch) -> None:
        """Waits while the pool is full."""
        with self._room:
            self._room.wait_for(lambda: self._closed or len(self._pending) < self._capacity)
            if self._closed:
                raise Closed
            self._pending[self._issued] = pending
            self._out.send(self._issued.to_bytes(8))
            self._issued += 1

    def take(self, timeout: float) -> list[PendingBatch]:
        """The batches that are counted, and next in order. Raises if any thread has died."""
        if self._failure:
            name, error = self._failure
            raise RuntimeError(f"The run stops: its {name} died. What was acknowledged is stored.") from error
        self._in.rcvtimeo = max(math.ceil(timeout * 1000), 0)
        with suppress(zmq.Again):
            self._finished.add(int.from_bytes(self._in.recv()))
        ready = []
        with self._room:
            while self._taken in self._finished:
                self._finished.remove(self._taken)
                ready.append(self._pending.pop(self._taken))
                self._taken += 1
            if len(self._pending) <= self._capacity // 2:
                self._room.notify_all()
        return ready

    def close(self) -> None:
        """Take no more. What is in the pool still comes out."""
        with self._room:
            self._closed = True
            self._room.notify_all()

    def shut(self) -> None:
        self.close()
        with self._turn:
            self._published = 2**63
            self._turn.notify_all()
        self._out.close()
        self._in.close()

    def _classify(self, tickets: zmq.Socket, results: zmq.Socket) -> None:
        with tickets, results:
            while True:
                ticket = int.from_bytes(tickets.recv())
                pending = self._pending[ticket]
                announce = partial(self._announce, ticket, pending)
                pending.counts = count_batch(pending.batch, pending.bound, self._window, announce).counts
                results.send(ticket.to_bytes(8))

    def _announce(self, ticket: int, pending: PendingBatch, result: Classification) -> None:
        """Labels are published in the order of the tickets."""
        if self._publisher:
            with self._turn:
                while self._published < ticket:
                    self._turn.wait()
                self._publisher.labels(
                    pending.batch, pending.stream, pending.position, pending.bound.model, result.labels
                )
                self._published += 1
                self._turn.notify_all()
        pending.latency = time.perf_counter() - pending.arrived
