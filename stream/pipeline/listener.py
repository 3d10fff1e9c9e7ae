"""The ROUTER socket that senders connect to."""

import time
from collections.abc import Mapping
from contextlib import suppress

import msgspec
import zmq

from ..errors import InputError
from ..store.reader import Store
from ..transport.sockets import bind
from ..transport.wire import MAX_FRAME_BYTES, Buffer, Reply, encode, parse, refusal
from .classifiers import ClassifierPool, Closed
from .config import Config
from .health import Health
from .models import CurrentModel
from .streams import Streams

# One turn takes what is waiting, up to these limits, and makes one batch for each stream.
TURN_MESSAGES, TURN_BYTES = 512, 1 << 20
QUEUED_MESSAGES = 32  # for each peer: ZeroMQ counts messages, and each may be large
_NOW = int(zmq.NOBLOCK)


class Listener:
    """Runs in a thread of its own. `acknowledge` and `close` are for the aggregator's thread."""

    def __init__(
        self,
        context: zmq.Context,
        config: Config,
        pool: ClassifierPool,
        models: CurrentModel,
        health: Health,
    ) -> None:
        assert config.listen
        self._pool = pool
        self._health = health
        self._flow = config.flow_ul_per_min
        self._socket = context.socket(zmq.ROUTER)
        self._socket.router_handover = True
        self._socket.rcvhwm, self._socket.linger = QUEUED_MESSAGES, 500
        self._socket.maxmsgsize = 2 * MAX_FRAME_BYTES  # up to here an oversized batch is told why
        try:
            self.endpoint = bind(self._socket, config.listen, config.keys)
        except BaseException:
            self._socket.close()
            raise
        self._store = Store(config.store)
        self._streams = Streams(self._store, models, health, self._flow)
        self._stored, receipts = context.socket(zmq.PAIR), context.socket(zmq.PAIR)
        self._stored.hwm = receipts.hwm = 0
        self._stored.bind("inproc://receipts")
        receipts.connect("inproc://receipts")
        self._thread = pool.start("listener", self._listen, receipts)

    def acknowledge(self, stored: Mapping[str, int]) -> None:
        """Tell the senders how far their streams are on the disk."""
        with suppress(zmq.Again):
            self._stored.send(msgspec.msgpack.encode(stored), _NOW)

    def close(self) -> None:
        self._pool.close()
        self.acknowledge({})
        self._thread.join(5)
        self._stored.close()

    def _listen(self, receipts: zmq.Socket) -> None:
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(receipts, zmq.POLLIN)
        with self._socket, receipts, self._store:
            while True:
                ready = dict(poller.poll())
                if receipts in ready:
                    stored = msgspec.msgpack.decode(receipts.recv())
                    if not stored:
                        return
                    for key, number in stored.items():
                        self._reply(*self._streams.acknowledge(key, number))
                if self._socket in ready:
                    try:
                        self._take_turn()
                    except Closed:
                        poller.unregister(self._socket)  # what is left unacknowledged is sent again

    def _take_turn(self) -> None:
        now, size = time.perf_counter(), 0
        answered = None
        for _ in range(TURN_MESSAGES):
            try:
                peer = self._socket.recv(_NOW)
            except zmq.Again:
                break
            frames = self._frames()
            try:
                reply = self._streams.accept(peer, parse(frames, self._flow), now)
                size += len(frames[1])
            except InputError as error:
                self._health.refuse(str(error))
                reply = refusal(frames, str(error))
            if reply and (reply.type == "refused" or answered != (peer, reply)):
                self._reply(peer, reply)
                answered = (peer, reply)
            if size >= TURN_BYTES:
                break
        for pending in self._streams.batches():
            self._pool.submit(pending)

    def _frames(self) -> list[Buffer]:
        """The rest of a message. Past four frames it is refused anyway, so the others are not kept."""
        frames: list[Buffer] = []
        while True:
            frame = self._socket.recv(copy=False)
            if len(frames) < 4:
                frames.append(frame.buffer)
            if not frame.more:
                return frames

    def _reply(self, peer: bytes, reply: Reply) -> None:
        """A ROUTER drops what it cannot deliver. The sender then resends, and is answered again."""
        self._socket.send_multipart((peer, encode(reply)))
