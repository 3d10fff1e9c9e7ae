"""Fitting a network, beside copies that each hold out some events to judge it by."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from .centres import place_centres
from .descent import STAGES, descend
from .mixture import choose_node_counts, mixture_network
from .network import Network
from .paper import paper_network
from .probability import Calibration, calibrate
from .recipe import Recipe

Progress = Callable[[float], None]  # is told the share of the work that is done

PATIENCE = 2  # stages without a gain
JUDGED_OUTPUTS = 500_000  # events × classes, at most, that judge a stage


@dataclass(frozen=True)
class Fold:
    network: Network
    held_out: np.ndarray  # the rows that it did not see


@dataclass(frozen=True)
class Fit:
    network: Network  # of all the events
    folds: list[Fold]
    calibration: Calibration


def fit(z: np.ndarray, labels: np.ndarray, recipe: Recipe, seed: int, progress: Progress) -> Fit:
    """All the networks descend in step, and stop at the stage where held-out events are predicted best."""
    rng = np.random.default_rng(seed)
    # One BLAS thread makes the result the same on any number of cores; the folds use the cores instead.
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        classes = labels.max() + 1
        nodes = np.full(classes, recipe.nodes) if recipe.nodes else choose_node_counts(z, labels, rng)
        held_out = _hold_out(labels, work=len(z) * nodes.sum() * z.shape[1] ** 2, rng=rng)
        judges = [rng.permutation(rows)[: JUDGED_OUTPUTS // classes // len(held_out)] for rows in held_out]
        runs = [
            stages(np.delete(z, rows, axis=0), np.delete(labels, rows), nodes, recipe, rng.spawn(1)[0])
            for rows in [np.empty(0, int), *held_out]
        ]
        least, waited = np.inf, 0
        for stage in range(1 if recipe.descent == "none" else STAGES + 1):
            whole, *partial = pool.map(next, runs)
            outputs = [net.relative_outputs(z[rows]) for net, rows in zip(partial, judges, strict=True)]
            judged = labels[np.concatenate([np.empty(0, int), *judges])]
            calibration, loss = calibrate(np.vstack([np.empty((0, classes), np.float32), *outputs]), judged)
            progress((stage + 1) / (STAGES + 1))
            if loss < least:
                least, waited, best = loss, 0, Fit(whole, list(map(Fold, partial, held_out)), calibration)
            elif (waited := waited + 1) > PATIENCE:
                break
    progress(1)
    return best


def stages(
    z: np.ndarray, labels: np.ndarray, nodes: np.ndarray, recipe: Recipe, rng: np.random.Generator
) -> Iterator[Network]:
    centres, node_class = place_centres(z, labels, nodes, recipe.centres, rng)
    build = mixture_network if recipe.descent == "entropy" else paper_network
    yield (start := build(z, labels, centres, node_class, recipe))
    yield from descend(start, z, labels, recipe, rng)


def _hold_out(labels: np.ndarray, work: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of each fold, with every class spread evenly over them. A class's only event is in none.

    Small sets get more folds, since each event that a fold goes without makes it less like the whole.
    The largest are judged by a single fold.
    """
    parts = 5 if len(labels) < 10_000 else 3
    order = np.lexsort((rng.random(len(labels)), labels))
    order = order[np.bincount(labels)[labels[order]] > 1]
    return [order[part::parts] for part in range(min(parts if work < 5e9 else 1, len(order)))]
