"""Where the nodes start."""

import numpy as np

from ..kernels.lvq import lvq
from .recipe import Centres

LVQ_RATE = 0.03
LVQ_STEPS = 200  # for each node


def place_centres(
    z: np.ndarray, labels: np.ndarray, nodes: np.ndarray, strategy: Centres, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`nodes[c]` centres for each class c, and the class of each."""
    members = [np.flatnonzero(labels == label) for label in range(len(nodes))]
    place = _random if strategy == "random" else kmeans
    centres = np.vstack([place(z[rows], count, rng) for rows, count in zip(members, nodes, strict=True)])
    node_class = np.repeat(np.arange(len(nodes)), nodes)
    if strategy == "lvq":
        # Every class is shown equally often, so that a rare one keeps its ground.
        each = LVQ_STEPS * len(centres) // len(nodes)
        shown = rng.permutation(np.concatenate([rng.choice(rows, each) for rows in members]))
        moving = np.array(centres.T, np.float32, order="C")
        lvq(moving, node_class, z[shown], labels[shown], LVQ_RATE)
        centres = np.ascontiguousarray(moving.T)
    return centres, node_class


def nearest(z: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The centre that each event is closest to."""
    step = 4096  # a block holds a distance for every pair
    squares = (centres**2).sum(axis=1)
    return np.concatenate(
        [(squares - 2 * z[at : at + step] @ centres.T).argmin(axis=1) for at in range(0, len(z), step)]
    )


def kmeans(z: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A few rounds from a random choice. A centre that wins no event stays where it is."""
    centres = _random(z, count, rng)
    for _ in range(8):
        member = np.eye(count, dtype=z.dtype)[nearest(z, centres)]
        size = member.sum(axis=0)[:, None]
        np.divide(member.T @ z, size, out=centres, where=size > 0)
    return centres


def _random(z: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return z[rng.choice(len(z), count, replace=count > len(z))]
