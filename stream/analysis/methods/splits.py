"""Model and test sets that are designed, and folds that keep replicates together."""

from collections.abc import Callable

import numpy as np

from ...kernels.splits import farthest_first, farthest_pair

Design = Callable[[np.ndarray, int], np.ndarray]


def kennard_stone(X: np.ndarray, n: int) -> np.ndarray:
    """`n` rows in the order chosen: the closest to the mean, then each the farthest from those before."""
    X = _checked(X, n)
    first = np.square(X - X.mean(axis=0)).sum(axis=1).argmin()
    return farthest_first(X, np.array([first]), np.zeros(n, np.int64))


def duplex(X: np.ndarray, n: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """A model set of `n` rows (by default half) and a test set of the others, each in the order chosen.

    Each set starts with the most distant pair left. They then take turns until one is full.
    """
    n = (len(X) + 1) // 2 if n is None else n
    X = _checked(X, n)
    sizes = np.array([n, len(X) - n])
    radius = np.linalg.norm(X - X.mean(axis=0), axis=1)
    free = np.argsort(-radius, kind="stable")
    seeds: list[int] = []
    for size in np.minimum(sizes, 2):
        pair = np.sort(free[list(farthest_pair(X[free], radius[free]))]) if len(free) > 1 else free
        seeds += pair[:size].tolist()
        free = free[~np.isin(free, seeds)]
    owner = np.repeat([0, 1], sizes)
    place = np.concatenate([np.arange(size) for size in sizes])
    turns = owner[np.argsort(np.maximum(place, 1), kind="stable")]
    taken = farthest_first(X, np.array(seeds), turns)
    return taken[turns == 0], taken[turns == 1]


DESIGNS: dict[str, Design] = {"kennard_stone": kennard_stone, "duplex": lambda X, n: duplex(X, n)[0]}


def model_set(design: Design, X: np.ndarray, labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Whether each row is in the model set, which is chosen within each group from the units' means.

    As in the biofilm paper, each group gives three quarters of the smallest group's number, but here never
    less than half of its own. Units that span groups are chosen among themselves.
    """
    means = unit_means(X, units)
    strata = unit_labels(labels, units)
    names, sizes = np.unique(strata, return_counts=True)
    smallest = min(len(np.unique(units[labels == group])) for group in np.unique(labels))
    chosen = np.zeros(len(means), bool)
    for name, size in zip(names, sizes, strict=True):
        members = np.flatnonzero(strata == name)
        count = max(min(smallest * 3 // 4, size - 1), (size + 1) // 2)
        chosen[members[design(means[members], count)]] = True
    return chosen[units]


def folds(labels: np.ndarray, units: np.ndarray | None, count: int, rng: np.random.Generator) -> np.ndarray:
    """The fold of each row. Whole units are dealt out in turn, group by group, to at most `count` folds."""
    units = np.arange(len(labels)) if units is None else np.unique(units, return_inverse=True)[1]
    strata = unit_labels(labels, units)
    dealt = np.lexsort((rng.random(len(strata)), strata))
    return (np.argsort(dealt) % count)[units]


def unit_labels(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The label of each unit 0, 1, ..., or −1 where its rows have several."""
    found = np.empty(units.max() + 1, np.int64)
    found[units] = labels
    found[units[found[units] != labels]] = -1
    return found


def unit_means(X: np.ndarray, units: np.ndarray) -> np.ndarray:
    sizes = np.bincount(units)
    return np.add.reduceat(X[np.argsort(units, kind="stable")], sizes.cumsum() - sizes) / sizes[:, None]


def _checked(X: np.ndarray, n: int) -> np.ndarray:
    X = np.ascontiguousarray(X, float)
    if X.ndim != 2 or not np.isfinite(X).all():
        raise ValueError("X must be samples × variables, with no missing or infinite value")
    if not 1 <= n <= len(X):
        raise ValueError(f"cannot choose {n} of {len(X)} samples")
    return X
