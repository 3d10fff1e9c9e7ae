"""The inner loops of the linear learning machine and of tree pruning."""

import numpy as np

from .jit import fast_kernel, kernel


@fast_kernel
def _dot(patterns: np.ndarray, row: int, weights: np.ndarray) -> float:
    total = 0.0
    for column in range(len(weights)):
        total += patterns[row, column] * weights[column]
    return total


@kernel
def learning_machine(
    patterns: np.ndarray, weights: np.ndarray, importance: np.ndarray, passes: int
) -> np.ndarray:
    """Weights that give every row of `patterns` a positive product, or else the best of any pass.

    Each error reflects the plane to the other side of its pattern: w ← w − 2 (w·x) x / (x·x).
    """
    best, least = weights.copy(), np.inf
    weights = weights.copy()
    for _ in range(passes):
        errors = 0.0
        for row in range(len(patterns)):
            errors += importance[row] * (_dot(patterns, row, weights) <= 0)
        if errors < least:
            best, least = weights.copy(), errors
        if errors == 0:
            break
        for row in range(len(patterns)):
            product = _dot(patterns, row, weights)
            if product <= 0:
                step = -2 * product / _dot(patterns, row, patterns[row])
                for column in range(len(weights)):
                    weights[column] += step * patterns[row, column]
    return best


@kernel
def pruned_errors(
    left: np.ndarray, right: np.ndarray, cost: np.ndarray, errors: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """For each penalty, the `errors` of the subtree that minimises Σ (cost + penalty) over its leaves.

    `cost` and `errors` are each node's own, were it a leaf. Children follow their parents; a leaf has −1.
    """
    found = np.empty(len(penalties))
    least, wrong = np.empty(len(left)), np.empty(len(left))
    for index, penalty in enumerate(penalties):
        for node in range(len(left) - 1, -1, -1):
            least[node], wrong[node] = cost[node] + penalty, errors[node]
            if left[node] >= 0 and least[left[node]] + least[right[node]] < least[node]:
                least[node] = least[left[node]] + least[right[node]]
                wrong[node] = wrong[left[node]] + wrong[right[node]]
        found[index] = wrong[0]
    return found
