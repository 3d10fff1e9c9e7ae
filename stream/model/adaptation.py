"""What a model finds in one sample, and how it moves to follow it."""

from typing import TYPE_CHECKING

import msgspec
import numpy as np

from .drift import find_off, misfit
from .evidence import ANCHORS, believed_shifts, find_anchors
from .search import draw_subset, fit_gains, fit_in_place

if TYPE_CHECKING:
    from .model import Model

FEWEST_EVENTS = 64  # a smaller sample is neither adapted to nor judged
DECIMALS = 4


class Offset(msgspec.Struct, frozen=True):
    """A population that is not where the model has it."""

    taxon: str  # the name of its class
    channel: str  # in which it is furthest off
    sd: float  # how far, in standard deviations of the class; negative is dimmer


class Adaptation(msgspec.Struct, frozen=True):
    """How a model is moved to fit a sample. Channels are in the model's order."""

    gains: tuple[float, ...]  # for each channel: the sample's signal over that of training
    # For each class that moved beyond the gains: how far in each channel, in its standard deviations.
    shifts: dict[str, tuple[float, ...]] = {}
    misfit: float = 0.0  # how far the sample's populations still lie from their classes, in SD
    off: tuple[Offset, ...] = ()  # the populations that are far enough off to count as drift, worst first
    anchors: tuple[str, ...] = ()  # the classes whose populations were the evidence for moving

    @property
    def moved(self) -> bool:
        return bool(self.shifts) or any(gain != 1 for gain in self.gains)


def find_adaptation(
    model: "Model",
    events: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    *,
    move: bool = True,
    anchors_needed: int = ANCHORS,
) -> Adaptation:
    """The adaptation of a model to one sample.

    Args:
        model: as it was trained.
        events: float32 or float64, events × the file's channels.
        rows: the events to go by. Invalid ones are passed over.
        columns: where the model's channels are.
        move: if False, nothing moves, and all that has changed counts as misfit and drift.
        anchors_needed: how many populations have to agree on the gains.
    """
    unmoved = Adaptation(gains=(1.0,) * len(model.channels))
    if len(rows) < FEWEST_EVENTS:
        return unmoved
    populations = model.populations
    subset = draw_subset(populations, model.transform.cofactor, events, rows, columns)
    if len(subset.values) < FEWEST_EVENTS:
        return unmoved

    found = fit_gains(populations, subset)
    anchors = find_anchors(populations, subset, found, anchors_needed)
    if not anchors:
        found = fit_in_place(populations, subset)

    gains = np.exp(found.log_gains)
    if anchors and move:
        shifts = believed_shifts(populations, found)
        remaining = found.offsets - shifts
        in_sd = (shifts / populations.spreads).round(DECIMALS).tolist()
        result = Adaptation(
            gains=tuple(gains.round(DECIMALS).tolist()),
            shifts={
                name: tuple(shift) for name, shift in zip(model.classes, in_sd, strict=True) if any(shift)
            },
            anchors=tuple(model.classes[label] for label in sorted(anchors)),
        )
    else:
        remaining = np.arcsinh(np.sinh(populations.means + found.offsets) * gains) - populations.means
        result = unmoved

    off = [
        Offset(model.classes[label], model.channels[channel], round(sd, 2))
        for label, channel, sd in find_off(populations, found, remaining)
    ]
    return msgspec.structs.replace(
        result,
        misfit=round(misfit(populations, found, remaining), DECIMALS),
        off=tuple(sorted(off, key=lambda offset: -abs(offset.sd))),
    )
