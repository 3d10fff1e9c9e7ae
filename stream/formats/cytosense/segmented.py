"""The layout in use since 2013: segments of up to 1,000 particles, each segment an NRBF stream."""

import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from ...kernels.particles import count_particle_records, locate_particles
from .fields import Fields, seconds_since
from .nrbf import CutShort, Malformed, Numbers, TooLarge, read_stream
from .particles import Particles, read_bytes

MAX_SEGMENT_BYTES = 64 << 20
MAX_SEGMENT_PARTICLES = 100_000

# Segments of other types hold the photographed particles again, with their images.
_ALL_PARTICLES = 2
_SMART_TRIGGERED = 3

# How the first particle of a segment declares the class that the kernel can walk. The dots are library ids.
_DECLARATION = re.compile(
    rb"\.RawParticle\x04\0\0\0\x07_chdata\x0c_clusterInfo\x03_ID\x0e_timeOfArrival"
    rb"\x03\x04\0\0\x0fSystem\.Byte\[\]\[\]\x1bCytoSense\.Data\.Data\+Cluster....\x08\x0d....",
    re.DOTALL,
)

_Located = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # as `locate_particles` fills them


class Segmented:
    def __init__(
        self, header: Fields, file_size: int, smart_triggered: bool, detectors: int, origin: int
    ) -> None:
        wanted = _SMART_TRIGGERED if smart_triggered else _ALL_PARTICLES
        self._places = sorted(
            (segment.integer("_offset"), segment.integer("_count"))
            for segment in header.children("_segments")
            if segment.integer("_type") == wanted
        )
        self._detectors = detectors
        self._origin = origin
        for (offset, size), (following, _) in pairwise([*self._places, (file_size, 0)]):
            if size > MAX_SEGMENT_BYTES:
                raise TooLarge(f"it has a segment of over {MAX_SEGMENT_BYTES >> 20} MB")
            if offset + size > file_size:
                raise CutShort("it ends too soon")
            if offset <= 0 or size <= 0 or offset + size > following:
                raise Malformed("its segments overlap")

    def blocks(self, file: BinaryIO) -> Iterator[Particles]:
        seen = set()
        for offset, size in self._places:
            data = read_bytes(file, offset, size)
            ids, ticks, starts, lengths = self._walk(data) or self._parse(data)
            if not len(ids):
                continue
            ends = (int(ids[0]), int(ticks[0]), int(ids[-1]), int(ticks[-1]))
            if ends in seen:  # CytoUSB 5.8.0.5 and 5.8.0.6 wrote every segment twice
                continue
            seen.add(ends)
            is_whole = (lengths == lengths[:, :1]).all(axis=1)
            points = np.where(is_whole, lengths[:, 0], 0)
            seconds = seconds_since(ticks, self._origin)
            yield Particles(ids, seconds, points, np.frombuffer(data, np.uint8), starts, stride=1)

    def _walk(self, data: bytes) -> _Located | None:
        """The quick way, for a segment of particles that have only numbers, times and pulses."""
        declaration = _DECLARATION.search(data)
        if not declaration:
            return None
        raw = np.frombuffer(data, np.uint8)
        located = self._room_for(count_particle_records(raw, declaration.end()))
        return located if locate_particles(raw, declaration.end(), *located) else None

    def _parse(self, data: bytes) -> _Located:
        """The way for any other segment, such as one whose particles are assigned to clusters."""
        stream = io.BytesIO(data)
        segment = Fields(read_stream(stream, 0, len(data)), stream)
        if not segment.child("_particles"):
            raise Malformed("a segment has no list of particles")
        particles = segment.children("_particles")
        ids, ticks, starts, lengths = self._room_for(len(particles))
        for at, particle in enumerate(particles):
            arrays = particle.items("_chdata")
            is_bytes = (isinstance(array, Numbers) and array.code == "B" for array in arrays)
            if len(arrays) != self._detectors or not all(is_bytes):
                raise Malformed("a particle does not have one pulse for each detector")
            ids[at] = particle.integer("_ID") % 2**32
            ticks[at] = particle.integer("_timeOfArrival") % 2**63
            starts[at] = [array.offset for array in arrays]
            lengths[at] = [array.length for array in arrays]
        if lengths.sum() > len(data):
            raise Malformed("particles share their pulses")
        return ids, ticks, starts, lengths

    def _room_for(self, particles: int) -> _Located:
        if particles > MAX_SEGMENT_PARTICLES:
            raise TooLarge(f"it has a segment of over {MAX_SEGMENT_PARTICLES:,} particles")
        ids, ticks = np.empty((2, particles), np.int64)
        starts, lengths = np.empty((2, particles, self._detectors), np.int64)
        return ids, ticks, starts, lengths
