"""The order of each sender's batches: which are new, which were seen, and which are missing."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..formats.events import Acquisition, Instrument
from ..ingest.batch import SECOND, Batch, Position
from ..ingest.ledger import Ledger
from ..transport.wire import ALL, MAX_SOURCES, MAX_STREAMS, Header, Message, Reply, event_times
from .classifiers import PendingBatch
from .health import Health
from .models import BoundModel, CurrentModel

log = logging.getLogger(__name__)

IDLE_SECONDS = 10.0  # after which a stream gives up its place, if another needs it
RESEND_SECONDS = 0.5
_ANY_INSTRUMENT = Instrument()


@dataclass
class Stream:
    name: str
    position: Position  # after the batches handed to the line
    next: int  # after those waiting too
    stored: int
    clock: int
    peer: bytes = b""
    heard: float = 0.0
    asked: float = -RESEND_SECONDS
    waiting: list[Message] = field(default_factory=list)  # to be joined into one batch
    fitted: BoundModel | None = None
    arrived: float = 0.0


class Streams:
    """Joins a stream's small messages into one batch, so that their cost in Python is paid once."""

    def __init__(
        self,
        stored: Callable[[str], Position | None],
        sources: Iterable[str],
        window: int,
        ledger: Ledger,
        models: CurrentModel,
        health: Health,
    ) -> None:
        self._stored, self._sources, self._window = stored, set(sources), window * SECOND
        self._models, self._health = models, health
        self._ledger = ledger
        self._open: dict[str, Stream] = {}
        self._waiting: dict[str, Stream] = {}
        self._ready: list[PendingBatch] = []

    def accept(self, peer: bytes, message: Message, now: float) -> Reply | None:
        """Take a batch, or say why not. An `InputError` refuses it."""
        header = message.header
        source = header.source or header.stream
        key = f"\n{source}\n{header.stream}"  # no name holds a line break, and no file's id starts with one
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
            stream.fitted = self._models.fit(source, header.channels, instrument, f"source {source}")
            if not stream.next:
                stream.position = stream.position._replace(origin=message.span.start)
                self._ledger.begin_sending(stream.name, stream.position)
            stream.arrived, self._waiting[key], self._open[key] = now, stream, stream
            self._sources.add(source)
        stream.waiting.append(message)
        stream.next, stream.peer, stream.heard = header.seq + 1, peer, now
        stream.clock = max(stream.clock, message.span.end)
        return None

    def batches(self) -> list[PendingBatch]:
        """Everything accepted since the last call."""
        for stream in self._waiting.values():
            self._join(stream)
        ready, self._ready, self._waiting = self._ready, [], {}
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
            if (
                sum(
                    not (s.waiting[-1].header.last if s.waiting else s.position.done)
                    for s in self._open.values()
                )
                >= MAX_STREAMS
            ):
                raise InputError(f"{MAX_STREAMS} streams are open, which is the limit; end one with `last`")
        position = self._stored(key) or Position(key, source)
        if self._ledger.has_counted(header.stream):
            position = position._replace(next=ALL, clock=2**62)
        if position.next and not header.seq:
            log.info(
                "stream %s of %s: batches already counted are dropped as duplicates", header.stream, source
            )
        return Stream(header.stream, position, position.next, position.next, position.clock)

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
        one, other, window = earlier.header, later.header, earlier.span.start // self._window
        return (
            other.seq == one.seq + 1
            and one.channels == other.channels
            and one.instrument == other.instrument
            and one.ceilings == other.ceilings
            and (earlier.times is None) == (later.times is None)
            and earlier.metered == later.metered
            and window == earlier.span.end // self._window == later.span.start // self._window
            and window == later.span.end // self._window
        )

    def _join(self, stream: Stream) -> None:
        messages, stream.waiting = stream.waiting, []
        if not messages:
            return
        assert stream.fitted
        header, before = messages[0].header, stream.position
        data = messages[0].values if len(messages) == 1 else bytearray().join([m.values for m in messages])
        values = np.require(np.frombuffer(data, "<f4"), requirements=("A", "W")).reshape(
            -1, len(header.channels)
        )
        stream.position = before._replace(
            events=before.events + len(values),
            clock=stream.clock,
            next=stream.next,
            done=messages[-1].header.last,
        )
        batch = Batch(
            values,
            header.channels,
            event_times(messages),
            [message.span for message in messages],
            messages[0].metered,
            Acquisition(header.instrument or _ANY_INSTRUMENT, ceilings=header.ceilings or {}),
            stream.position,
            lost_batches=header.seq - before.next,
        )
        sent = self._ledger.note_sent(stream.name, stream.position)
        self._ready.append(PendingBatch(batch, stream.fitted, stream.name, sent=sent, arrived=stream.arrived))
