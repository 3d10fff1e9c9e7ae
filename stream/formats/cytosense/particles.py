"""Particles as a `.cyz` file stores them, whatever its layout."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, Protocol

import numpy as np

from .nrbf import CutShort


class Particles(NamedTuple):
    """Consecutive particles, with their bytes as they lie in the file."""

    ids: np.ndarray  # (particles)
    seconds: np.ndarray  # float64 (particles), since the acquisition started; NaN where it is not recorded
    points: np.ndarray  # int64 (particles): the bytes that each detector has; 0 if the particle is damaged
    raw: np.ndarray  # uint8
    starts: np.ndarray  # int64 (particles, detectors): each one's first byte in `raw`
    stride: int  # from one of a detector's bytes to its next


class Layout(Protocol):
    def blocks(self, file: BinaryIO) -> Iterator[Particles]:
        """Every particle in order, a bounded number of bytes at a time."""
        ...


def read_bytes(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    data = file.read(count)
    if len(data) < count:
        raise CutShort("it ends too soon")
    return data
