"""The classifier: one pass from raw events to labels.

Nodes that are far from a whole tile are skipped, but only where a bound proves that they cannot change
a label or an activation. So the results are those of the whole network, however the events are batched.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .elementary import half_to_the
from .jit import inline, kernel
from .lanes import LANES, Lanes, greatest, if_less, item, least, load, minimum, splat, store
from .plan import BLOCK, Plan
from .sorting import KEYS, sort_by_key, tile_keys
from .tile import best_class, bound_exponents, exponent, hidden_layer, sum_rows, sway, transform

UNKNOWN = -1
INVALID = -2

SORTED = 16_384  # events that are sorted together: more make tighter tiles, but fall out of the cache
FIRST_CUT = 9.0  # a tile is first tried without the nodes that it gives h < 2⁻⁹
LAST_CUT = 50.0  # past this, it is given all the nodes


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
        edges = np.linspace(
            0, len(events), min(16 * threads, len(events) // SORTED) + 1, dtype=int
        ).tolist()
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
    for node in range(nodes + 1):
        near[node] = rank[node] = node
    keys, starts, order = np.empty(SORTED, np.uint16), np.empty(KEYS, np.uint16), np.empty(SORTED, np.uint16)
    scratch = u, exponents, hidden, bounds, tight, box, near, rank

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
            best, familiarity = _network(plan, channels, skipping, summed, scratch)
            store(results, 0, best)
            store(results, 1, familiarity + flaw)
            for lane in range(min(LANES, count - tile)):
                event = np.uintp(first + item(order, tile + lane))
                label, value = np.int32(item(results, lane)), item(results, LANES + lane)
                activation[event] = value
                labels[event] = label if value >= item(thresholds, label) else UNKNOWN - (value != value)


@inline
def _network(
    plan: Plan, channels: int, skipping: bool, summed: bool, scratch: tuple[np.ndarray, ...]
) -> tuple[Lanes, Lanes]:
    """The best class and the activation, from ever more of the nodes until the rest cannot matter.

    `tight` holds an exponent that each node exceeds over the whole tile. `bounds` holds the same until the
    node is computed. `near` lists the nodes in hand, which are all of them unless `skipping`.
    """
    u, exponents, hidden, bounds, tight, box, near, rank = scratch
    nodes, stride = plan.node_count, np.uint32(len(plan.nodes)) // np.uint32(plan.node_count)
    if skipping:
        bound_exponents(plan.corners, u, box, bounds)
        for group in range(len(bounds) // LANES):
            store(tight, group, load(bounds, group))

    nearest, cut = splat(np.inf), FIRST_CUT if skipping else np.inf
    while True:
        count = _select(bounds, cut, near, rank) if skipping else nodes
        for place in range(count):
            node = item(near, place)
            value = exponent(plan.nodes, node * stride, u, channels)
            store(exponents, node, value)
            nearest = minimum(value, nearest)
        if skipping:
            for place in range(count):
                node = np.uintp(item(near, place))
                bounds[node], tight[node] = np.inf, least(load(exponents, node))

        furthest = greatest(nearest)
        if cut == np.inf or furthest < 0.99 * cut:  # no skipped node can be the nearest
            if skipping:
                count = _select(tight, cut, near, rank)
            shift = if_less(LAST_CUT, nearest, nearest * plan.scale_free, 0.0)
            if furthest > LAST_CUT:  # all of h is near underflow for some event
                for node in range(nodes):
                    store(exponents, node, load(exponents, node) - shift)
            hidden_layer(exponents, near, count, hidden)
            best, lead = best_class(plan.weights, plan.spans, plan.bias, near, rank, hidden)
            if summed:
                return best, sum_rows(hidden, nodes) * half_to_the(shift)
            if cut == np.inf or least(lead) > 1.01 * sway(plan.corners, tight, cut) + plan.rounding:
                return best, half_to_the(nearest)
        cut = max(1.5 * cut, min(1.02 * furthest, 2 * cut))
        cut = cut if cut < LAST_CUT else np.inf


@inline
def _select(bounds: np.ndarray, cut: float, near: np.ndarray, rank: np.ndarray) -> int:
    """List the nodes whose bound is below `cut`, and count them, with no branch to mispredict."""
    count, limit = 0, np.float32(cut)
    for node in range(len(rank) - 1):
        near[np.uintp(count)], rank[node] = node, count
        count += item(bounds, node) < limit
    rank[len(rank) - 1] = count
    return count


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
