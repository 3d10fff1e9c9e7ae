"""Finding how a model has to move to follow one sample."""

from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from ..kernels.mixture import Alignment
from .adaptation import Adaptation, Offset
from .drift import far_displacements, misfit, near_displacements
from .evidence import ANCHORS, believed_shifts, find_anchors
from .search import POOL, draw_subset, fit_gains, fit_in_place, spread_evenly

if TYPE_CHECKING:
    from .model import Model

FEWEST_EVENTS = 64  # a smaller sample is neither adapted to nor judged
CHECKED = 6000  # events in which populations that are far off are looked for
DECIMALS = 4


class _Checked(NamedTuple):
    """The events among which populations that are far off are looked for."""

    values: np.ndarray
    columns: np.ndarray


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
    rows = spread_evenly(rows, POOL)
    populations = model.populations
    subset = draw_subset(populations, model.transform.cofactor, events, rows, columns)
    if len(subset.values) < FEWEST_EVENTS:
        return unmoved

    found = fit_gains(populations, subset)
    anchors = find_anchors(populations, subset, found, anchors_needed)
    if not anchors:
        found = fit_in_place(populations, subset)

    checked = _Checked(events.take(spread_evenly(rows, CHECKED), axis=0), columns)
    if not (anchors and move):
        places = np.arcsinh(np.sinh(populations.means + found.offsets) * np.exp(found.log_gains))
        return _judged(model, unmoved, checked, found, places - populations.means)

    shifts = believed_shifts(populations, found)
    in_sd = (shifts / populations.spreads).round(DECIMALS).tolist()
    moved = Adaptation(
        gains=tuple(np.exp(found.log_gains).round(DECIMALS).tolist()),
        shifts={name: tuple(shift) for name, shift in zip(model.classes, in_sd, strict=True) if any(shift)},
        anchors=tuple(model.classes[label] for label in sorted(anchors)),
    )
    return _judged(model, moved, checked, found, found.offsets - shifts)


def shifts_in_u(model: "Model", adaptation: Adaptation) -> np.ndarray:
    """Classes × channels: the shifts on the scale of asinh(x / cofactor)."""
    unshifted = (0.0,) * len(model.channels)
    in_sd = [adaptation.shifts.get(name, unshifted) for name in model.classes]
    return model.populations.spreads * in_sd


def _judged(
    model: "Model", adaptation: Adaptation, checked: _Checked, found: Alignment, remaining: np.ndarray
) -> Adaptation:
    """The adaptation with its misfit and drift. The fit has each population `remaining` from its class."""
    populations = model.populations
    moved = model.with_adaptation(adaptation)

    def scaled(rows: np.ndarray) -> np.ndarray:
        return np.arcsinh(
            checked.values[rows][:, checked.columns] / moved.transform.cofactor, dtype=np.float32
        )

    means = populations.means + shifts_in_u(model, adaptation)
    near = near_displacements(populations, found, remaining)
    labels = moved.classify(checked.values, columns=checked.columns).labels
    far = far_displacements(populations, means, scaled, labels)
    far = [one for one in far if all(one.label != other.label for other in near)]
    off = tuple(
        Offset(model.classes[one.label], model.channels[one.channel], round(one.sd, 2))
        for one in sorted(near + far, key=lambda one: -abs(one.sd))
    )
    how_far = round(misfit(populations, found, remaining, far), DECIMALS)
    return msgspec.structs.replace(adaptation, misfit=how_far, off=off)
