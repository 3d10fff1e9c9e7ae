"""A CytoSense's own `.cyz` file, read in constant memory."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...errors import InputError, Unfinished
from ...kernels.particles import make_pulses
from ..chunking import in_chunks
from ..events import CHUNK_EVENTS, Events, Part
from ..tables.clock import survey_clock
from . import sectioned
from .detectors import Unverified, read_detectors
from .features import ARRIVAL_TIME, PARTICLE_ID, SAMPLE_LENGTH, Features, Optics
from .fields import Fields
from .measurement import Measurement
from .multiplexed import Multiplexed
from .nrbf import CutShort, Malformed, TooLarge, read_stream
from .particles import Layout, Particles
from .segmented import Segmented

log = logging.getLogger(__name__)

# The class of a file's first object tells its layout.
_SEGMENTED = "CytoSense.Data.SegmentedData.SegmentedDataFileHeader"
_SECTIONED = "CytoSense.Data.Data+DataFileIndex"
_MULTIPLEXED = "CytoSense.Data.Data+DataFile"

_LEADING = (PARTICLE_ID, SAMPLE_LENGTH, ARRIVAL_TIME)


class CyzFile:
    """Opening it walks through all its particles, so that damage shows before any of them is counted."""

    format_name = "CytoSense"

    def __init__(self, path: Path) -> None:
        self.path = path
        with _reading(path) as file:
            size = os.fstat(file.fileno()).st_size
            header = Fields(read_stream(file, 0, size), file)
            data_file = _data_file(header, file, size)
            measurement = Measurement(data_file)
            self._detectors = read_detectors(measurement.instrument, measurement.settings)
            self.sensitivities = self._detectors.sensitivities
            self._features = Features(self._detectors.signals, _optics(measurement.instrument))
            self._layout = self._choose_layout(header, measurement, size)
            self.channels = (*_LEADING, *self._features.names)
            self.count = 0
            self._clock = survey_clock(self._count_and_time(file))
            self.acquisition = measurement.acquisition(self._detectors, self.channels, self.count)
        if header.class_name == _SECTIONED:
            self.acquisition = replace(self.acquisition, volume_ml=None, volume_problem=sectioned.PROBLEM)
            log.warning("%s: all its events are invalid, as %s", path, sectioned.PROBLEM)

    def parts(self) -> list[Part]:
        return [Part(self.count, self.acquisition)]

    def chunks(self, size: int = CHUNK_EVENTS, *, timed: bool = False) -> Iterator[Events]:
        disordered_span = self._clock.span if timed and not self._clock.in_order else None
        timed = timed and self._clock.in_order and self._clock.latest > 0
        latest = 0.0
        blocks = ((rows, None) for rows in self._rows())
        for values, _ in in_chunks(blocks, size):
            elapsed = None
            if timed:
                seconds = values[:, _LEADING.index(ARRIVAL_TIME)].astype(np.float64)
                elapsed = np.fmax(np.fmax.accumulate(seconds), latest)
                latest = elapsed[-1]
            yield Events(values, self.channels, self.acquisition, elapsed, disordered_span)

    def read(self) -> Events:
        empty = Events(np.empty((0, len(self.channels)), np.float32), self.channels, self.acquisition)
        return next(self.chunks(max(self.count, 1), timed=True), empty)

    def _choose_layout(self, header: Fields, measurement: Measurement, size: int) -> Layout:
        detectors = len(self._detectors.names)
        if header.class_name == _SEGMENTED:
            return Segmented(header, size, bool(measurement.conditions), detectors, measurement.period.origin)
        if header.class_name == _SECTIONED:
            return sectioned.Sectioned(header, size, detectors)
        return Multiplexed(header, measurement, self._detectors.syncs)

    def _count_and_time(self, file: BinaryIO) -> Iterator[np.ndarray]:
        for particles in self._layout.blocks(file):
            self.count += len(particles.ids)
            yield particles.seconds

    def _rows(self) -> Iterator[np.ndarray]:
        with _reading(self.path) as file:
            yield from map(self._describe, self._layout.blocks(file))

    def _describe(self, particles: Particles) -> np.ndarray:
        detectors = self._detectors
        bounds = np.append(0, np.cumsum(particles.points))
        pulses = make_pulses(
            particles.raw,
            particles.starts,
            particles.stride,
            bounds,
            detectors.millivolts,
            detectors.syncs,
            detectors.recipes,
        )
        points = np.where(particles.points > 0, particles.points, np.nan)
        return self._features.rows((particles.ids, points, particles.seconds), pulses, bounds)


def _data_file(header: Fields, file: BinaryIO, size: int) -> Fields:
    """The object with the settings and logs, which is the first or lies where the first says."""
    if header.class_name == _MULTIPLEXED:
        return header
    if header.class_name == _SEGMENTED:
        offset = header.child("_df_info").integer("_offset")
    elif header.class_name == _SECTIONED:
        offset = header.child("df_info").integer("offset")
    else:
        raise Unverified(f"it has the unknown layout {header.class_name!r:.100}")
    if not offset:
        raise CutShort("its settings are not written yet")
    return Fields(read_stream(file, offset, size), file)


def _optics(instrument: Fields) -> Optics | None:
    optics = Optics(instrument.number("Corespeed"), instrument.number("BeamWidth"))
    return optics if min(optics) > 0 else None


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except CutShort as error:
        raise Unfinished(
            f"{path}: is not a whole .cyz file, as {error}; let it finish, or copy it again"
        ) from error
    except (TooLarge, Unverified) as error:
        raise InputError(f"{path}: is not read, as {error}; export its listmode from CytoClus") from error
    except Malformed as error:
        raise InputError(f"{path}: is damaged or no .cyz file, as {error}; copy it again") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
