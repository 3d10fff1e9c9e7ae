"""A network's numbers, laid out in the order in which the classifier reads them."""

from typing import NamedTuple

import numpy as np

from .lanes import LANES

BLOCK = 4  # rows of a node's triangle, or classes, that are summed at once; also the number of axes
CORNER = BLOCK + BLOCK * (BLOCK + 1) // 2  # numbers in a block besides its full columns
CELLS = 16  # along each of the three axes that events are sorted on


class Plan(NamedTuple):
    """The first `BLOCK` channels are replaced by axes: the directions in which the nodes differ most.

    With u for the axes and the other channels, a node is h = 2^−|T u + t|², where T is a lower triangle.
    Its first rows involve the axes alone, which gives a cheap lower bound on the exponent.
    """

    order: np.ndarray  # the channels, in the kernel's order
    channels: np.ndarray  # for each: 1 / cofactor, the mean of asinh, and its weight in each axis
    grid: np.ndarray  # for each axis: cells to the unit, and the cell at zero
    nodes: np.ndarray  # for each node and block of rows: offsets, full columns, triangular corner
    corners: np.ndarray  # for each `LANES` nodes: the first block of `nodes`, a node to a lane
    weights: np.ndarray  # for each block of classes and each node: its weight for each of the classes
    spans: np.ndarray  # for each block of classes: the first node that feeds it, and one past the last
    bias: np.ndarray
    reach: np.ndarray  # for each `LANES` classes and each node that feeds them: the size of its weights
    groups: np.ndarray  # for each `LANES` classes: the first of those nodes and one past the last, in blocks
    sides: float  # 1 if a skipped node can only raise an output, and 2 if it may lower one too
    node_count: int
    rounding: float  # bounds the float32 error in a difference of two outputs
    scale_free: bool  # with no bias, scaling all of h keeps the order of the outputs
    skipping: bool  # whether the nodes are far enough apart to repay sorting the events
    whitening: np.ndarray  # nodes × channels × channels: t is minus this times the centre; for `move_plan`


def make_plan(
    transform: tuple[np.ndarray, np.ndarray, np.ndarray],
    centres: np.ndarray,
    covariances: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
) -> Plan:
    """`transform` is cofactor, mean and spread; h = exp(−(z − centre)ᵀ covariance⁻¹ (z − centre))."""
    cofactor, mean, spread = transform
    nodes, channels = centres.shape
    axes = _axes(centres, covariances)
    order = _replaceable_first(axes)
    basis = np.vstack([axes, np.eye(channels)[order[len(axes) :]]])
    placed = centres @ basis.T
    triangles = np.linalg.inv(np.linalg.cholesky(basis @ covariances @ basis.T * np.log(2)))
    whitening = triangles @ basis
    offsets = _offsets(whitening, centres)

    extra = max(BLOCK - channels, 0)  # with too few channels, one is read again and given no weight
    table = np.column_stack([1 / cofactor, mean, np.pad(axes / spread, [(0, extra), (0, 0)]).T])[order]
    table = np.pad(table, [(0, extra), (0, 0)])
    triangles[:, :, BLOCK:] /= spread[order[BLOCK:]]
    packed = _pack(np.pad(triangles, [(0, 0), (0, extra), (0, extra)]), np.pad(offsets, [(0, 0), (0, extra)]))

    # Axes are in units of a typical node's width, so the grid has a margin of half of that.
    low, high = (np.pad(limit, (0, extra))[:BLOCK] for limit in (placed.min(axis=0), placed.max(axis=0)))
    fineness = CELLS / (high - low + 1)
    sizes = np.pad(1.001 * np.abs(weights), [(0, -len(weights) % LANES), (0, -nodes % BLOCK)])
    sizes = sizes.reshape(-1, LANES, sizes.shape[1]).mT
    groups = BLOCK * _spans(sizes.reshape(len(sizes), -1, BLOCK * LANES).max(axis=2) > 0)
    blocks = np.pad(weights, [(0, -len(weights) % BLOCK), (0, 0)]).reshape(-1, BLOCK, nodes)
    sides = 2.0 if (weights < 0).any() else 1.0
    # Skipping has to repay the sort, in operations, and the tiles that need a second try.
    far = _far_nodes(triangles, offsets, placed, 10 * sides)
    return Plan(
        order=np.pad(order, (0, extra)),
        channels=_flat(table),
        grid=_flat(np.column_stack([fineness, (0.5 - low) * fineness])),
        nodes=_flat(packed),
        corners=_corners(_flat(packed).reshape(nodes, -1)),
        weights=_flat(blocks.mT),
        spans=_spans(np.abs(blocks).max(axis=1) > 0).ravel(),
        bias=_flat(np.pad(bias, (0, -len(bias) % BLOCK), constant_values=-1e30)),
        reach=_flat(np.vstack([own[first:last] for own, (first, last) in zip(sizes, groups, strict=True)])),
        groups=groups.ravel(),
        sides=sides,
        node_count=nodes,
        rounding=float(1e-6 * (np.abs(weights).sum(axis=1) + np.abs(bias)).max()),
        scale_free=not bias.any(),
        skipping=bool(far > nodes / 4 and far * packed.shape[1] > 200 + 20 * channels),
        whitening=np.ascontiguousarray(whitening),
    )


def move_plan(plan: Plan, cofactor: np.ndarray, centres: np.ndarray) -> Plan:
    """The plan of the same network with other cofactors and centres, in far less time than `make_plan`.

    The axes and the grid stay. They decide how much is skipped, and never a result.
    """
    table = plan.channels.reshape(len(plan.order), -1).copy()
    table[: len(cofactor), 0] = 1 / cofactor[plan.order[: len(cofactor)]]

    offsets = np.zeros((plan.node_count, len(plan.order)))
    offsets[:, : len(cofactor)] = _offsets(plan.whitening, centres)
    packed = plan.nodes.reshape(plan.node_count, -1).copy()
    at = 0
    for start in _block_starts(len(plan.order)):
        packed[:, at : at + BLOCK] = offsets[:, start : start + BLOCK]
        at += BLOCK * start + CORNER
    return plan._replace(channels=_flat(table), nodes=packed.ravel(), corners=_corners(packed))


def _offsets(whitening: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return -(whitening @ centres[:, :, None])[:, :, 0]


def _corners(packed: np.ndarray) -> np.ndarray:
    corners = np.zeros((-(-len(packed) // LANES) * LANES, CORNER), np.float32)
    corners[: len(packed)] = packed[:, :CORNER]
    return corners.reshape(-1, LANES, CORNER).mT.ravel()


def _block_starts(channels: int) -> tuple[int, ...]:
    """Blocks start at row 0 and then end flush with the last row, so the second may overlap the first."""
    return (0, *range(channels % BLOCK or BLOCK, channels - BLOCK + 1, BLOCK))


def _axes(centres: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Fisher's discriminants: the directions in which the centres are furthest apart, in node widths."""
    whiten = np.linalg.cholesky(np.linalg.inv(covariances).mean(axis=0)).T
    white = (centres - centres.mean(axis=0)) @ whiten.T
    return np.linalg.eigh(white.T @ white)[1].T[::-1][:BLOCK] @ whiten


def _replaceable_first(axes: np.ndarray) -> np.ndarray:
    """The channels, led by those that the axes can stand in for: the pivots of a Gaussian elimination."""
    rest, pivots = axes.copy(), []
    for row in rest:
        pivots.append(pivot := np.abs(row).argmax())
        rest -= np.outer(rest[:, pivot] / row[pivot], row)
    return np.array(pivots + [channel for channel in range(axes.shape[1]) if channel not in pivots])


def _far_nodes(triangles: np.ndarray, offsets: np.ndarray, centres: np.ndarray, far: float) -> float:
    """How many nodes a tile at one of the centres could usually skip."""
    some = centres[:: 1 + len(centres) // 100, :BLOCK]
    rows = triangles[:, :BLOCK, :BLOCK] @ some.T + offsets[:, :BLOCK, None]
    return np.count_nonzero((rows**2).sum(axis=1) > far) / len(some)


def _pack(triangles: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    parts = []
    column, row = np.triu_indices(BLOCK)
    for start in _block_starts(offsets.shape[1]):
        rows = triangles[:, start : start + BLOCK]
        full = rows[:, :, :start].mT.reshape(len(rows), -1)
        parts += [offsets[:, start : start + BLOCK], full, rows[:, row, start + column]]
    return np.hstack(parts)


def _spans(used: np.ndarray) -> np.ndarray:
    """For each row, its first column that is used, and one past its last."""
    return np.column_stack([used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)])


def _flat(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) < 1e-30, 0, values).astype(np.float32).ravel()
