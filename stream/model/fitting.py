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
    descended: bool


def fit(z: np.ndarray, labels: np.ndarray, recipe: Recipe, seed: int, progress: Progress) -> Fit:
    """All the networks descend in step, and the stage that predicts held-out events best is kept."""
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
        truth, tried = labels[np.concatenate([np.empty(0, int), *judges])], []
        for stage in range(STAGES + 1 if held_out and _worth_descending(z, labels, nodes, recipe) else 1):
            whole, *partial = pool.map(next, runs)
            outputs = [net.relative_outputs(z[rows]) for net, rows in zip(partial, judges, strict=True)]
            calibration, errors = calibrate(np.vstack([np.empty((0, classes), np.float32), *outputs]), truth)
            tried.append(errors)
            progress((stage + 1) / (STAGES + 1))
            if _newest_is_best(tried):
                best = Fit(whole, list(map(Fold, partial, held_out)), calibration, descended=stage > 0)
    progress(1)
    return best


def _worth_descending(z: np.ndarray, labels: np.ndarray, nodes: np.ndarray, recipe: Recipe) -> bool:
    """A mixture's nodes stay tethered where they are if all have far fewer events than parameters."""
    if recipe.descent == "entropy":
        return bool((np.bincount(labels) / nodes).max() > max(z.shape[1] ** 2 / 4, 10))
    return recipe.descent == "squares"


def _newest_is_best(errors: list[np.ndarray]) -> bool:
    """Whether the last stage has the least error, and gains on the start by more than chance would."""
    if len(errors) == 1:
        return True
    gains = errors[0] - errors[-1]
    return errors[-1].sum() < min(e.sum() for e in errors[:-1]) and gains.sum() > 2 * np.linalg.norm(gains)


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
