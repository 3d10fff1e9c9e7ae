"""The DATA segment of an open FCS file."""

from functools import lru_cache
from io import BufferedReader

import numpy as np

from ...errors import InputError
from .layout import Layout, Parameter

_BLOCK_BYTES = 1 << 18  # read and decoded while it is in the L2 cache
_STRETCH = 64  # records in each pass of the flat kernel


class Records:
    """Numba is imported only for records that are not little-endian float32 already."""

    def __init__(self, file: BufferedReader, layout: Layout) -> None:
        self._file, self._layout = file, layout
        self._block = max(_BLOCK_BYTES // layout.record, 1)
        self._raw = np.empty(min(self._block, layout.count) * layout.record + 8, np.uint8)
        self._words = _word_plan(layout.parameters)

    def fill(self, first: int, out: np.ndarray) -> None:
        """Decode the events from `first` on into `out`."""
        if self._words is None or out.dtype != np.float32:
            self._decode(first, self._layout.parameters, out)
            return
        floats, scaled, masks, factors = self._words
        self._seek(first)
        if floats and not scaled and not self._layout.big_endian:
            self._read(out)
            return
        from ...kernels.records import decode_words

        for at in range(0, len(out), self._block):
            values = out[at : at + self._block].reshape(-1)
            words = self._raw[: values.size * masks.itemsize].view(masks.dtype)
            self._read(words)
            decode_words(words, self._layout.big_endian, floats, masks, factors, values)

    def columns(self, first: int, count: int, columns: tuple[int, ...]) -> np.ndarray:
        """Some channels of `count` events, in float64."""
        out = np.empty((count, len(columns)))
        self._decode(first, tuple(self._layout.parameters[column] for column in columns), out)
        return out

    def _decode(self, first: int, parameters: tuple[Parameter, ...], out: np.ndarray) -> None:
        from ...kernels.records import decode

        record, plan = self._layout.record, _field_plan(parameters)
        self._seek(first)
        for at in range(0, len(out), self._block):
            values = out[at : at + self._block]
            self._read(self._raw[: len(values) * record])
            decode(self._raw, record, self._layout.big_endian, *plan, values)

    def _seek(self, event: int) -> None:
        self._file.seek(self._layout.start + event * self._layout.record)

    def _read(self, into: np.ndarray) -> None:
        if self._file.readinto(into.data) != into.nbytes:
            raise InputError(f"{self._file.name}: was truncated while it was being read; try again")


@lru_cache(maxsize=16)
def _word_plan(parameters: tuple[Parameter, ...]) -> tuple[bool, bool, np.ndarray, np.ndarray] | None:
    """For records of like words: whether they are floats, whether any is scaled, their masks and factors."""
    kinds = {(p.datatype, p.width) for p in parameters}
    if kinds not in ({("F", 4)}, {("I", 4)}, {("I", 2)}) or any(p.decades for p in parameters):
        return None
    datatype, width = kinds.pop()
    if datatype == "I" and any(p.mask >= 2**31 for p in parameters):
        return None
    masks = np.array([p.mask for p in parameters] * _STRETCH, f"u{width}")
    factors = np.array([p.factor for p in parameters] * _STRETCH, np.float32)
    return datatype == "F", bool((factors != 1).any()), masks, factors


@lru_cache(maxsize=16)
def _field_plan(parameters: tuple[Parameter, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `fields`, `factors` and `powers` of the general kernel."""
    from ...kernels import records

    kinds = {"I": records.LINEAR, "F": records.FLOAT, "D": records.DOUBLE, "A": records.DIGITS}
    fields = np.array([(kinds[p.datatype], p.offset, p.width, p.mask) for p in parameters], np.int64)
    powers = np.zeros((len(parameters), 4, 256))
    for channel, parameter in enumerate(parameters):
        if parameter.decades:
            exponents = parameter.decades * np.outer(256.0 ** np.arange(4), np.arange(256))
            powers[channel] = 10 ** np.minimum(exponents, 75)
            if parameter.datatype == "I":
                fields[channel, 0] = records.LOGARITHMIC
    return fields, np.array([parameter.factor for parameter in parameters]), powers
