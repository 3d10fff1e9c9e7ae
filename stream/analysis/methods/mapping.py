"""Maps of samples in a few dimensions: principal components, and Sammon's nonlinear map."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Components:
    scores: np.ndarray  # samples × components
    loadings: np.ndarray  # variables × components
    explained: np.ndarray  # each component's share of the variance


def principal_components(X: np.ndarray) -> Components:
    """Every component of `X`, which is centred but not rescaled. The largest loading of each is positive."""
    X = np.asarray(X, float)
    left, singular, right = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    rank = max(1, int((singular > 1e-12 * singular[0]).sum()))
    sign = np.sign(right[np.arange(rank), np.abs(right[:rank]).argmax(axis=1)])
    explained = singular[:rank] ** 2 / (singular**2).sum()
    return Components(left[:, :rank] * singular[:rank] * sign, right[:rank].T * sign, explained)


def sammon(X: np.ndarray) -> tuple[np.ndarray, float]:
    """Points in a plane whose distances are closest to those of `X` by Sammon's stress, and that stress."""
    from scipy.optimize import minimize
    from scipy.spatial.distance import pdist, squareform

    wanted = pdist(X)
    unit = wanted.mean()
    wanted /= unit
    # The stress divides by each distance, so duplicates of a sample carry no weight.
    weight = np.divide(1 / wanted.sum(), wanted, out=np.zeros_like(wanted), where=wanted > 1e-9)

    def stress(flat: np.ndarray) -> tuple[float, np.ndarray]:
        points = flat.reshape(-1, 2)
        found = pdist(points)
        error = weight * (found - wanted)
        pull = squareform(error / np.maximum(found, 1e-12))
        return error @ (found - wanted), 2 * (pull.sum(axis=1)[:, None] * points - pull @ points).ravel()

    start = np.pad(principal_components(X).scores, ((0, 0), (0, 1)))[:, :2] / unit
    best = minimize(stress, start.ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-7, "gtol": 0})
    return best.x.reshape(-1, 2) * unit, float(best.fun)
