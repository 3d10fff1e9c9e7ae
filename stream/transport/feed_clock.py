"""When the events of a plain feed were measured, and for how long the water flowed, from how they arrive.

Arrival is a witness of time only while the program waits for events. Events that were waiting for the program
are a backlog, such as a saved file in a pipe, and stand for no known time or water.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from io import BufferedIOBase
from typing import NamedTuple

import numpy as np

from ..ingest.units import SECOND, flow_volume_ml
from ..ingest.witnesses import NEIGHBOURS, SHORTEST_PAUSE
from .wire import MAX_SECONDS

log = logging.getLogger(__name__)

TRIAL_SECONDS = 1.0  # for which events are held back, until it is clear whether the feed is live
TRIAL_BYTES = 16 << 20
FULL_READ_BYTES = 4096  # a shorter read emptied the pipe
SHORTEST_WAIT = 0.002  # a read that takes longer did not just copy
BURST_SECONDS = 0.05
BACKLOG_FACTOR = 3  # a first burst of this many seconds' events was a backlog
PAUSE_GAPS = 20  # a pause is this many times the mean gap between the blocks before it


class TimedStream:
    """Notes how long its reads had to wait for something to read."""

    def __init__(self, stream: BufferedIOBase) -> None:
        self.waited = 0.0  # seconds
        self._stream = stream
        self._reading_since: float | None = None

    def read1(self, size: int) -> bytes:
        self._reading_since = began = time.monotonic()
        block = self._stream.read1(size)
        took = time.monotonic() - began
        self._reading_since = None
        if took > SHORTEST_WAIT or len(block) < FULL_READ_BYTES:
            self.waited += took
        return block

    def idle_seconds(self) -> float:
        """The time waited so far, with that of a read which is still waiting."""
        since = self._reading_since
        return self.waited + (0 if since is None else time.monotonic() - since)


class _Block(NamedTuple):
    values: np.ndarray
    arrived: float  # by the monotonic clock, which no one can set
    unix_time: float


class FeedClock:
    """Passes blocks of events to `send`, each with its time, its seconds and its volume."""

    def __init__(self, send: Callable[..., None], stream: TimedStream, flow_ul_per_min: float | None) -> None:
        self._send = send
        self._stream = stream
        self._flow = flow_ul_per_min
        self._lock = threading.RLock()  # a trial ends on a timer, as the feed may be silent then
        self._is_live = False
        self._held: list[_Block] = []
        self._timer: threading.Timer | None = None
        self._trial_began = self._previous = time.monotonic()
        self._idle_before_trial = stream.idle_seconds()
        self._has_sent = False
        self._has_warned = False
        self._gaps: deque[float] = deque(maxlen=NEIGHBOURS)

    def forward(self, values: np.ndarray) -> None:
        block = _Block(values, time.monotonic(), time.time())
        with self._lock:
            if self._is_live:
                self._send_live(block)
                return
            self._held.append(block)
            if sum(held.values.nbytes for held in self._held) > TRIAL_BYTES:
                self._end_trial(may_be_live=False)
            elif self._timer is None:
                self._timer = threading.Timer(TRIAL_SECONDS, self._end_trial_on_time)
                self._timer.daemon = True
                self._timer.start()

    def close(self) -> None:
        """A feed that ends within its trial was not live."""
        with self._lock:
            self._end_trial(may_be_live=False)

    def _end_trial_on_time(self) -> None:
        with self._lock:
            if self._timer is threading.current_thread():
                self._end_trial(may_be_live=True)

    def _end_trial(self, may_be_live: bool) -> None:
        if self._timer is not None:
            self._timer.cancel()
        now = time.monotonic()
        idle = self._stream.idle_seconds() - self._idle_before_trial
        self._is_live |= may_be_live and 2 * idle > now - self._trial_began
        backlog = self._opening_backlog() if self._is_live else len(self._held)
        for block in self._held[:backlog]:
            self._send_backlog(block)
        for block in self._held[backlog:]:
            self._send_live(block)
        self._held = []
        self._timer = None
        self._trial_began = now
        self._idle_before_trial = self._stream.idle_seconds()

    def _opening_backlog(self) -> int:
        """How many of the held blocks came in a first burst that the later ones' rate cannot explain."""
        if not self._held:
            return 0
        first = self._held[0].arrived
        burst = sum(block.arrived - first < BURST_SECONDS for block in self._held)
        if self._has_sent and first - self._previous > TRIAL_SECONDS / 2:
            return 0  # a silence came before it, so its time is known
        early = sum(len(block.values) for block in self._held[:burst])
        later = sum(len(block.values) for block in self._held[burst:])
        return burst if early > BACKLOG_FACTOR * (later + 1) else 0

    def _send_backlog(self, block: _Block) -> None:
        if len(block.values) and not self._has_warned:
            self._has_warned = True
            log.warning(
                "standard input: events came all at once, as from a saved file, so they get no duration "
                "and no volume; send a file by its name"
            )
        self._send(block.values, time=block.unix_time)
        self._previous = block.arrived
        self._has_sent = True

    def _send_live(self, block: _Block) -> None:
        """A block stands for the time since the one before it, unless the feed had paused."""
        gap = max(block.arrived - self._previous, 1 / SECOND)
        usual = sum(self._gaps) / len(self._gaps) if self._gaps else gap
        is_pause = gap > SHORTEST_PAUSE / SECOND and gap > PAUSE_GAPS * usual
        flowed = min(usual if is_pause else gap, MAX_SECONDS)
        self._gaps.append(gap)
        self._previous = block.arrived
        self._has_sent = True
        volume_ml = self._flow and flow_volume_ml(self._flow, flowed)
        self._send(block.values, time=block.unix_time - flowed, seconds=flowed, volume_ml=volume_ml)
