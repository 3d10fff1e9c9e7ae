"""One pass over classified events: count them, and draw a preview."""

import numpy as np

from .jit import kernel
from .labels import INVALID, UNKNOWN

PRIORITY, LABEL, VALUES = 0, 1, 2  # columns of a preview


@kernel
def count_window(
    values: np.ndarray,
    times: np.ndarray,
    labels: np.ndarray,
    ceilings: np.ndarray,
    first: int,
    start: int,
    end: int,
    counts: np.ndarray,
) -> tuple[int, int]:
    """Count events from `first` on while their time is in [start, end). Returns (stop, saturated)."""
    stop, saturated = first, 0
    while stop < len(times) and start <= times[stop] < end:
        counts[labels[stop]] += 1
        clipped = False
        for channel in range(len(ceilings)):
            clipped |= values[stop, channel] >= ceilings[channel]
        saturated += clipped
        stop += 1
    return stop, saturated


@kernel
def _priority(number: int, bits: np.ndarray, event: int, one: int, other: int) -> np.float32:
    """A uniform draw from [0, 1], by the SplitMix64 finaliser. Two channels tell streams apart."""
    x = np.uint64(number + event) * np.uint64(0x9E3779B97F4A7C15)
    x ^= np.uint64(bits[event, one]) << np.uint64(32) | np.uint64(bits[event, other])
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float32(np.int64(x >> np.uint64(1))) * np.float32(2.0**-63)


@kernel
def draw_preview(
    values: np.ndarray, labels: np.ndarray, columns: np.ndarray, counts: np.ndarray, number: int, size: int
) -> np.ndarray:
    """Rows that include the `size` valid events, and the `size` unknown ones, of lowest priority.

    `number` is the first event's place in its stream. A priority follows from the event and its place, so
    the preview of a window is the same however its events were cut into batches.
    """
    valid, unknown = len(labels) - counts[INVALID], counts[UNKNOWN]
    rows = np.empty(len(labels), np.int32)
    bits, one, other = values.view(np.uint32), columns[0], columns[-1]
    expected = 1.25 * size
    while True:
        valid_cut, unknown_cut = expected / max(valid, 1), expected / max(unknown, 1)
        drawn = valid_drawn = unknown_drawn = 0
        for event in range(len(labels)):
            priority = _priority(number, bits, event, one, other)
            as_valid = (priority < valid_cut) & (labels[event] != INVALID)
            as_unknown = (priority < unknown_cut) & (labels[event] == UNKNOWN)
            rows[drawn] = event
            drawn += as_valid | as_unknown
            valid_drawn += as_valid
            unknown_drawn += as_unknown
        if valid_drawn >= min(size, valid) and unknown_drawn >= min(size, unknown):
            break
        expected *= 2

    preview = np.empty((drawn, VALUES + len(columns)), np.float32)
    for row in range(drawn):
        event = rows[row]
        preview[row, PRIORITY] = _priority(number, bits, event, one, other)
        preview[row, LABEL] = labels[event]
        for channel in range(len(columns)):
            preview[row, VALUES + channel] = values[event, columns[channel]]
    return preview
