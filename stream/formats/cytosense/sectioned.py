"""A rare layout of 2012, which the makers' own library refuses: lists of particles' bytes, in sections.

The particles can be counted, but no export exists to check their pulses against, so none is decoded.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from .fields import Fields
from .nrbf import TooLarge, read_stream
from .particles import Particles

MAX_SECTION_PARTICLES = 100_000
PROBLEM = "its pulses are in the sectioned layout of 2012, which cannot be verified; export it from CytoClus"


class Sectioned:
    def __init__(self, header: Fields, file_size: int, detectors: int) -> None:
        offsets = sorted(section.integer("offset") for section in header.children("pieces"))
        self._extents = list(pairwise([*offsets, file_size]))
        self._detectors = detectors

    def blocks(self, file: BinaryIO) -> Iterator[Particles]:
        first_id = 0
        for offset, end in self._extents:
            count = len(Fields(read_stream(file, offset, end), file).items("particles"))
            if count > MAX_SECTION_PARTICLES:
                raise TooLarge(f"it has a section of over {MAX_SECTION_PARTICLES:,} particles")
            yield Particles(
                ids=first_id + np.arange(count),
                seconds=np.full(count, np.nan),
                points=np.zeros(count, np.int64),
                raw=np.frombuffer(b"", np.uint8),
                starts=np.zeros((count, self._detectors), np.int64),
                stride=1,
            )
            first_id += count
