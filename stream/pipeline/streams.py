"""The order of each sender's batches: which are new, which were seen, and which are missing."""

import dataclasses
import logging
import socket
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..counting.adapting import Adapter
from ..counting.binding import BoundModel
from ..database.ledger import Ledger, Position
from ..errors import InputError
from ..formats.events import Acquisition, Instrument
from ..ingest.batch import Batch, Live
from ..ingest.format_1 import REMEDY
from ..ingest.units import SECOND
from ..model.model import Model
from ..store.reader import Store
from ..transport.wire import ALL, MAX_SOURCES, MAX_STREAMS, FilePart, Header, Message, Reply, event_times
from .classifiers import PendingBatch
from .health import Health
from .models import CurrentModel

log = logging.getLogger(__name__)

IDLE_SECONDS = 10.0  # after which a stream gives up its place, if another needs it
RESEND_SECONDS = 0.5
_ANY_INSTRUMENT = Instrument()


@dataclass
class Stream:
    name: str
    position: Position  # after the batches handed to the classifiers
    next: int  # after those waiting too
    stored: int
    clock: int
    peer: bytes = b""
    heard: float = 0.0
    asked: float = -RESEND_SECONDS
    waiting: list[Message] = field(default_factory=list)  # to be joined into one batch
    bound: BoundModel | None = None
    model: Model | None = None  # of a file: the one that it was begun with counts the whole of it
    arrived: float = 0.0
    adapter: Adapter | None = None  # for the sample of a file that is coming
    held: list[Position] = field(default_factory=list)  # of the batches that the adapter holds

    def has_ended(self) -> bool:
        return self.waiting[-1].header.last if self.waiting else self.position.done


class Streams:
    """Joins a stream's small messages into one batch, so that their cost in Python is paid once."""

    def __init__(
        self, store: Store, models: CurrentModel, health: Health, flow_ul_per_min: float | None
    ) -> None:
        self._store = store
        self._ledger = Ledger(store.database)
        self._sources = {series.source for series in store.series()}
        self._window = store.window * SECOND
        self._models = models
        self._health = health
        self._flow = flow_ul_per_min
        self._open: dict[str, Stream] = {}
        self._waiting: dict[str, Stream] = {}
        self._ready: list[PendingBatch] = []

    def accept(self, peer: bytes, message: Message, now: float) -> Reply | None:
        """Take a batch, or say why not. An `InputError` refuses it."""
        header = message.header
        source = header.source or header.stream
        key = f"\n{source}\n{header.stream}"  # no name holds a line break
        stream = self._open.get(key) or self._reopen(key, source, header, now)
        if header.seq < stream.next:
            return self._duplicate(stream, message, peer)
        if header.seq > stream.next and header.seq > header.oldest:
            if now - stream.asked < RESEND_SECONDS:
                return None
            stream.asked = now
            return Reply("resend", stream.name, max(stream.next, header.oldest))

        if not (stream.waiting and self._follows(stream.waiting[-1], message)):
            self._join(stream)
            instrument = header.instrument or _ANY_INSTRUMENT
            if header.file and stream.model is None:
                stream.model = (
                    self._store.model(stream.position.model) if stream.position.model else self._models.model
                )
            stream.bound = self._models.bind(
                source, header.channels, instrument, f"source {source}", stream.model
            )
            stream.arrived = now
            self._waiting[key] = self._open[key] = stream
            self._sources.add(source)
        stream.waiting.append(message)
        stream.next = header.seq + 1
        stream.peer = peer
        stream.heard = now
        stream.clock = max(stream.clock, message.span.end)
        return None

    def batches(self) -> list[PendingBatch]:
        """Everything accepted since the last call."""
        for stream in self._waiting.values():
            self._join(stream)
        ready = self._ready
        self._ready = []
        self._waiting = {}
        return ready

    def acknowledge(self, key: str, stored: int) -> tuple[bytes, Reply]:
        stream = self._open[key]
        stream.stored = stored
        if stream.position.done and stream.next == stored:
            del self._open[key]
        return stream.peer, Reply("ack", stream.name, stored)

    def _reopen(self, key: str, source: str, header: Header, now: float) -> Stream:
        if source not in self._sources and len(self._sources) >= MAX_SOURCES:
            raise InputError(f"the store has its limit of {MAX_SOURCES} sources; name one with `source`")
        if len(self._open) >= MAX_STREAMS:
            self._open = {
                name: stream
                for name, stream in self._open.items()
                if stream.stored < stream.next or now - stream.heard < IDLE_SECONDS
            }
            if sum(not stream.has_ended() for stream in self._open.values()) >= MAX_STREAMS:
                raise InputError(f"{MAX_STREAMS} streams are open, which is the limit; end one with `last`")
        position = self._ledger.position(key) or Position(key, source)
        if header.file and (position.done or self._was_counted_in_format_1(header.file)):
            position = position._replace(next=ALL, clock=2**62)
        if position.next and not header.seq:
            log.info(
                "stream %s of %s: batches already counted are dropped as duplicates", header.stream, source
            )
        return Stream(header.stream, position, position.next, position.next, position.clock)

    def _was_counted_in_format_1(self, part: FilePart) -> bool:
        """Only a replay can tell which events of a file that has changed since are new."""
        alike = self._ledger.old_files.opening_like(part.opening)
        is_whole = part.place.samples > 1 or any(
            old.events == part.sample.events + part.sample.filtered for old in alike
        )
        if alike and not (is_whole and all(old.done for old in alike)):
            raise InputError(f"an earlier version counted part of this file, so replay it; {REMEDY}")
        return bool(alike)

    def _duplicate(self, stream: Stream, message: Message, peer: bytes) -> Reply:
        header = message.header
        if message.span.start > stream.clock:
            reason = "this number was used for an earlier batch; give each start of a sender a new `stream`"
            self._health.refuse(f"stream {stream.name}: {reason}")
            return Reply("refused", stream.name, stream.stored, header.seq, reason)
        self._health.duplicate_batches += 1
        stream.peer = peer
        return Reply("ack", stream.name, stream.stored)

    def _follows(self, earlier: Message, later: Message) -> bool:
        """Whether two messages can be one batch: alike, in turn, and within one window."""
        one = earlier.header
        other = later.header
        window = earlier.span.start // self._window
        return (
            other.seq == one.seq + 1
            and not (one.file or other.file)
            and one.channels == other.channels
            and one.instrument == other.instrument
            and one.ceilings == other.ceilings
            and (earlier.times is None) == (later.times is None)
            and earlier.has_volume == later.has_volume
            and window == earlier.span.end // self._window == later.span.start // self._window
            and window == later.span.end // self._window
        )

    def _join(self, stream: Stream) -> None:
        messages = stream.waiting
        stream.waiting = []
        if not messages:
            return
        assert stream.bound
        header = messages[0].header
        before = stream.position
        data = messages[0].values if len(messages) == 1 else bytearray().join([m.values for m in messages])
        values = np.require(np.frombuffer(data, "<f4"), requirements=("A", "W")).reshape(
            -1, len(header.channels)
        )
        stream.position = before._replace(
            events=before.events + len(values),
            clock=stream.clock,
            next=stream.next,
            done=messages[-1].header.last,
            model=stream.model.fingerprint if stream.model else "",
        )
        acquisition = Acquisition(header.instrument or _ANY_INSTRUMENT, ceilings=header.ceilings or {})
        if header.file:
            belonging = self._of_file(header.file, stream)
        else:
            live = Live(
                [message.span for message in messages], messages[0].has_volume, header.seq - before.next
            )
            belonging = {"first": before.events, "live": live}
        batch = Batch(values, header.channels, event_times(messages), before.source, acquisition, **belonging)
        if header.file:
            self._adapt(stream, batch)
        else:
            bound = self._models.as_last_adapted(stream.bound, before.source)
            self._ready.append(PendingBatch(batch, bound, stream.name, stream.position, stream.arrived))

    def _adapt(self, stream: Stream, batch: Batch) -> None:
        """A file's batches wait until the model is adapted to their sample, by this run or an earlier."""
        assert stream.bound is not None
        assert batch.place is not None
        if stream.adapter is None:
            earlier = self._ledger.adaptation(batch.place.key) if batch.first else None
            adapted = (
                stream.bound._replace(model=stream.bound.model.with_adaptation(earlier)) if earlier else None
            )
            stream.adapter = Adapter(stream.bound, adapted)
        stream.held.append(stream.position)
        if released := stream.adapter.add(batch, is_last=batch.ends_sample or stream.position.done):
            for (own, bound), position in zip(released, stream.held, strict=True):
                self._ready.append(PendingBatch(own, bound, stream.name, position, stream.arrived))
            stream.held = []
        if batch.ends_sample:
            stream.adapter = None

    def _of_file(self, part: FilePart, stream: Stream) -> dict[str, Any]:
        """The fields of a batch of a file. The run's flow rate serves a sender that was given none."""
        flow = part.sample.flow_ul_per_min or self._flow
        origin = part.place.origin
        origin = replace(
            origin,
            path=origin.path if part.host == socket.gethostname() else f"{part.host[:255]}:{origin.path}",
            rules=dataclasses.replace(origin.rules, flow_ul_per_min=flow, fixed=self._models.fixed),
        )
        return {
            "first": part.first,
            "place": replace(part.place, origin=origin, reading=stream.position.id, is_sent=True),
            "sample": replace(part.sample, flow_ul_per_min=flow),
            "ends_sample": part.ends_sample,
        }
