"""A sender's end of the connection: a bounded window of batches in flight, resent until acknowledged."""

import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import zmq

from ..errors import InputError
from .sockets import connect
from .wire import ALL, MAX_HEADER_BYTES, Buffer, Header, decode_reply, encode

FLIGHT_BYTES, FLIGHT_BATCHES = 64 << 20, 32_768
RESEND_SECONDS, LONGEST_RESEND_SECONDS = 1.0, 8.0
_NOW, _MORE = int(zmq.NOBLOCK), int(zmq.SNDMORE)


class Outgoing(NamedTuple):
    header: Header
    values: Buffer  # flat bytes
    times: Buffer | None = None


class Link:
    """Never blocks, but for `service` when it is given time to wait. For one thread at a time."""

    def __init__(self, endpoint: str, keys: Path | None = None) -> None:
        self.endpoint = endpoint
        self.stored: dict[str, int] = {}  # the first batch of each stream that is not acknowledged
        self.repeated: set[str] = set()  # files that the pipeline had counted before
        self.progressed = time.monotonic()  # when a batch was last acknowledged, or none was waiting
        self._sent: deque[Outgoing] = deque()
        self._unsent: deque[Outgoing] = deque()
        self._bytes = 0
        self._patience, self._resend_at = RESEND_SECONDS, 0.0
        context: zmq.Context[zmq.Socket] = zmq.Context.instance()
        self._socket = context.socket(zmq.DEALER)
        self._socket.linger, self._socket.maxmsgsize = 0, MAX_HEADER_BYTES
        self._socket.immediate = True  # queue nothing while the pipeline is away
        self._socket.sndhwm = FLIGHT_BATCHES
        try:
            connect(self._socket, endpoint, keys)
        except InputError:
            self.close()
            raise

    def __len__(self) -> int:
        return len(self._sent) + len(self._unsent)

    @property
    def full(self) -> bool:
        return self._bytes >= FLIGHT_BYTES or len(self) >= FLIGHT_BATCHES

    def unacknowledged(self) -> list[Outgoing]:
        return [*self._sent, *self._unsent]

    def close(self) -> None:
        self._socket.close()

    def offer(self, batch: Outgoing) -> None:
        if not len(self):
            self._note_progress()
        self.stored.setdefault(batch.header.stream, batch.header.seq)
        self._unsent.append(batch)
        self._bytes += len(batch.values)
        self._transmit()

    def service(self, wait: float = 0) -> None:
        """Read the replies, and send what is due. A refusal raises `InputError`."""
        if wait:
            self._socket.poll(round(wait * 1000), zmq.POLLIN | (zmq.POLLOUT if self._unsent else 0))
        with suppress(zmq.Again):
            while True:
                self._read(self._socket.recv(_NOW))
        if not len(self):
            self._note_progress()
        elif time.monotonic() >= self._resend_at:
            self._patience = min(2 * self._patience, LONGEST_RESEND_SECONDS)
            self._rewind()
        self._transmit()

    def _read(self, frame: bytes) -> None:
        try:
            reply = decode_reply(frame)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise InputError(f"{self.endpoint}: what answers is no phytostream; check the port") from None
        if reply.type == "resend":
            self._rewind()
        elif reply.stream in self.stored and reply.next is not None:
            if reply.next == ALL and not self.stored[reply.stream]:
                self.repeated.add(reply.stream)
            self.stored[reply.stream] = max(reply.next, self.stored[reply.stream])
            for queue in (self._sent, self._unsent):
                while queue and queue[0].header.seq < self.stored[queue[0].header.stream]:
                    self._bytes -= len(queue.popleft().values)
                    self._note_progress()
        else:
            raise Refused(reply.stream, f"{self.endpoint} refused the events: {reply.reason}")

    def _transmit(self) -> None:
        while self._unsent:
            header, values, times = self._unsent[0]
            header.oldest = self.stored[header.stream]
            try:
                self._socket.send(encode(header), _NOW | _MORE)
            except zmq.Again:
                return
            with suppress(zmq.Again):  # the connection fell within the message, which is then dropped whole
                self._socket.send(values, _NOW if times is None else _NOW | _MORE, copy=len(values) < 65_536)
            if times is not None:
                with suppress(zmq.Again):
                    self._socket.send(times, _NOW, copy=len(times) < 65_536)
            self._sent.append(self._unsent.popleft())

    def _rewind(self) -> None:
        self._unsent.extendleft(reversed(self._sent))
        self._sent.clear()
        self._resend_at = time.monotonic() + self._patience

    def _note_progress(self) -> None:
        self.progressed, self._patience = time.monotonic(), RESEND_SECONDS
        self._resend_at = self.progressed + RESEND_SECONDS

    def drop(self, stream: str) -> None:
        """Give up a stream that was refused."""
        self._sent = deque(batch for batch in self._sent if batch.header.stream != stream)
        self._unsent = deque(batch for batch in self._unsent if batch.header.stream != stream)
        self._bytes = sum(len(batch.values) for batch in self.unacknowledged())


class Refused(InputError):
    def __init__(self, stream: str | None, message: str) -> None:
        super().__init__(message)
        self.stream = stream
