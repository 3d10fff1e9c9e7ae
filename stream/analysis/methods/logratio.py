"""Bayesian regression of a composition's additive log-ratios (Lee et al. 2013, equations 1 to 3)."""

from dataclasses import dataclass

import numpy as np

from ...kernels.gibbs import regression_chain
from .convergence import effective_size, r_hat
from .scaling import Autoscale

PREDICTIVE_DRAWS = 400


@dataclass(frozen=True)
class Sampler:
    standardise: bool  # with a flat prior on the intercept; otherwise it is a coefficient like the others
    prior_mean: float
    slope_prior: tuple[float, float]  # shape and rate for the coefficients' precision; rate 0 fixes it
    noise_prior: tuple[float, float]
    chains: int
    burn_in: int
    thin: int
    kept: int  # from each chain

    @property
    def iterations(self) -> int:
        return self.chains * (self.burn_in + self.thin * self.kept)


SAMPLERS = {
    "default": Sampler(True, 0.0, (0.1, 1e-3), (1e-3, 1e-3), chains=4, burn_in=500, thin=2, kept=1250),
    "paper": Sampler(False, 1.0, (0.01, 0.0), (1.0, 1.0), chains=1, burn_in=5000, thin=50, kept=5000),
}


@dataclass(frozen=True)
class Posterior:
    summary: dict[str, np.ndarray]  # each is log-ratios × (intercept, covariates, residual SD)
    draws: np.ndarray  # a few hundred × (intercept, covariates) × log-ratios
    residuals: np.ndarray  # of the rows that go with the draws
    bounds: tuple[np.ndarray | float, np.ndarray | float]
    scale: Autoscale

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The shares at the posterior mean of the log-ratios, with the reference part last."""
        return closed(self._design(X) @ self.summary["mean"][:, :-1].T)

    def limits(self, X: np.ndarray) -> np.ndarray:
        """2 × rows × parts: 95% limits for a new sample.

        Whole rows of residuals stand in for the noise, since log-ratios with one denominator move together.
        """
        blocks = np.array_split(self._design(X), 1 + len(X) * self.draws.shape[2] // 2000)
        samples = (closed(block @ self.draws + self.residuals[:, None]) for block in blocks)
        return np.hstack([np.quantile(shares, [0.025, 0.975], axis=0) for shares in samples])

    def _design(self, X: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(X), self.scale.median, X)
        return np.column_stack([np.ones(len(X)), filled.clip(*self.bounds)])


def closed(ratios: np.ndarray) -> np.ndarray:
    """The shares that have these additive log-ratios, with the reference part last."""
    logs = np.concatenate([ratios, np.zeros_like(ratios[..., :1])], axis=-1)
    parts = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return parts / parts.sum(axis=-1, keepdims=True)


def logratio_regression(
    X: np.ndarray,
    parts: np.ndarray,
    sampler: Sampler = SAMPLERS["default"],
    seed: int = 0,
    serial: bool = False,
) -> Posterior:
    """Regress log(part / last part) on `X`. Coefficients are in the units of `X`, whose gaps take medians.

    Rows that are a time series (`serial`) count for only as many as their residuals' autocorrelation allows.
    """
    X, parts = np.asarray(X, float), np.asarray(parts, float)
    if not (parts > 0).all():
        raise ValueError("log-ratios need positive parts; replace the zeros first")
    rng, scale = np.random.default_rng(seed), Autoscale.fit(X)
    ratios = np.log(parts[:, :-1] / parts[:, -1:])
    filled = np.column_stack([np.ones(len(X)), np.where(np.isnan(X), scale.median, X)])
    design = scale(X) if sampler.standardise else filled
    centre = ratios.mean(axis=0) * sampler.standardise

    # Rows of zeros complete the basis where there are more covariates than samples.
    padding = ((0, max(0, design.shape[1] - len(X))), (0, 0))
    left, singular, right = np.linalg.svd(np.pad(design, padding), full_matrices=False)
    response = np.pad(ratios - centre, padding)
    projected = left.T @ response
    leftover = response - left @ projected
    worth = effective_size(leftover[None]) / len(leftover) if serial and len(X) > 7 else np.ones(len(centre))

    summaries, kept = [], []
    for part, weight in enumerate(np.sqrt(worth)):
        draws = np.empty((sampler.chains, sampler.kept, len(singular) + 1))
        rows = (len(X) - sampler.standardise) * weight**2
        data = (
            singular * weight,
            projected[:, part] * weight,
            np.square(leftover[:, part] * weight).sum(),
            rows,
        )
        priors = right.sum(axis=1) * sampler.prior_mean, sampler.noise_prior, sampler.slope_prior
        for chain in draws:
            regression_chain(rng, *data, *priors, sampler.burn_in, sampler.thin, chain)
        draws[..., :-1] = draws[..., :-1] @ right
        if sampler.standardise:
            draws[..., :-1] /= scale.sd
            level = rng.normal(centre[part], draws[..., -1] / np.sqrt(len(X) * weight**2))
            draws = np.dstack([level - draws[..., :-1] @ scale.mean, draws])
        flat = draws.reshape(-1, draws.shape[2])
        low, high = np.quantile(flat, [0.025, 0.975], axis=0)
        summaries.append(
            [flat.mean(axis=0), flat.std(axis=0), low, high, r_hat(draws), effective_size(draws)]
        )
        kept.append(flat[rng.integers(len(flat), size=PREDICTIVE_DRAWS), :-1])

    names = ("mean", "sd", "low", "high", "r_hat", "effective_size")
    summary = dict(zip(names, np.swapaxes(summaries, 0, 1), strict=True))
    residuals = (ratios - filled @ summary["mean"][:, :-1].T)[rng.integers(len(X), size=PREDICTIVE_DRAWS)]
    # A log-ratio that is extrapolated soon gives one part everything.
    seen = filled[:, 1:].min(axis=0), filled[:, 1:].max(axis=0)
    return Posterior(
        summary, np.dstack(kept), residuals, seen if sampler.standardise else (-np.inf, np.inf), scale
    )
