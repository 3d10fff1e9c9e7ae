"""Clustering the events that the model rejected, to find what it should learn next."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..formats.events import Acquisition, Events
from ..formats.fcs.writer import write_fcs
from ..model.model import Model
from .reader import Store

log = logging.getLogger(__name__)

MOST_EVENTS = 20_000
SMALLEST_CLUSTER = 25


@dataclass(frozen=True)
class Cluster:
    file: Path
    events: int
    nearest: str  # the known taxon that is most like it
    distance: float  # from that taxon, in its standard deviations, on the channel that differs most


@dataclass(frozen=True)
class Unknowns:
    events: int
    scattered: int
    clusters: list[Cluster]


def write_clusters(
    store: Store, folder: Path, source: str | None, start: float | None, end: float | None, seed: int = 0
) -> Unknowns:
    """Write `cluster-1.fcs` and so on, largest first, from the previews of the windows in the range."""
    if any(folder.glob("cluster-*.fcs")):
        raise InputError(f"{folder}: it has clusters already; rename them, or choose another folder")
    model = _model_with_unknowns(store, source, start, end)
    values = _drawn(store, model.channels, source, start, end, seed)
    values = values[model.classify(values).labels < 0]  # the model may have learnt some of them since
    points = model.transform.apply(values)
    groups = cluster(points)
    mean, sd = _class_moments(model)
    clusters = []
    for number, rows in enumerate(groups, 1):
        file = folder / f"cluster-{number}.fcs"
        write_fcs(file, Events(values[rows], model.channels, Acquisition(model.instrument)))
        centre = np.median(points[rows], axis=0)
        distances = (np.abs(centre - mean) / sd).max(axis=1).tolist()
        clusters.append(Cluster(file, len(rows), model.classes[np.argmin(distances)], min(distances)))
    return Unknowns(len(values), len(values) - sum(map(len, groups)), clusters)


def _class_moments(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Classes × channels: the mean and the standard deviation of the transformed training events."""
    points = model.transform.apply(model.sample.values, np.float64)
    by_class = [points[model.sample.labels == label] for label in range(len(model.classes))]
    means = np.array([own.mean(axis=0) for own in by_class])
    deviations = np.array([own.std(axis=0) for own in by_class])
    return means, np.maximum(deviations, 0.01)


def _model_with_unknowns(store: Store, source: str | None, start: float | None, end: float | None) -> Model:
    """The current model, unless it needs channels that most of the range's unknowns were kept without."""
    events: Counter[str] = Counter()
    channels = {}
    for preview in store.previews(source, start, end, unknown_only=True):
        events[preview.model] += len(preview.labels)
        channels[preview.model] = set(preview.channels)

    def usable(model: Model) -> int:
        return sum(count for other, count in events.items() if channels[other] >= set(model.channels))

    best = max([store.model(), *map(store.model, events)], key=usable)
    if missed := events.total() - usable(best):
        log.warning(
            "%s unknowns are left out, as their model had other channels; choose a range", f"{missed:,}"
        )
    return best


def cluster(points: np.ndarray) -> list[np.ndarray]:
    """The rows of each dense group, largest first. The thin tails of known taxa fall into none."""
    from sklearn.cluster import HDBSCAN

    if len(points) < 2 * SMALLEST_CLUSTER:
        return []
    size = max(SMALLEST_CLUSTER, len(points) // 100)
    labels = HDBSCAN(min_cluster_size=size, min_samples=10, copy=True).fit_predict(points)
    if labels.max() < 0:  # HDBSCAN finds clusters only where there are two or more
        labels = np.zeros_like(labels)
    return sorted(
        (np.flatnonzero(labels == label) for label in range(labels.max() + 1)), key=len, reverse=True
    )


def _drawn(
    store: Store,
    channels: tuple[str, ...],
    source: str | None,
    start: float | None,
    end: float | None,
    seed: int,
) -> np.ndarray:
    """At most `MOST_EVENTS`, drawn evenly from a range of any length."""
    rng = np.random.default_rng(seed)
    kept, held, cut = [np.empty((0, 1 + len(channels)), np.float32)], 0, 1.0
    for preview in store.previews(source, start, end, unknown_only=True):
        if set(channels) <= set(preview.channels):
            draws = rng.random(len(preview.values), np.float32)
            columns = [preview.channels.index(name) for name in channels]
            kept.append(np.column_stack((draws, preview.values[:, columns]))[draws < cut])
            held += len(kept[-1])
            if held > 2 * MOST_EVENTS:
                kept, held = [_lowest(kept)], MOST_EVENTS
                cut = kept[0][-1, 0]
    return np.ascontiguousarray(_lowest(kept)[:, 1:])


def _lowest(blocks: list[np.ndarray]) -> np.ndarray:
    rows = np.concatenate(blocks)
    return rows[rows[:, 0].argsort()[:MOST_EVENTS]]
