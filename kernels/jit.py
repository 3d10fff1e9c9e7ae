"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Not `fastmath=True`: that also lets LLVM assume there is no NaN, and invalid events have to be seen.
FASTMATH = {"contract", "reassoc", "arcp", "nsz"}

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

kernel: Callable[..., Any] = njit(cache=True, **_OPTIONS)
"""Exact arithmetic, cached on disk, without the GIL."""

fast_kernel: Callable[..., Any] = njit(cache=True, fastmath=FASTMATH, **_OPTIONS)
"""The same, with sums that LLVM may reorder to vectorise them."""

inline: Callable[..., Any] = njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)
"""A part of a kernel: it allocates nothing, and LLVM pastes it into its caller."""
