"""Ranking events so that the first few hundred hold every population of a sample, however rare."""

import numpy as np

from .elementary import rough_asinh
from .jit import kernel
from .lanes import LANES, fma, gather, item, load, splat, store

AXES = 3  # of the grid that events are counted on
BUCKETS = 2**14  # the grid's cells are hashed into these
HASH_FACTORS = (1, 73, 2657)  # for each axis
GRID_MARGIN = 2**12  # cells, which keeps every place on the grid positive
CROWDING_POWER = 0.7  # at 0 the ranking is even over events, and at 1 it is even over the grid's cells
GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples spread more evenly than random numbers do
SCALE_EVENTS = 256  # that a channel's scale is taken from
SCALE_RATIO = 30.0  # the grid is logarithmic from this far below a channel's geometric mean


def thin(
    events: np.ndarray, rows: np.ndarray, columns: np.ndarray, axes: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` valid rows of `events`, with a preference for those in sparse places.

    The choice is the same whatever gain each channel has.

    Args:
        events: float32 or float64, events × channels of the file.
        rows: the rows to choose from.
        columns: the channels to use.
        axes: `AXES` × channels, float32: from logarithms of the channels to cells of the grid.
        most: how many to choose.

    Returns:
        The rows, and the number of events that each stands for. Any first part of them is such a choice too.
    """
    row_bytes, column_bytes = events.strides
    addresses = events.ctypes.data + columns * column_bytes
    offsets = np.resize(rows * row_bytes, -(-len(rows) // LANES) * LANES)
    some = events[rows[:: 1 + len(rows) // SCALE_EVENTS, None], columns]
    buckets = _find_buckets(addresses, offsets, events.itemsize == 8, _inverse_scales(some), axes)
    crowding, ranks = _rank(buckets[: len(rows)])

    first = np.argpartition(ranks, most)[: most + 1] if len(ranks) > most else np.arange(len(ranks))
    first = first[np.lexsort((first, ranks[first]))]
    cut = ranks[first[most]] if len(first) > most else np.inf
    chosen = first[:most][np.isfinite(ranks[first[:most]])]
    return rows[chosen], np.maximum(crowding[chosen] / cut, 1)


def _inverse_scales(values: np.ndarray) -> np.ndarray:
    """For each channel, a factor that undoes its gain."""
    sizes = np.abs(values, dtype=float)
    usable = (sizes > 1e-30) & (sizes < 1e30)
    logs = np.log(np.where(usable, sizes, 1))
    return (SCALE_RATIO * np.exp(-logs.sum(axis=0) / np.maximum(usable.sum(axis=0), 1))).astype(np.float32)


@kernel
def _find_buckets(
    addresses: np.ndarray, offsets: np.ndarray, double: bool, inverse_scales: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    """Each event's bucket, or −1 if it is invalid."""
    buckets = np.empty(len(offsets), np.int32)
    places = np.empty(AXES * LANES, np.float32)
    for start in range(0, len(offsets), LANES):
        for axis in range(AXES):
            store(places, axis, splat(GRID_MARGIN))
        for channel in range(len(addresses)):
            value = gather(offsets[start:], addresses[channel], double)
            logarithm = fma(value, 0.0, rough_asinh(value * inverse_scales[channel]))  # NaN unless finite
            for axis in range(AXES):
                store(places, axis, fma(logarithm, axes[axis, channel], load(places, axis)))
        for lane in range(LANES):
            cell = 0
            for axis in range(AXES):
                cell += HASH_FACTORS[axis] * int(item(places, axis * LANES + lane))
            buckets[start + lane] = -1 if np.isnan(item(places, lane)) else cell & (BUCKETS - 1)
    return buckets


@kernel
def _rank(buckets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How crowded each event's cell is, and that times a number between 0 and 1: its rank."""
    counts = np.zeros(BUCKETS, np.float32)
    for bucket in buckets:
        if bucket >= 0:
            counts[bucket] += 1
    for bucket in range(BUCKETS):
        if counts[bucket] > 1:
            counts[bucket] **= CROWDING_POWER

    crowding = np.empty(len(buckets), np.float32)
    ranks = np.empty(len(buckets), np.float32)
    for event in range(len(buckets)):
        multiple = (event + 1) * GOLDEN_RATIO
        crowding[event] = counts[buckets[event]] if buckets[event] >= 0 else np.inf
        ranks[event] = crowding[event] * (multiple - np.floor(multiple))
    return crowding, ranks
