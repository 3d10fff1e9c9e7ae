"""Hashes of events, by which two files are found to hold the same ones."""

import numpy as np

from .jit import kernel
from .labels import INVALID

DROPPED_BITS = 12  # of a float32's 23, so that an event saved with six digits nearly always keeps its hash
LARGEST_HASH = 2**63 - 1


@kernel
def _hash_event(bits: np.ndarray, event: int, columns: np.ndarray) -> np.int64:
    """A number from 0 to `LARGEST_HASH`, by the SplitMix64 finaliser. Signs are left out, as 0 equals -0."""
    x = np.uint64(0)
    for column in columns:
        magnitude = np.uint64(bits[event, np.uintp(column)] & np.uint32(0x7FFFFFFF))
        rounded = (magnitude + np.uint64(1 << DROPPED_BITS - 1)) >> np.uint64(DROPPED_BITS)
        x = (x + rounded + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(x >> np.uint64(1))


@kernel
def lowest_hashes(values: np.ndarray, labels: np.ndarray, columns: np.ndarray, size: int) -> np.ndarray:
    """Hashes of the valid events, in no order, among which are the `size` lowest.

    `values` is float32 events × channels, of which `columns` are hashed.
    """
    bits = values.view(np.uint32)
    hashes = np.empty(len(labels) + 1, np.int64)
    share = 1.25 * size / max(len(labels), 1)
    while True:
        cut = np.int64(share * LARGEST_HASH) if share < 0.99 else LARGEST_HASH
        found = 0
        for event in range(len(labels)):
            hashes[found] = _hash_event(bits, event, columns)
            found += (hashes[found] <= cut) & (labels[event] != INVALID)
        if found >= size or cut == LARGEST_HASH:
            return hashes[:found].copy()
        share *= 2
