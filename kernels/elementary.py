"""Exponentials and logarithms of `Lanes`, to about the precision of a float32."""

import numpy as np

from .jit import inline
from .lanes import Lanes, fma, from_bits, magnitude, maximum, minimum, sqrt, to_bits, with_sign

LN2 = float(np.log(2))
_ONE = 127.0 * 2**23  # the bits of 1.0
_ROUNDER = 1.5 * 2**23  # a float32 of this size has no bits left for a fraction
_NODES = np.cos(np.pi * (np.arange(6) + 0.5) / 6) / 2  # Chebyshev's, on [−½, ½]
_EXP2 = tuple(float(c) for c in np.linalg.solve(np.vander(_NODES), 2**_NODES).astype(np.float32))


@inline
def rough_log2(x: Lanes) -> Lanes:
    """Exact at powers of two and straight between them, so at most 0.09 too small."""
    return fma(to_bits(x), 2.0**-23, -127.0)


@inline
def rough_exp2(x: Lanes) -> Lanes:
    """The inverse of `rough_log2`, so never too small. For x from −126 to 127."""
    return from_bits(fma(x, 2.0**23, _ONE))


@inline
def exp2(x: Lanes) -> Lanes:
    """For x up to 127. It stops at 2⁻⁹⁰, so that no product with it is a slow denormal number."""
    x = maximum(x, -90.0)
    whole = (x + _ROUNDER) - _ROUNDER
    r = x - whole
    a, b, c, d, e, f = _EXP2
    return fma(fma(fma(fma(fma(a, r, b), r, c), r, d), r, e), r, f) * rough_exp2(whole)


@inline
def asinh(x: Lanes) -> Lanes:
    """log(|x| + √(x² + 1)), by the series of log((1 + s) / (1 − s)). Finite for any x, even NaN."""
    size = minimum(magnitude(x), 1e18)
    y = size + sqrt(fma(size, size, 1.0))
    whole = (rough_log2(y) + _ROUNDER) - _ROUNDER
    power = rough_exp2(whole)
    s = (y - power) / (y + power)
    square = s * s
    series = fma(fma(fma(2 / 7, square, 2 / 5), square, 2 / 3), square, 2.0)
    return with_sign(fma(series, s, whole * LN2), x)


@inline
def rough_asinh(x: Lanes) -> Lanes:
    """Within 0.25 of `asinh` for a finite x, in a third of the operations."""
    return with_sign(rough_log2(fma(magnitude(x), 2.0, 1.0)) * LN2, x)
