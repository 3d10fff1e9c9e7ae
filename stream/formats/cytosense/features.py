"""The channels that pulses give, under CytoClus's names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...kernels import pulses as kernel
from ...names import distinct, normalise_name

PARTICLE_ID = "Particle ID"
SAMPLE_LENGTH = "Sample Length"  # the number of points in a particle's pulses
ARRIVAL_TIME = "Arrival Time"
CURVATURE = "Curvature"

POINTS_A_MICROSECOND = 4

# In the order of a listmode.
_FEATURES = {
    "Length": kernel.LENGTH,
    "Total": kernel.TOTAL,
    "Maximum": kernel.MAXIMUM,
    "Average": kernel.AVERAGE,
    "Inertia": kernel.INERTIA,
    "Center of gravity": kernel.CENTRE,
    "Fill factor": kernel.FILL,
    "Asymmetry": kernel.ASYMMETRY,
    "Number of cells": kernel.CELLS,
    "First": kernel.FIRST,
    "Last": kernel.LAST,
    "Minimum": kernel.MINIMUM,
    "SWS covariance": kernel.COVARIANCE,
    "Length(50%)": kernel.LENGTH,
}
# Curvature sums to zero, so in a listmode the features that rest on its sum are ruled by rounding.
_NOT_OF_CURVATURE = (
    kernel.TOTAL,
    kernel.AVERAGE,
    kernel.INERTIA,
    kernel.CENTRE,
    kernel.FILL,
    kernel.ASYMMETRY,
)


class Optics(NamedTuple):
    """What turns the width of a pulse into micrometres."""

    core_speed: float  # m/s
    beam_width: float  # µm


class Features:
    """The features of `signals`. Lengths need `optics`, and covariances need a signal of side scatter."""

    def __init__(self, signals: Sequence[str], optics: Optics | None) -> None:
        side_scatter = [at for at, signal in enumerate(signals) if _is_side_scatter(signal)]
        self._side_scatter = side_scatter[0] if side_scatter else 0
        self._optics = optics or Optics(1.0, 1.0)
        names = []
        columns = []
        for at, signal in enumerate(signals):
            left_out: set[int] = set()
            if normalise_name(signal) == normalise_name(CURVATURE):
                left_out.update(_NOT_OF_CURVATURE)
            if not optics:
                left_out.add(kernel.LENGTH)
            if not side_scatter:
                left_out.add(kernel.COVARIANCE)
            for name, feature in _FEATURES.items():
                if feature not in left_out:
                    names.append(f"{signal} {name}")
                    columns.append(at * kernel.FEATURES + feature)
        self.names = distinct(names)
        self._columns = np.array(columns)

    def rows(self, leading: Sequence[np.ndarray], pulses: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """A float32 row for each particle: the `leading` columns, and then one for each of `names`.

        `pulses` and `bounds` are as for `pulse_features`.
        """
        step_um = self._optics.core_speed / POINTS_A_MICROSECOND
        features = kernel.pulse_features(pulses, bounds, self._side_scatter, step_um, self._optics.beam_width)
        chosen = features.reshape(len(features), len(pulses) * kernel.FEATURES).take(self._columns, axis=1)
        return np.hstack([np.column_stack(leading), chosen], dtype=np.float32)


def _is_side_scatter(signal: str) -> bool:
    return bool(re.match("sws|side(wards?)?scatter", normalise_name(signal)))
