"""A window's numbers as one blob: a month of windows is read several times faster so than in columns."""

import numpy as np

from ..counting.tally import Tally

AMOUNTS = ("microseconds", "femtolitres", "unmetered", "saturated", "lost_events", "lost_batches")
_LARGEST = 2**62  # what 64 bits hold, with room for sums


def layout(outcomes: int) -> np.dtype:
    return np.dtype([*((name, "<i8") for name in AMOUNTS), ("drift", "<f8"), ("counts", "<i8", (outcomes,))])


def pack(tally: Tally, drift: float | None) -> bytes:
    amounts = (min(getattr(tally, name), _LARGEST) for name in AMOUNTS)
    fields = (*amounts, np.nan if drift is None else drift, tally.counts)
    return np.array(fields, layout(len(tally.counts))).tobytes()


def unpack(blob: bytes, outcomes: int, sample: np.ndarray) -> Tally:
    (record,) = np.frombuffer(blob, layout(outcomes))
    return Tally(record["counts"], sample, *(int(record[name]) for name in AMOUNTS))
