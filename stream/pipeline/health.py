"""What a run has done so far, and what is wrong with it."""

import logging
import time
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..database.status import Alarm

log = logging.getLogger(__name__)

LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)
MAX_ALARMS = 100
ALARM_LENGTH = 500


@dataclass
class Health:
    """Each field has one thread that writes it. Readers copy a container before they go through it."""

    started: float = field(default_factory=time.time)
    counts: dict[tuple[str, tuple[str, ...]], np.ndarray] = field(default_factory=dict)  # by source, classes
    events: int = 0
    last_event: float | None = None
    rate: float = 0.0
    lost_batches: Counter[str] = field(default_factory=Counter)
    lost_events: Counter[str] = field(default_factory=Counter)
    refused_messages: int = 0
    duplicate_batches: int = 0
    files: dict[str, int] = field(default_factory=lambda: {"counted": 0, "duplicate": 0, "failed": 0})
    failures: list[str] = field(default_factory=list)  # of replayed files
    latencies: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BUCKETS) + 1))
    latency_sum: float = 0.0
    recording: bool = False
    free_bytes: int | None = None
    alarms: dict[str, Alarm] = field(default_factory=dict)

    def observe_latency(self, seconds: float) -> None:
        self.latencies[bisect_left(LATENCY_BUCKETS, seconds)] += 1
        self.latency_sum += seconds

    def alarm(self, key: str, message: str) -> None:
        """Raise an alarm, and log it unless it is up already."""
        message = " ".join(message.encode(errors="backslashreplace").decode().split())
        if len(message) > ALARM_LENGTH:  # its subject comes first, and its remedy last
            message = f"{message[: ALARM_LENGTH - 160]} ... {message[-155:]}"
        if key not in self.alarms or self.alarms[key].message != message:
            log.warning("ALARM %s", message)
            self.alarms[key] = Alarm(key, message, time.time())
            for oldest in list(self.alarms)[:-MAX_ALARMS]:
                self.clear(oldest)

    def refuse(self, reason: str) -> None:
        """Count a refused message. A flood of them is logged once a minute."""
        self.refused_messages += 1
        if "refused" not in self.alarms:
            self.alarm("refused", f"a message was refused: {reason}")

    def expire(self) -> None:
        refused = self.alarms.get("refused")
        if refused and time.time() - refused.since > 60:
            self.clear("refused")

    def clear(self, key: str) -> None:
        self.alarms.pop(key, None)

    def outcomes(self) -> tuple[dict[str, Counter[str]], Counter[str], Counter[str]]:
        """For each source: its count of each taxon, its unknown events and its invalid ones."""
        taxa: dict[str, Counter[str]] = {}
        unknown: Counter[str] = Counter()
        invalid: Counter[str] = Counter()
        for (source, classes), counts in self.counts.copy().items():
            *named, invalids, unknowns = counts.tolist()
            taxa.setdefault(source, Counter()).update(dict(zip(classes, named, strict=True)))
            invalid[source] += invalids
            unknown[source] += unknowns
        return taxa, unknown, invalid
