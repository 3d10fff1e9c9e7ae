"""From counts of labels to numbers of cells: n ≈ M a, solved for a ≥ 0."""

import numpy as np

from .jit import fast_kernel

# Later rounds move only along directions that the counts hardly constrain, where they fit the errors of M.
ROUNDS = 50
SETTLED = 2e-3  # a round's largest change, in counting errors


@fast_kernel
def unmix(counts: np.ndarray, confusion: np.ndarray, cells: np.ndarray) -> None:
    """Fill `cells` (samples × classes) with the Poisson maximum-likelihood a, by expectation-maximisation.

    `confusion[c, j]` is the chance that a cell of class c gets label j.
    """
    classes = len(confusion)
    kept, turned = np.zeros(classes), np.empty((classes, classes))
    for true in range(classes):
        for label in range(classes):
            kept[true] += confusion[true, label]
            turned[label, true] = confusion[true, label]
    ratio = np.empty(classes)
    for sample in range(len(counts)):
        a = cells[sample]
        for true in range(classes):
            a[true] = counts[sample, true] / kept[true]
        for _ in range(ROUNDS):
            for label in range(classes):
                ratio[label] = counts[sample, label] / (_dot(turned[label], a) + 1e-30)
            change = 0.0
            for true in range(classes):
                step = a[true] * (_dot(confusion[true], ratio) / kept[true] - 1)
                a[true] += step
                change = max(change, step * step / (a[true] + 1))
            if change < SETTLED**2:
                break


@fast_kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    result = 0.0
    for at in range(len(a)):
        result += a[at] * b[at]
    return result
