"""The probability that random points are linearly separable: Cover's formula."""

from scipy.special import bdtr


def cover_probability(n: int, d: int) -> float:
    """P = 2 Σᵢ₌₀ᵈ C(n − 1, i) / 2ⁿ, for `n` randomly labelled samples, `d` descriptors and a bias."""
    return float(bdtr(min(d, n - 1), n - 1, 0.5))
