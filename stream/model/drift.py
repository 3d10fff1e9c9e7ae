"""What is still wrong after a model has been moved as far as the evidence goes.

A population that is a little off is still given to its class, and the fit has measured it. One that is far
off is unknown, as a novel taxon is. It is told from that by matching its class in every channel but one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.classify import UNKNOWN
from ..kernels.displacement import count_displaced
from ..kernels.mixture import TINY, Alignment
from .evidence import beyond_chance, has_population
from .populations import Populations

OFF_EVENTS = 8.0
OFF_SD = 0.7  # in one channel
OFF_ERRORS = 2.5  # standard errors that are added to that
TAIL_GAP = 3.0  # in SD: a population nearer than this to a larger one may be only its tail

MATCHING_SD = 2.0  # an event matches a class if its χ² is within this many SD of the mean χ²
MATCHING_OFFSET = 0.7  # and a population does if its mean is within this many SD, besides chance
TOGETHER_SD = 2.0  # in the odd channel, a population is the events within this of its peak
LEFT_BEHIND = 0.25  # at most this share of their number is still in the middle of their class
UNKNOWN_SHARE = 0.3  # a class is looked for among the unknown events if they could hold this much of it
WORST_MISFIT = 3.0  # in SD: a population that is further off is lost all the same


class Displacement(NamedTuple):
    label: int
    channel: int
    sd: float  # signed
    share: float  # of the sample's events


def misfit(
    populations: Populations, found: Alignment, remaining: np.ndarray, far: list[Displacement]
) -> float:
    """The root mean square, over the events, of how far their population is from its class, in SD.

    `remaining` (classes × channels) is where the fit has each population, and `far` are those that it lost.
    """
    distances = [*beyond_chance(populations, found, remaining), *(abs(one.sd) for one in far)]
    lost = [one.share for one in far]
    shares = np.array([*(found.events * (1 - sum(lost)) / (found.events.sum() + TINY)).clip(0), *lost])
    return float(np.sqrt(np.minimum(distances, WORST_MISFIT) ** 2 @ shares))


def near_displacements(
    populations: Populations, found: Alignment, remaining: np.ndarray
) -> list[Displacement]:
    """The populations that the fit has, and that are still off by `remaining`, each in its worst channel."""
    in_sd = remaining / populations.spreads
    limits = OFF_SD + OFF_ERRORS / np.sqrt(found.evidence + TINY)
    is_off = has_population(populations, found, OFF_EVENTS) & (np.abs(in_sd).max(axis=1) > limits)
    off = []
    for label in np.flatnonzero(is_off).tolist():
        if not _is_tail(populations, found, label):
            channel = int(np.abs(in_sd[label]).argmax())
            off.append(
                Displacement(
                    label, channel, float(in_sd[label, channel]), found.events[label] / found.events.sum()
                )
            )
    return off


def far_displacements(
    populations: Populations,
    means: np.ndarray,
    scaled: Callable[[np.ndarray], np.ndarray],
    labels: np.ndarray,
) -> list[Displacement]:
    """The populations that have left their class in one channel.

    Args:
        populations: of the model as it was trained.
        means: classes × channels: where the moved model has the classes.
        scaled: gives u, after the gains, for the events that a mask picks.
        labels: what the moved model calls the events.
    """
    classes, channels = means.shape
    is_unknown = labels == UNKNOWN
    if channels < 2 or is_unknown.sum() < OFF_EVENTS / 2:
        return []
    unknown = scaled(is_unknown)
    at_home = np.bincount(labels[labels >= 0], minlength=classes)
    shapes = means, populations.spreads, populations.freedom.precisions
    displaced = count_displaced(unknown, *shapes, _matching_limit(channels))
    is_suspect = displaced.max(axis=1) >= np.maximum(UNKNOWN_SHARE * at_home, OFF_EVENTS / 2)

    off = []
    for label in np.flatnonzero(is_suspect & ~populations.is_debris).tolist():
        offsets = np.vstack([unknown, scaled(labels == label)]) - means[label]
        channel = int(displaced[label].argmax())
        precision = populations.freedom.precisions[label]
        along = _displacements(precision, channel, offsets)
        if len(along):
            # In the SD of cells that are alike in the other channels: a broad class is thin by that measure.
            sd = float(np.median(along) * np.sqrt(precision[channel, channel]))
            off.append(Displacement(label, channel, sd, len(along) / len(labels)))
    return off


def _displacements(precision: np.ndarray, channel: int, offsets: np.ndarray) -> np.ndarray:
    """Where the events that match a class in the other channels lie in this one.

    There are none unless those events are one population, shaped like the class, that has left its place.
    """
    along = offsets @ precision[channel] / precision[channel, channel]  # from where the others put the event
    across = offsets.copy()
    across[:, channel] -= along
    matches = ((across @ precision) * across).sum(axis=1) <= _matching_limit(len(precision))
    if matches.sum() < OFF_EVENTS:
        return along[:0]

    width = TOGETHER_SD / np.sqrt(precision[channel, channel])
    ranked = np.sort(along[matches])
    crowding = np.searchsorted(ranked, ranked + width) - np.searchsorted(ranked, ranked - width)
    is_member = matches & (np.abs(along - ranked[crowding.argmax()]) <= width)
    members = is_member.sum()
    left_behind = (np.abs(ranked) <= width / 2).sum()
    mean_across = across[is_member].mean(axis=0)
    is_centred = mean_across @ precision @ mean_across <= MATCHING_OFFSET**2 + 2 * len(precision) / members
    has_left = members >= OFF_EVENTS and left_behind <= LEFT_BEHIND * members
    return along[is_member] if is_centred and has_left else along[:0]


def _matching_limit(channels: int) -> float:
    """The χ² in all channels but one up to which an event matches a class."""
    return channels - 1 + MATCHING_SD * (2 * (channels - 1)) ** 0.5


def _is_tail(populations: Populations, found: Alignment, label: int) -> bool:
    """Whether a class's events lie at the edge of a larger population, from which they may have come."""
    places = populations.means + found.offsets
    is_near = populations.lengths(places[label] - places) < TAIL_GAP
    return bool((is_near & (found.events > found.events[label])).any())
