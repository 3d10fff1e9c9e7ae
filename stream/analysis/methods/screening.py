"""Screening variables against nuisance variables (Jurs, Lavine and Stouch). Labels of −1 are missing."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata


def single_variable_success(X: np.ndarray, labellings: Sequence[np.ndarray]) -> np.ndarray:
    """Labellings × variables: how well each variable alone classifies, from 0 for guessing to 1.

    A sample goes to the class whose mean rank is nearest, and classes weigh alike. The rescaling lets a
    labelling with two classes be compared with one that has eight.
    """
    ranks = rankdata(X, axis=0).astype(np.float32)
    success = np.zeros((len(labellings), X.shape[1]))
    for row, labels in zip(success, labellings, strict=True):
        members = [ranks[labels == label] for label in np.unique(labels[labels >= 0])]
        if len(members) < 2:
            continue
        centres = np.array([own.mean(axis=0) for own in members])
        for own, centre in zip(members, centres, strict=True):
            below = np.where(centres < centre, centres, -np.inf).max(axis=0)
            above = np.where(centres > centre, centres, np.inf).min(axis=0)
            nearest = (2 * own > below + centre) & (2 * own <= above + centre)
            row += nearest.mean(axis=0) / (centres == centre).sum(axis=0)
        row[:] = (row - 1) / (len(members) - 1)
    return success


def screen(X: np.ndarray, labels: np.ndarray, nuisances: Sequence[np.ndarray], most: int) -> np.ndarray:
    """At most `most` columns, best first, that classify `labels` better than they classify any nuisance."""
    success = single_variable_success(X, [labels, *nuisances])
    margin = success[0] - success[1:].max(axis=0, initial=0)
    return np.argsort(-margin, kind="stable")[: min(most, (margin > 1e-9).sum())]
