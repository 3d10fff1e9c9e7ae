"""The classifier: one pass from raw events to labels."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .jit import kernel
from .labels import INVALID, UNKNOWN
from .lanes import LANES, item, splat, store
from .plan import BLOCK, Plan
from .skipping import evaluate
from .sorting import KEYS, sort_by_key, tile_keys
from .tile import transform

SORTED = 16_384  # events that are sorted together: more make tighter tiles, but fall out of the cache


def classify(
    plan: Plan,
    events: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    summed: bool,
    threads: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and activations of the float32 or float64 `events[:, columns]`, which are read where they lie.

    An activation is the largest node output, or their sum if `summed`, and is NaN for an invalid event.
    The event is unknown if that is below the float32 threshold of its best class.
    """
    labels, activation = np.empty(len(events), np.int16), np.empty(len(events), np.float32)
    row_bytes, column_bytes = events.strides
    addresses = events.ctypes.data + columns[plan.order] * column_bytes

    def part(start: int, stop: int) -> None:
        source = addresses + start * row_bytes, row_bytes, events.itemsize == 8
        _classify(plan, *source, thresholds, summed, labels[start:stop], activation[start:stop])

    if threads == 1 or len(events) < 2 * SORTED:
        part(0, len(events))
    else:
        # Several parts for each thread even out the cores' speeds.
        edges = np.linspace(0, len(events), min(16 * threads, len(events) // SORTED) + 1, dtype=int).tolist()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(part, edges, edges[1:]))
    return labels, activation


@kernel
def _classify(
    plan: Plan,
    columns: np.ndarray,
    row_bytes: int,
    double: bool,
    thresholds: np.ndarray,
    summed: bool,
    labels: np.ndarray,
    activation: np.ndarray,
) -> None:
    nodes, channels = plan.node_count, len(columns)
    u, exponents, hidden = _scratch(channels + 1), _scratch(nodes), _scratch(nodes + 1)
    bounds, tight = _scratch(-(-nodes // LANES)), _scratch(-(-nodes // LANES))
    box, results = _scratch(2 * BLOCK), _scratch(2)
    rows, near, rank = np.empty(LANES, np.intp), np.empty(nodes + 1, np.intp), np.empty(nodes + 1, np.intp)
    slack = _scratch(len(plan.groups) // 2)
    for group in range(len(slack) // LANES):
        store(slack, group, splat(0.0))
    for node in range(nodes + 1):
        near[node] = rank[node] = node
    keys, starts, order = np.empty(SORTED, np.uint16), np.empty(KEYS, np.uint16), np.empty(SORTED, np.uint16)
    scratch = u, exponents, hidden, bounds, tight, box, near, rank, slack

    skipping = plan.skipping and not summed
    for first in range(0, len(labels), SORTED):
        count = min(SORTED, len(labels) - first)
        if skipping and count >= 4 * LANES:
            for tile in range(0, count, LANES):
                for lane in range(LANES):
                    rows[lane] = (first + min(tile + lane, count - 1)) * row_bytes
                tile_keys(plan.channels, plan.grid, columns, rows, double, box, keys[tile:])
            sort_by_key(keys, count, starts, order)
        else:
            for event in range(count):
                order[event] = event

        for tile in range(0, count, LANES):
            for lane in range(LANES):
                rows[lane] = (first + item(order, min(tile + lane, count - 1))) * row_bytes
            flaw = transform(plan.channels, columns, rows, double, u)
            best, familiarity = evaluate(plan, channels, skipping, summed, scratch)
            store(results, 0, best)
            store(results, 1, familiarity + flaw)
            for lane in range(min(LANES, count - tile)):
                at = np.uintp(first + item(order, tile + lane))
                label, value = np.int32(item(results, lane)), item(results, LANES + lane)
                activation[at] = value
                labels[at] = label if value >= item(thresholds, label) else UNKNOWN - (value != value)


@kernel
def _scratch(rows: int) -> np.ndarray:
    """Room for `rows` of `Lanes`, none of which straddles two cache lines."""
    room = np.empty(rows * LANES + 16, np.float32)
    start = (64 - np.intp(room.ctypes.data) % 64) // 4
    return room[start : start + rows * LANES]


@kernel
def count_labels(labels: np.ndarray, counts: np.ndarray) -> None:
    """Add one to `counts[label]` for each label; the negative ones count from the end."""
    for label in labels:
        if not INVALID <= label < len(counts) + INVALID:
            raise IndexError("a label is not of this model")
        counts[label] += 1
