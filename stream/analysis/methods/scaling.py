"""Autoscaling that is fitted on some rows and applied to others."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Autoscale:
    """Fills a missing value with the median, then gives each variable zero mean and unit variance."""

    median: np.ndarray
    mean: np.ndarray
    sd: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> "Autoscale":
        ordered, present = np.sort(X, axis=0), (~np.isnan(X)).sum(axis=0)  # NaN sorts last
        middle = np.take_along_axis(ordered, np.stack([(present - 1) // 2, present // 2]), axis=0)
        median = np.nan_to_num(middle.mean(axis=0))
        filled = np.where(np.isnan(X), median, X)
        varies = np.ptp(filled, axis=0) > 0
        # A variable that is constant here scales to zero everywhere, as nothing can be learnt about it.
        return cls(median, filled.mean(axis=0), np.where(varies, filled.std(axis=0, ddof=len(X) > 1), np.inf))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(X), self.median, X) - self.mean) / self.sd


def autoscale(X: np.ndarray) -> np.ndarray:
    """`X` with zero mean and unit variance in each column, and medians in place of NaN."""
    X = np.asarray(X, float)
    return Autoscale.fit(X)(X)


def log_offset(X: np.ndarray) -> np.ndarray:
    """What to add to each column before its logarithm: half its smallest positive value, if it has zeros."""
    return np.where((X == 0).any(axis=0), np.where(X > 0, X, np.inf).min(axis=0) / 2, 0)
