"""MANOVA and stepwise logistic regression, on statsmodels."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth
from scipy.stats import chi2
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.multivariate.manova import MANOVA

from .mapping import principal_components

MAX_COMPONENTS = 10
MAX_STEPS = 10
SEPARATED = 1e-3  # a deviance below this is a perfect fit


@dataclass(frozen=True)
class Effect:
    pillai: float
    f_value: float
    degrees: tuple[float, float]
    p_value: float
    components: int


@dataclass(frozen=True)
class Step:
    column: int
    entered: bool
    deviance: float
    p_value: float


def manova(X: np.ndarray, factor: np.ndarray, others: np.ndarray) -> Effect | None:
    """The effect of the columns of `factor` on the leading components of `X`, given those of `others`.

    None where `others` leave nothing of the factor to test, or too few samples to test it with.
    """
    given = orth(np.column_stack([np.ones(len(X)), others]))
    own = _basis(factor - given @ (given.T @ factor))
    design = np.hstack([own, given])
    spare = len(X) - design.shape[1]
    if not own.size or spare < 2:
        return None
    scores = principal_components(X).scores[:, : min(MAX_COMPONENTS, max(1, spare // 3))]
    scores = scores / np.linalg.norm(scores, axis=0)
    count = scores.shape[1]
    if np.linalg.matrix_rank(scores - design @ (design.T @ scores), 1e-6) < count:
        return Effect(1.0, np.inf, (own.shape[1] * count, spare), 0.0, count)  # an exact fit
    if np.linalg.norm(own.T @ scores, 2) < 1e-3:
        return Effect(0.0, 0.0, (own.shape[1] * count, spare), 1.0, count)  # statsmodels raises on this
    contrast = np.eye(own.shape[1], design.shape[1])
    # statsmodels asks for two responses, of which the transform then takes those there are.
    model = MANOVA(np.hstack([scores, scores]), design)
    with np.errstate(divide="ignore", invalid="ignore"):  # in the statistics other than Pillai's
        test = model.mv_test([("factor", contrast, np.eye(2 * count, count))])
    pillai, numerator, denominator, f_value, p_value = test.results["factor"]["stat"].loc["Pillai's trace"]
    return Effect(pillai, f_value, (numerator, denominator), p_value, count)


def stepwise_logistic(
    X: np.ndarray, y: np.ndarray, significance: float = 0.05
) -> tuple[list[int], np.ndarray, list[Step]]:
    """The columns chosen, the intercept and their coefficients, and the steps taken.

    A column enters when its likelihood ratio is significant for the number of candidates (Bonferroni), and
    leaves when it is no longer so by itself. The score test says which candidates are worth a fit.
    """
    X, y = np.asarray(X, float), np.asarray(y, float)
    chosen: list[int] = []
    steps: list[Step] = []
    while len(steps) < MAX_STEPS and len(chosen) < min(len(X) // 3, X.shape[1]):
        deviance, fitted, _ = _logistic(X[:, chosen], y)
        if deviance < SEPARATED:
            break
        root = np.sqrt(fitted * (1 - fitted))[:, None]
        basis = orth(root * np.column_stack([np.ones(len(X)), X[:, chosen]]))
        information = np.square(root * X).sum(axis=0) - np.square(basis.T @ (root * X)).sum(axis=0)
        score = ((y - fitted) @ X) ** 2 / np.where(information > 1e-9, information, np.inf)
        candidates = [j for j in np.argsort(-score).tolist() if j not in chosen][:3]
        after, best = min((_logistic(X[:, [*chosen, j]], y)[0], j) for j in candidates)
        p_value = chi2.sf(deviance - after, 1)
        if p_value * X.shape[1] >= significance:
            break
        chosen.append(best)
        steps.append(Step(best, True, after, p_value))
        without, weakest = min((_logistic(X[:, [k for k in chosen if k != j]], y)[0], j) for j in chosen)
        if (p_value := chi2.sf(without - after, 1)) > significance:
            chosen.remove(weakest)
            steps.append(Step(weakest, False, without, p_value))
    return chosen, _logistic(X[:, chosen], y)[2], steps


def _logistic(X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of complete separation, which the caller sees in the deviance
        fit = GLM(y, np.column_stack([np.ones(len(y)), X]), Binomial()).fit()
        return fit.deviance, fit.mu, fit.params


def _basis(columns: np.ndarray) -> np.ndarray:
    left, singular, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, singular > 1e-8]
