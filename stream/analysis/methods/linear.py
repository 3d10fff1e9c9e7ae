"""Linear discriminants: the learning machine, adaptive least squares and variance feature selection."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ...kernels.learners import learning_machine


class LinearDiscriminant(ClassifierMixin, BaseEstimator):
    """One plane between two classes, or one for each class against all others. Expects autoscaled data.

    `fit` takes the `groups` of replicates, which any validation inside it holds out together.
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=float, order="C")
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("a discriminant needs two classes, and there is 1 class")
        units = np.arange(len(X)) if groups is None else np.unique(groups, return_inverse=True)[1]
        rng = np.random.default_rng(self.random_state)
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        self.details_: list[dict[str, object]] = []
        planes = np.array([self._plane(X, np.where(labels == k, 1.0, -1.0), units, rng) for k in positives])
        self.coef_, self.intercept_ = planes[:, :-1], planes[:, -1]
        self.support_ = (self.coef_ != 0).any(axis=0)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        scores = validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.coef_) == 1 else scores

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def _plane(self, X: np.ndarray, y: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The weights, then the bias, for targets `y` of ±1."""
        raise NotImplementedError


class LinearLearningMachine(LinearDiscriminant):
    """Error-correction feedback. Where no plane separates the classes, the best that was met."""

    def _plane(self, X: np.ndarray, y: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        patterns = _patterns(X, y)[rng.permutation(len(X))]
        start = rng.standard_normal(patterns.shape[1]) * 1e-3 + _importance(y) @ _patterns(X, y)
        passes = max(100, 40_000 // len(X))
        plane = learning_machine(patterns, start, _importance(patterns[:, -1]), passes)
        return plane / np.linalg.norm(plane[:-1])  # scores are distances, so those of classes compare


class AdaptiveLeastSquares(LinearDiscriminant):
    """Least squares, refitted to targets that push on the misclassified samples only."""

    def _plane(self, X: np.ndarray, y: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        patterns, importance = _patterns(X, y), _importance(y)
        weighted = patterns * np.sqrt(importance)[:, None]
        # The pseudo-inverse, by way of the smaller Gram matrix.
        tall = weighted if len(weighted) >= weighted.shape[1] else weighted.T
        inverse = np.linalg.pinv(tall.T @ tall, 1e-12, hermitian=True) @ tall.T
        solver = (inverse if tall is weighted else inverse.T) * np.sqrt(importance)
        targets = np.ones(len(X))
        planes, errors = [], []
        for _ in range(30):
            planes.append(solver @ targets)
            margin = patterns @ planes[-1]
            errors.append(importance @ (margin <= 0))
            # The correction is largest next to the plane, where it can change the outcome.
            targets = margin + (margin <= 0) * (0.1 / (np.abs(margin) + 0.45) ** 2 + 0.1)
        return planes[np.argmin(errors)]


class VarianceSelected(AdaptiveLeastSquares):
    """Adaptive least squares on the variables that `variance_selection` keeps."""

    def _plane(self, X: np.ndarray, y: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        kept = variance_selection(X, y, most=max(1, (units.max() + 1) // 3), seed=rng)
        plane = np.zeros(X.shape[1] + 1)
        plane[[*kept, -1]] = super()._plane(X[:, kept], y, units, rng)
        return plane


def variance_selection(
    X: np.ndarray, y: np.ndarray, most: int | None = None, seed: int | np.random.Generator = 0
) -> np.ndarray:
    """The columns whose weights stay steady when learning machines start from different planes.

    The least steady quarter goes in each round: down to `most`, and then for as long as the two classes in
    `y` are separated as well as before.
    """
    rng, X = np.random.default_rng(seed), np.asarray(X, float)
    y = np.where(np.asarray(y) == np.max(y), 1.0, -1.0)
    kept = chosen = np.arange(X.shape[1])
    passes, least = int(np.clip(5000 // len(X), 3, 30)), np.inf
    while len(kept):
        patterns = _patterns(X[:, kept], y)[rng.permutation(len(X))]
        importance = _importance(patterns[:, -1])
        starts = rng.standard_normal((12, len(kept) + 1))
        planes = np.array([learning_machine(patterns, start, importance, passes) for start in starts])
        planes /= np.linalg.norm(planes, axis=1, keepdims=True)
        errors = (importance @ (patterns @ planes.T <= 0)).min()
        if most is None or len(kept) <= most:
            if errors > least + 0.01:
                break
            chosen, least = kept, min(least, errors)
        steadiness = np.abs(planes.mean(axis=0)) / (planes.std(axis=0) + 1e-12)
        count = len(kept) * 3 // 4 if most is None or len(kept) <= 4 * most else len(kept) // 2
        kept = np.sort(kept[np.argsort(-steadiness[:-1])[:count]])
    return chosen


def _patterns(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rows with a constant for the bias, signed so that a right answer is a positive product."""
    return np.ascontiguousarray(np.column_stack([X, np.ones(len(X))]) * y[:, None])


def _importance(y: np.ndarray) -> np.ndarray:
    """Weights that sum to a half in each class."""
    return 0.5 / np.where(y > 0, (y > 0).sum(), (y < 0).sum())
