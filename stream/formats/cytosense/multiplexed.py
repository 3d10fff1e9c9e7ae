"""The layout of older files, and of sets that CytoClus saved: bytes as the instrument sent them.

They come in frames of one byte for each detector. A run of sync frames parts one particle from the next.
"""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from ...kernels.particles import NO_SYNC, find_sync_runs
from .detectors import Unverified
from .fields import Fields
from .measurement import Measurement
from .nrbf import Malformed, Numbers, TooLarge
from .particles import Particles, read_bytes

BLOCK_BYTES = 1 << 20  # and so the most that one particle may have
FEWEST_SYNC_BYTES = 3  # in a frame, for it to be told from a pulse


class Multiplexed:
    def __init__(self, data_file: Fields, measurement: Measurement, syncs: np.ndarray) -> None:
        self._data = data_file.place("Data") or Numbers(0, 0, "B")
        self._syncs = syncs
        if self._data.code != "B":
            raise Malformed("its pulses are not bytes")
        if self._data.length and np.sum(syncs != NO_SYNC) < FEWEST_SYNC_BYTES:
            raise Unverified("it has the multiplexed layout without sync frames")
        self._is_set = measurement.reduction.flag("WasReduced")
        self._original_ids = measurement.reduction.floats("OriginalFileParticleIDs")
        # Only the end of each block of data is timed, with the number of particles so far.
        seconds, particles = measurement.results.log("BlockInfo", measurement.period.origin)
        self._block_seconds = np.append(0, seconds)
        self._block_particles = np.append(0, particles)

    def blocks(self, file: BinaryIO) -> Iterator[Particles]:
        frame = len(self._syncs)
        done = 0
        first_id = 0
        while done < self._data.length:
            size = min(BLOCK_BYTES, self._data.length - done)
            raw = np.frombuffer(read_bytes(file, self._data.offset + done, size), np.uint8)
            runs = find_sync_runs(raw, self._syncs)
            begins = runs[:-1, 1]
            frames, spare_bytes = np.divmod(runs[1:, 0] - begins, frame)
            points = np.where(spare_bytes == 0, frames, 0)
            ids = first_id + np.arange(len(begins))
            yield Particles(ids, self._seconds(ids), points, raw, begins[:, None] + np.arange(frame), frame)
            if done + size == self._data.length:
                return
            if len(runs) < 2:
                raise TooLarge(f"it has over {BLOCK_BYTES >> 20} MB with no end of a particle")
            first_id += len(ids)
            done += int(runs[-1, 0])

    def _seconds(self, ids: np.ndarray) -> np.ndarray:
        """Particles are spread evenly over their block. Those of a set go by their original numbers."""
        if len(self._block_seconds) < 2 or (self._is_set and (ids >= len(self._original_ids)).any()):
            return np.full(len(ids), np.nan)
        numbers = self._original_ids[ids] if self._is_set else ids
        return np.interp(numbers + 1, self._block_particles, self._block_seconds)
