"""Accuracy on held-out samples, beside what chance gives."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numba import config
from threadpoolctl import threadpool_limits

from .learners import fit
from .splits import folds, unit_labels

FOLDS = 5
SIGNIFICANCE = 0.05
PERMUTATIONS = 1999
# Each pair of samples in different folds votes on each other's class, which can double the variance of a
# cross-validated accuracy under chance, compared with that of fixed predictions.
CROSS_VALIDATION_SPREAD = np.sqrt(2)

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Accuracy:
    correct: float
    balanced: float  # the mean of the groups' correct rates
    by_group: np.ndarray
    chance_correct: float
    chance_balanced: float
    chance_limit: float  # chance gives a higher balanced accuracy one time in twenty
    p_value: float


class Shuffler:
    """Shuffles labels so that replicates stay together: among whole units, or inside one that has several."""

    def __init__(self, labels: np.ndarray, units: np.ndarray) -> None:
        units = np.unique(units, return_inverse=True)[1]
        stratum = np.where(unit_labels(labels, units)[units] < 0, units, -1)
        cells, self.cell = np.unique(np.column_stack([stratum, units, labels]), axis=0, return_inverse=True)
        self._stratum, self._labels = cells[:, 0], cells[:, 2].astype(np.int16)

    def cells(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Shuffles × cells, where a cell is the rows of one unit with one label."""
        if (self._stratum < 0).all():
            return rng.permuted(np.tile(self._labels, (count, 1)), axis=1)
        return self._labels[np.argsort(self._stratum + rng.random((count, len(self._labels))), axis=1)]

    def rows(self, rng: np.random.Generator) -> np.ndarray:
        return self.cells(1, rng)[0, self.cell].astype(np.int64)


def rates(labels: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """The correct rate and the balanced accuracy."""
    right = labels == predicted
    return float(right.mean()), float(np.mean([right[labels == group].mean() for group in np.unique(labels)]))


def group_rates(labels: np.ndarray, predicted: np.ndarray, groups: int) -> np.ndarray:
    sizes = np.bincount(labels, minlength=groups)
    return np.bincount(labels, labels == predicted, groups) / np.where(sizes, sizes, np.nan)


def beside_chance(
    labels: np.ndarray, predictions: dict[str, np.ndarray], units: np.ndarray, rng: np.random.Generator
) -> dict[str, Accuracy]:
    """Score cross-validated predictions against the true labels and against shuffled ones."""
    groups, shuffler = labels.max() + 1, Shuffler(labels, units)
    shuffled = shuffler.cells(PERMUTATIONS, rng)
    # Cells × (methods + 1): how many rows each method put in a group, and then how many there are.
    answers = np.column_stack([*predictions.values()])
    correct, balanced = np.zeros((2, PERMUTATIONS, len(predictions)))
    present = np.unique(labels)
    for group in present:
        counted = np.zeros((shuffled.shape[1], len(predictions) + 1), np.float32)
        np.add.at(counted, shuffler.cell, np.column_stack([answers == group, np.ones(len(labels))]))
        totals = (shuffled == group).astype(np.float32) @ counted
        correct += totals[:, :-1] / len(labels)
        balanced += totals[:, :-1] / totals[:, -1:] / len(present)
    balanced = balanced.mean(axis=0) + CROSS_VALIDATION_SPREAD * (balanced - balanced.mean(axis=0))
    scored = {}
    for (name, predicted), by_chance, null in zip(predictions.items(), correct.T, balanced.T, strict=True):
        observed = rates(labels, predicted)
        p_value = (1 + (null >= observed[1] - 1e-6).sum()) / (1 + PERMUTATIONS)
        limit = min(1.0, np.quantile(null, 0.95))
        by_group = group_rates(labels, predicted, groups)
        scored[name] = Accuracy(*observed, by_group, by_chance.mean(), null.mean(), limit, p_value)
    return scored


def cross_validate(
    methods: list[str], X: np.ndarray, labels: np.ndarray, units: np.ndarray, seed: int = 0
) -> dict[str, Accuracy]:
    """Five folds of whole `units`. Filling, scaling, selection and tuning all see the training rows only."""
    rng = np.random.default_rng(seed)
    fold = folds(labels, units, FOLDS, rng)
    predictions = {name: np.empty_like(labels) for name in methods}

    def predict(number: int) -> None:
        out = fold == number
        fitted = fit(methods, X[~out], labels[~out], units[~out], seed)
        for name in methods:
            predictions[name][out] = fitted.predict(name, X[out])

    on_every_core(predict, range(fold.max() + 1), X.size)
    return beside_chance(labels, predictions, units, rng)


def on_every_core(function: Callable[[Item], Answer], items: Iterable[Item], values: int) -> list[Answer]:
    """Map over threads, unless a table of so few `values` would leave them queueing for the GIL."""
    if values < 5000:
        return [function(item) for item in items]
    with threadpool_limits(1), ThreadPoolExecutor(min(8, config.NUMBA_DEFAULT_NUM_THREADS)) as pool:
        return list(pool.map(function, items))
