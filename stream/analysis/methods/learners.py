"""The classifiers by name, each fitted together with its scaling."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from .cart import CART
from .linear import AdaptiveLeastSquares, LinearLearningMachine, VarianceSelected
from .pls import DPLS, UVEDPLS
from .scaling import Autoscale

NEIGHBOURS = 3


class NearestNeighbours(KNeighborsClassifier):
    def __init__(self, random_state: int = 0) -> None:
        super().__init__(NEIGHBOURS, algorithm="brute")
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> "NearestNeighbours":
        self.n_neighbors = min(NEIGHBOURS, np.unique(y, return_counts=True)[1].min())
        return super().fit(X, y)


LEARNERS: dict[str, Any] = {
    "cart": CART,
    "dpls": DPLS,
    "uve-dpls": UVEDPLS,
    "knn": NearestNeighbours,
    "llm": LinearLearningMachine,
    "als": AdaptiveLeastSquares,
    "vfs-als": VarianceSelected,
}


@dataclass(frozen=True)
class Fitted:
    scale: Autoscale
    estimators: dict[str, Any]  # none, where the training rows allowed no choice
    commonest: int

    def predict(self, method: str, X: np.ndarray) -> np.ndarray:
        if not self.estimators:
            return np.full(len(X), self.commonest)
        return self.estimators[method].predict(self.scale(X))


def fit(methods: list[str], X: np.ndarray, labels: np.ndarray, units: np.ndarray, seed: int) -> Fitted:
    """Fit the scaling and each method to these rows, and to nothing else."""
    scale = Autoscale.fit(X)
    scaled = scale(X)
    can_learn = np.ptp(labels) > 0 and np.ptp(units) > 0 and scaled.any()
    estimators = {name: LEARNERS[name](seed).fit(scaled, labels, units) for name in methods if can_learn}
    return Fitted(scale, estimators, int(np.bincount(labels).argmax()))
