"""Exponentials and logarithms of `Lanes`, to within a few parts in a million."""

import numpy as np

from .jit import inline
from .lanes import Lanes, fma, magnitude, minimum, scaled, sqrt, to_bits, with_sign

LN2 = float(np.log(2))
_ROUNDER = 1.5 * 2**23  # a float32 of this size has no bits left for a fraction
_NODES = np.cos(np.pi * (np.arange(5) + 0.5) / 5) / 2  # Chebyshev's, on [−½, ½]
_HALVING = tuple(np.linalg.solve(np.vander(_NODES), 0.5**_NODES).astype(np.float32).tolist())


@inline
def rough_log2(x: Lanes) -> Lanes:
    """Exact at powers of two and straight between them, so at most 0.09 too small."""
    return fma(to_bits(x), 2.0**-23, -127.0)


@inline
def half_to_the(x: Lanes) -> Lanes:
    """2⁻ˣ for x ≥ 0. It stops at 2⁻⁹⁰, so that no product with it is a slow denormal number."""
    x = minimum(x, 90.0)
    rounded = _ROUNDER - x  # its lowest bits hold the whole number nearest to −x
    r = x + (rounded - _ROUNDER)
    a, b, c, d, e = _HALVING
    return scaled(fma(fma(fma(fma(a, r, b), r, c), r, d), r, e), rounded)


# asinh(x) is `signed_log(exp_asinh(x))`. As two loops, the processor overlaps more of their waiting.


@inline
def exp_asinh(x: Lanes) -> Lanes:
    """|x| + √(x² + 1), with the sign of x. It is finite for any x, even NaN."""
    size = minimum(magnitude(x), 1e18)
    return with_sign(size + sqrt(fma(size, size, 1.0)), x)


@inline
def signed_log(x: Lanes) -> Lanes:
    """log |x| for |x| ≥ 1, with the sign of x, by the series of log((1 + s) / (1 − s))."""
    y = magnitude(x)
    rounded = rough_log2(y) + _ROUNDER
    power = scaled(1.0, rounded)
    s = (y - power) / (y + power)
    square = s * s
    series = fma(fma(fma(2 / 7, square, 2 / 5), square, 2 / 3), square, 2.0)
    return with_sign(fma(series, s, (rounded - _ROUNDER) * LN2), x)


@inline
def rough_asinh(x: Lanes) -> Lanes:
    """Within 0.25 of `asinh` for a finite x, in a third of the operations."""
    return with_sign(rough_log2(fma(magnitude(x), 2.0, 1.0)) * LN2, x)
