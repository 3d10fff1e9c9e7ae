"""Evaluating a tile without the nodes that are far from all its events.

A node is skipped only where a bound proves that it cannot change a label or an activation. So the results
are those of the whole network, however the events are batched.
"""

import numpy as np

from .elementary import half_to_the
from .jit import inline
from .lanes import LANES, Lanes, greatest, if_less, item, least, load, minimum, splat, store
from .plan import Plan
from .tile import best_class, bound_exponents, bound_outputs, exponent, hidden_layer, sum_rows

FIRST_CUT = 3.0  # a tile is first tried without the nodes whose −log₂ h is above this, times `Plan.sides`
LAST_CUT = 50.0  # past this, it is given all the nodes


@inline
def evaluate(
    plan: Plan, channels: int, skipping: bool, summed: bool, scratch: tuple[np.ndarray, ...]
) -> tuple[Lanes, Lanes]:
    """The best class and the activation, from ever more of the nodes until the rest cannot matter.

    `tight` holds an exponent that each node exceeds over the whole tile. `bounds` holds the same until the
    node is computed in full. `near` lists the nodes in hand, which are all of them unless `skipping`.
    """
    u, exponents, hidden, bounds, tight, box, near, rank, slack = scratch
    nodes, stride = plan.node_count, np.uint32(len(plan.nodes)) // np.uint32(plan.node_count)
    if skipping:
        bound_exponents(plan.corners, u, box, bounds)
        for group in range(len(bounds) // LANES):
            store(tight, group, load(bounds, group))

    cut = FIRST_CUT * plan.sides if skipping else np.inf
    while True:
        count = _select(bounds, cut, near, rank) if skipping else nodes
        for place in range(count):
            node = item(near, place)
            store(exponents, node, exponent(plan.nodes, node * stride, u, channels, cut))
        if skipping:
            for place in range(count):
                at = np.uintp(item(near, place))
                tight[at] = bound = least(load(exponents, at))
                bounds[at] = np.inf if bound < np.float32(cut) else bound
            count = _select(tight, cut, near, rank)

        nearest = splat(np.inf)
        for place in range(count):
            nearest = minimum(load(exponents, item(near, place)), nearest)
        furthest = greatest(nearest)
        if cut == np.inf or furthest < 0.99 * cut:  # no skipped node can be the nearest
            shift = if_less(LAST_CUT if plan.scale_free else np.inf, nearest, nearest, 0.0)
            if furthest > LAST_CUT:  # all of h is near underflow for some event
                for node in range(nodes):
                    store(exponents, node, load(exponents, node) - shift)
            if skipping:
                bound_outputs(plan.reach, plan.groups, tight, cut, hidden, slack)
            hidden_layer(exponents, near, count, hidden)
            best, lead = best_class(plan, near, rank, hidden, slack)
            if summed:
                return best, sum_rows(hidden, nodes) * half_to_the(shift)
            if cut == np.inf or least(lead) > plan.rounding:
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
