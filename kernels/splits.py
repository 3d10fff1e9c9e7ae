"""Choosing samples that lie far apart, in memory that grows only with their number."""

import numpy as np

from .jit import fast_kernel, kernel


@fast_kernel
def _squared_distance(X: np.ndarray, a: int, b: int) -> float:
    total = 0.0
    for column in range(X.shape[1]):
        total += (X[a, column] - X[b, column]) ** 2
    return total


@kernel
def farthest_pair(X: np.ndarray, radius: np.ndarray) -> tuple[int, int]:
    """The two most distant rows. Rows come in falling order of `radius`, their distance from one point."""
    best, pair = -1.0, (0, 1)
    for a in range(len(X)):
        for b in range(a + 1, len(X)):
            if (radius[a] + radius[b]) ** 2 < best:  # the triangle inequality rules out all that follow
                break
            distance = _squared_distance(X, a, b)
            if distance > best:
                best, pair = distance, (a, b)
    return pair


@kernel
def farthest_first(X: np.ndarray, seeds: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """The row taken at each turn: first the `seeds`, then the one farthest from the set whose turn it is."""
    # Rows not yet taken stay packed at the front, so that each pass reads no others.
    X, rows = X.copy(), np.arange(len(X))
    nearest = np.full((turns.max() + 1, len(X)), np.inf)
    taken = np.empty(len(turns), np.int64)
    for step, turn in enumerate(turns):
        last, gap, pick = len(X) - 1 - step, nearest[turn], 0
        for i in range(last + 1):
            if step < len(seeds):
                pick = i if rows[i] == seeds[step] else pick
            elif gap[i] > gap[pick] or (gap[i] == gap[pick] and rows[i] < rows[pick]):
                pick = i
        taken[step], rows[pick] = rows[pick], rows[last]
        for column in range(X.shape[1]):
            X[pick, column], X[last, column] = X[last, column], X[pick, column]
        for other in range(len(nearest)):
            nearest[other, pick] = nearest[other, last]
        for i in range(last):
            gap[i] = min(gap[i], _squared_distance(X, i, last))
    return taken
