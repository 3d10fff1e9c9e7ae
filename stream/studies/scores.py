"""Shares of events, with every species counting alike however many events it has."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class RejectionCurve:
    theta: np.ndarray
    known: np.ndarray  # the share rejected at each θ; NaN where there are no such events
    novel: np.ndarray


def species_means(values: np.ndarray, labels: np.ndarray, classes: int = 0) -> np.ndarray:
    """NaN for a species with no events."""
    counts = np.bincount(labels, minlength=classes)
    return np.bincount(labels, values, classes) / np.where(counts, counts, np.nan)


def balanced(values: np.ndarray, labels: np.ndarray) -> float:
    return float(np.nanmean(species_means(values, labels))) if len(labels) else np.nan


def balanced_error(values: np.ndarray, labels: np.ndarray) -> float:
    """The standard error of `balanced`, from the number of events alone."""
    mean, counts = species_means(values, labels), np.bincount(labels)
    variance = species_means((values - mean[labels]) ** 2, labels) / np.maximum(counts - 1, 1)
    return float(np.sqrt(np.nansum(variance)) / np.count_nonzero(counts))


def event_weights(labels: np.ndarray) -> np.ndarray:
    """Each event's part in a balanced share."""
    counts = np.bincount(labels)
    return 1 / (counts[labels] * np.count_nonzero(counts))


def rejected_shares(activation: np.ndarray, labels: np.ndarray, thetas: np.ndarray) -> np.ndarray:
    """The balanced share of events below each of the rising `thetas`."""
    if not len(labels):
        return np.full(len(thetas), np.nan)
    first_to_reject = np.searchsorted(thetas, activation, side="right")
    return np.bincount(first_to_reject, event_weights(labels), len(thetas) + 1).cumsum()[:-1]


def theta_rejecting(shares: float | np.ndarray, activation: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The θ that rejects no more than each balanced share of the events."""
    return np.quantile(activation, shares, weights=event_weights(labels), method="inverted_cdf")


def theta_grid(activation: np.ndarray) -> np.ndarray:
    """From no rejection to nearly complete: the largest node is at most 1, but a sum of nodes is not."""
    return np.linspace(0, max(1.0, float(np.quantile(activation, 0.99))) if len(activation) else 1, 101)


def percent(share: float) -> str:
    return "–" if np.isnan(share) else f"{share:.1%}"
