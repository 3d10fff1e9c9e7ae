"""Numba's cache of compiled kernels, made so that any fault in it costs only a compilation."""

import logging
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.serialize import dumps

log = logging.getLogger(__name__)


class _CheckedEntries(CompileResultCacheImpl):
    """Numba does not flush its files, and machine code that a power cut damaged would crash the process."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        content = dumps(super().reduce(compiled))
        return zlib.crc32(content), content

    def rebuild(self, context: Any, entry: tuple[int, bytes]) -> Any:
        checksum, content = entry
        if zlib.crc32(content) != checksum:
            raise ValueError("a cached kernel is damaged")
        return super().rebuild(context, pickle.loads(content))


class _ForgivingCache(FunctionCache):
    _impl_class = _CheckedEntries

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()  # empties the index, so that the kernel can be saved again
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:  # a full disk, or a damaged index that could not be emptied
            _warn_once()


def kernel_cache(function: Callable[..., Any]) -> Any:
    """The cache for a function, or one that keeps nothing where no folder can be written."""
    try:
        return _ForgivingCache(function)
    except RuntimeError:
        _warn_once()
        return NullCache()


@cache
def _warn_once() -> None:
    log.warning(
        "Compiled kernels cannot be saved, so each start is slow; set NUMBA_CACHE_DIR to a writable folder"
    )
