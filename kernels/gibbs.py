"""Gibbs sampling of a normal linear regression, in the basis of the design's singular vectors.

With X = U S Vᵀ and a spherical prior, the coefficients b = Vᵀβ are independent given the precisions, and
the residual sum of squares is `leftover` + Σ (z − s b)², where z = Uᵀy. No step depends on the rows.
"""

import numpy as np

from .jit import kernel


@kernel
def regression_chain(
    rng: np.random.Generator,
    singular: np.ndarray,
    projected: np.ndarray,
    leftover: float,
    rows: float,
    prior_mean: np.ndarray,
    noise_prior: tuple[float, float],
    slope_prior: tuple[float, float],
    burn_in: int,
    thin: int,
    draws: np.ndarray,
) -> None:
    """Fill each row of `draws` with b, then the residual SD.

    The priors are the shape and rate of a gamma distribution on a precision. A `slope_prior` with a
    rate of zero fixes the coefficients' precision at its first number.
    """
    size = len(singular)
    noise_precision = np.exp(rng.standard_normal())  # chains start apart
    slope_precision = slope_prior[0]
    b = np.empty(size)
    for step in range(-burn_in, len(draws) * thin):
        residual, spread = leftover, 0.0
        for k in range(size):
            variance = 1 / (noise_precision * singular[k] ** 2 + slope_precision)
            mean = variance * (noise_precision * singular[k] * projected[k] + slope_precision * prior_mean[k])
            b[k] = mean + np.sqrt(variance) * rng.standard_normal()
            residual += (projected[k] - singular[k] * b[k]) ** 2
            spread += (b[k] - prior_mean[k]) ** 2
        noise_precision = rng.standard_gamma(noise_prior[0] + rows / 2) / (noise_prior[1] + residual / 2)
        if slope_prior[1] > 0:
            slope_precision = rng.standard_gamma(slope_prior[0] + size / 2) / (slope_prior[1] + spread / 2)
        if step >= 0 and step % thin == thin - 1:
            for k in range(size):
                draws[step // thin, k] = b[k]
            draws[step // thin, size] = 1 / np.sqrt(noise_precision)
