"""How well a model did on the events that were held out of its training."""

from dataclasses import dataclass

import numpy as np

from .model import Model
from .roles import Role


@dataclass(frozen=True)
class ClassSummary:
    role: Role
    nodes: int
    held_out: int
    success: float  # the share whose best class is right; NaN if no event was held out
    rejected: float
    theta: float


@dataclass(frozen=True)
class Summary:
    channels: tuple[str, ...]
    balanced_accuracy: float
    rejected: float
    theta: float
    species: dict[str, ClassSummary]


def summarise(model: Model) -> Summary:
    held, events = model.held_out, model.confusion.events
    size, nodes = events.sum(axis=1), np.bincount(model.network.node_class)
    with np.errstate(invalid="ignore"):
        success = np.bincount(held.truth[held.best == held.truth], minlength=len(size)) / size
        rejected, overall = events[:, -1] / size, events[:, -1].sum() / size.sum()
        accuracy = np.nansum(success) / np.count_nonzero(size)
    columns = (values.tolist() for values in (nodes, size, success, rejected, model.thresholds))
    species = dict(zip(model.classes, map(ClassSummary, model.roles, *columns), strict=True))
    return Summary(model.channels, float(accuracy), float(overall), model.theta, species)
