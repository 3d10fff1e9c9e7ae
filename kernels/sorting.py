"""A coarse sort that puts similar events in the same tile, so that most nodes are far from all of it."""

import numpy as np

from .elementary import rough_asinh
from .jit import inline
from .lanes import LANES, fma, gather, item, maximum, minimum, splat, store
from .plan import CELLS
from .tile import add_column

KEYS = CELLS**3
# A cell's number with its bits three places apart. Three of these interleave into a Z-order curve.
_SPREAD = np.array([int(f"{cell:b}", 8) for cell in range(CELLS)], np.uint16)


@inline
def tile_keys(
    channels: np.ndarray,
    grid: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    double: bool,
    cells: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Each event's place along a curve through the grid. Speed depends on it and no result does."""
    zero = splat(0.0)
    axes = zero, zero, zero, zero
    for channel in range(len(columns)):
        x = gather(rows, item(columns, channel), double) * item(channels, 6 * channel)
        axes = add_column(axes, channels, 6 * channel + 2, rough_asinh(x) - item(channels, 6 * channel + 1))
    store(cells, 0, minimum(maximum(fma(axes[0], grid[0], grid[1]), 0.0), CELLS - 1))
    store(cells, 1, minimum(maximum(fma(axes[1], grid[2], grid[3]), 0.0), CELLS - 1))
    store(cells, 2, minimum(maximum(fma(axes[2], grid[4], grid[5]), 0.0), CELLS - 1))
    for lane in range(LANES):
        first, second, third = (
            np.int32(cells[lane]),
            np.int32(cells[LANES + lane]),
            np.int32(cells[2 * LANES + lane]),
        )
        keys[lane] = 4 * item(_SPREAD, first) + 2 * item(_SPREAD, second) + item(_SPREAD, third)


@inline
def sort_by_key(keys: np.ndarray, count: int, starts: np.ndarray, order: np.ndarray) -> None:
    """A counting sort of the first `count` events."""
    for key in range(KEYS):
        starts[key] = 0
    for event in range(count):
        starts[keys[event]] += 1
    start = 0
    for key in range(KEYS):
        starts[key], start = start, start + starts[key]
    for event in range(count):
        order[starts[keys[event]]] = event
        starts[keys[event]] += 1
