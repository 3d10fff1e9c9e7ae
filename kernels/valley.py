"""The density of events along the line between two populations."""

import numpy as np

from .jit import fast_kernel, kernel
from .mixture import TINY

STOPS = 7  # places from one end to the other at which the density is taken
BLUR = 0.5  # in SD along the line
REACH = 4.0  # in blurs: beyond it an event adds next to nothing
TUBE = 5.0  # events count up to this χ² for each channel from the line


@kernel
def densities_along(
    u: np.ndarray, weights: np.ndarray, start: np.ndarray, end: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """At each of the `STOPS`. `u` is float32 channels × events, and distances are by `precision`."""
    channels = len(start)
    line = end - start
    length = np.sqrt((precision * line * line.reshape(-1, 1)).sum()) + TINY
    along, squares = _project(u, start, line / length, precision)
    densities = np.zeros(STOPS)
    for event, weight in enumerate(weights):
        squared_across = squares[event] - along[event] ** 2
        if squared_across < TUBE * channels:
            for stop in range(STOPS):
                from_stop = (along[event] - stop * length / (STOPS - 1)) / BLUR
                if abs(from_stop) < REACH:
                    densities[stop] += weight * np.exp(-(squared_across / channels + from_stop**2) / 2)
    return densities


@fast_kernel
def _project(
    u: np.ndarray, start: np.ndarray, direction: np.ndarray, precision: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far each event lies from `start` in `direction`, and the square of its whole distance."""
    channels, events = u.shape
    along = np.zeros(events, np.float32)
    squares = np.zeros(events, np.float32)
    pulled = np.empty(events, np.float32)
    for row in range(channels):
        pulled[:] = 0
        for column in range(channels):
            factor = np.float32(precision[row, column])
            origin = np.float32(start[column])
            for event in range(events):
                pulled[event] += factor * (u[column, event] - origin)
        step = np.float32(direction[row])
        origin = np.float32(start[row])
        for event in range(events):
            along[event] += pulled[event] * step
            squares[event] += pulled[event] * (u[row, event] - origin)
    return along, squares
