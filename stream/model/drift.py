"""What is still wrong after a model has been moved as far as the evidence goes."""

import numpy as np

from ..kernels.mixture import TINY, Alignment
from .evidence import beyond_chance, has_population
from .populations import Populations

OFF_EVENTS = 8.0
OFF_SD = 1.0  # in one channel
OFF_ERRORS = 3.0  # standard errors that are added to that
TAIL_GAP = 3.0  # in SD: a population nearer than this to a larger one may be only its tail


def misfit(populations: Populations, found: Alignment, remaining: np.ndarray) -> float:
    """The root mean square, over the events, of how far their population is from its class, in SD.

    `remaining` (classes × channels) is where each population lies from its class.
    """
    squares = beyond_chance(populations, found, remaining) ** 2
    return float(np.sqrt(squares @ found.events / (found.events.sum() + TINY)))


def find_off(
    populations: Populations, found: Alignment, remaining: np.ndarray
) -> list[tuple[int, int, float]]:
    """The class, the worst channel and the offset in SD of each population that is off."""
    in_sd = remaining / populations.spreads
    limits = OFF_SD + OFF_ERRORS / np.sqrt(found.evidence + TINY)
    is_off = has_population(populations, found, OFF_EVENTS) & (np.abs(in_sd).max(axis=1) > limits)
    off = []
    for label in np.flatnonzero(is_off).tolist():
        if not _is_tail(populations, found, label):
            channel = int(np.abs(in_sd[label]).argmax())
            off.append((label, channel, float(in_sd[label, channel])))
    return off


def _is_tail(populations: Populations, found: Alignment, label: int) -> bool:
    """Whether a class's events lie at the edge of a larger population, from which they may have come."""
    places = populations.means + found.offsets
    is_near = populations.lengths(places[label] - places) < TAIL_GAP
    return bool((is_near & (found.events > found.events[label])).any())
