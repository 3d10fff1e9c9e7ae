"""The network's equations for one tile of events, an event to a lane. `Plan` describes the arrays."""

import numpy as np

from .elementary import exp_asinh, half_to_the, signed_log
from .jit import inline
from .lanes import (
    LANES,
    Lanes,
    any_less,
    fma,
    gather,
    greatest,
    if_less,
    item,
    join,
    least,
    load,
    magnitude,
    maximum,
    minimum,
    splat,
    store,
)
from .plan import BLOCK, Plan

Sums = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def four(table: np.ndarray, at: int) -> Sums:
    return (
        splat(item(table, at)),
        splat(item(table, at + 1)),
        splat(item(table, at + 2)),
        splat(item(table, at + 3)),
    )


@inline
def add_column(sums: Sums, table: np.ndarray, at: int, x: Lanes) -> Sums:
    """Four sums, each plus its own weight times x."""
    return (
        fma(item(table, at), x, sums[0]),
        fma(item(table, at + 1), x, sums[1]),
        fma(item(table, at + 2), x, sums[2]),
        fma(item(table, at + 3), x, sums[3]),
    )


@inline
def transform(
    channels: np.ndarray, columns: np.ndarray, rows: np.ndarray, double: bool, u: np.ndarray
) -> Lanes:
    """Fill `u` with the axes and the other channels. Return NaN for an invalid event, and else zero."""
    flaw = zero = splat(0.0)
    axes = zero, zero, zero, zero
    for channel in range(len(columns)):
        x = gather(rows, item(columns, channel), double)
        flaw = fma(x, zero, flaw)
        store(u, channel, x * item(channels, 6 * channel))
    store(u, len(columns), zero)  # to make up a pair
    for channel in range(0, len(columns), 2):
        store(u, channel, exp_asinh(join(load(u, channel), load(u, channel + 1))))
    for channel in range(0, len(columns), 2):
        store(u, channel, signed_log(join(load(u, channel), load(u, channel + 1))))
    for channel in range(len(columns)):
        z = load(u, channel) - item(channels, 6 * channel + 1)
        store(u, channel, z)
        axes = add_column(axes, channels, 6 * channel + 2, z)
    store(u, 0, axes[0])
    store(u, 1, axes[1])
    store(u, 2, axes[2])
    store(u, 3, axes[3])
    return flaw


@inline
def exponent(nodes: np.ndarray, at: int, u: np.ndarray, channels: int, cut: float) -> Lanes:
    """−log₂ h = |T u + t|², for the node at `nodes[at]`, or a part of it that takes all lanes to `cut`."""
    squares = _block(nodes, at, u, 0, BLOCK, splat(0.0))
    start, at = channels % BLOCK, at + 14
    # The rows that do not fill a block come next, while rows are short. LLVM drops the unused sums.
    if start == 1:
        squares = _block(nodes, at, u, 1, 1, squares)
    elif start == 2:
        squares = _block(nodes, at, u, 2, 2, squares)
    elif start == 3:
        squares = _block(nodes, at, u, 3, 3, squares)
    start, at = start + BLOCK, at + (BLOCK * start + 14) * (start > 0)
    while start < channels:
        if start + BLOCK < channels and cut < np.inf and not any_less(squares, cut):
            break
        squares = _block(nodes, at, u, start, BLOCK, squares)
        start, at = start + BLOCK, at + BLOCK * start + 14
    return squares


@inline
def _block(nodes: np.ndarray, at: int, u: np.ndarray, start: int, rows: int, squares: Lanes) -> Lanes:
    """`squares` plus those of the last `rows` of the four rows from `start` on."""
    sums, column = four(nodes, at), 0
    while column < start:
        at += BLOCK
        sums = add_column(sums, nodes, at, load(u, column))
        column += 1
    a, b, c, d = add_column(sums, nodes, at + 4, load(u, start))
    x = load(u, start + 1)
    b, c, d = fma(item(nodes, at + 8), x, b), fma(item(nodes, at + 9), x, c), fma(item(nodes, at + 10), x, d)
    x = load(u, start + 2)
    c, d = fma(item(nodes, at + 11), x, c), fma(item(nodes, at + 12), x, d)
    d = fma(item(nodes, at + 13), load(u, start + 3), d)
    squares = fma(a, a, squares) if rows > 3 else squares
    squares = fma(b, b, squares) if rows > 2 else squares
    squares = fma(c, c, squares) if rows > 1 else squares
    return fma(d, d, squares)


@inline
def bound_exponents(corners: np.ndarray, u: np.ndarray, box: np.ndarray, bounds: np.ndarray) -> None:
    """For each node, an exponent that no event of the tile is below. Here the lanes are nodes.

    The events lie in a box on the axes, and over a box each row of T u + t keeps within an interval.
    """
    for axis in range(BLOCK):
        low, high = least(load(u, axis)), greatest(load(u, axis))
        store(box, 2 * axis, (splat(high) + low) * 0.5)
        store(box, 2 * axis + 1, (splat(high) - low) * 0.5)
    for group in range(len(bounds) // LANES):
        squares = splat(0.0)
        for row in range(BLOCK):
            middle, slack = load(corners, 14 * group + row), splat(0.0)
            for axis in range(row + 1):
                weight = load(corners, 14 * group + BLOCK + row + axis * (7 - axis) // 2)
                middle = fma(weight, load(box, 2 * axis), middle)
                slack = fma(magnitude(weight), load(box, 2 * axis + 1), slack)
            gap = maximum(magnitude(middle) - slack, 0.0)
            squares = fma(gap, gap, squares)
        store(bounds, group, minimum(squares, 1e9))


@inline
def bound_outputs(
    reach: np.ndarray, groups: np.ndarray, bounds: np.ndarray, cut: float, most: np.ndarray, slack: np.ndarray
) -> None:
    """For each class, how far the nodes whose bound is `cut` or more could move its output."""
    for group in range(len(bounds) // LANES):
        bound = load(bounds, group)
        store(most, group, if_less(bound, cut, 0.0, half_to_the(bound)))
    row, zero = 0, splat(0.0)
    for group in range(len(groups) // 2):  # here the lanes are classes
        a, b, c, d, node = zero, zero, zero, zero, item(groups, 2 * group)
        while node < item(groups, 2 * group + 1):
            a, b = (
                fma(load(reach, row), item(most, node), a),
                fma(load(reach, row + 1), item(most, node + 1), b),
            )
            c = fma(load(reach, row + 2), item(most, node + 2), c)
            d = fma(load(reach, row + 3), item(most, node + 3), d)
            node, row = node + BLOCK, row + BLOCK
        store(slack, group, (a + b) + (c + d))


@inline
def hidden_layer(exponents: np.ndarray, near: np.ndarray, count: int, hidden: np.ndarray) -> None:
    """Fill `hidden` with the h of each near node."""
    for place in range(0, count, 2):
        first, second = item(near, place), item(near, min(place + 1, count - 1))
        store(hidden, place, half_to_the(join(load(exponents, first), load(exponents, second))))


@inline
def best_class(
    plan: Plan, near: np.ndarray, rank: np.ndarray, hidden: np.ndarray, slack: np.ndarray
) -> tuple[Lanes, Lanes]:
    """The class with the largest W h + b + slack, and the least that its lead can be without the slack.

    `rank[k]` is the number of near nodes before node k.
    """
    top = splat(0.0), splat(0.0), splat(-np.inf), splat(-np.inf)
    for block in range(len(plan.bias) // BLOCK):
        label, start = BLOCK * block, block * plan.node_count
        sums = add_column(four(plan.bias, label), slack, label, splat(1.0))
        place, stop = item(rank, item(plan.spans, 2 * block)), item(rank, item(plan.spans, 2 * block + 1))
        while place < stop:
            sums = add_column(sums, plan.weights, BLOCK * (start + item(near, place)), load(hidden, place))
            place += 1
        top = _rank(top, label, slack, sums[0])
        top = _rank(top, label + 1, slack, sums[1])
        top = _rank(top, label + 2, slack, sums[2])
        top = _rank(top, label + 3, slack, sums[3])
    best, its_slack, first, second = top
    return best, first - second - its_slack * plan.sides


@inline
def _rank(top: Sums, label: int, slack: np.ndarray, output: Lanes) -> Sums:
    best, its_slack, first, second = top
    return (
        if_less(first, output, label, best),
        if_less(first, output, item(slack, label), its_slack),
        maximum(output, first),
        maximum(minimum(output, first), second),
    )


@inline
def sum_rows(rows: np.ndarray, count: int) -> Lanes:
    result = splat(0.0)
    for row in range(count):
        result = result + load(rows, row)
    return result
