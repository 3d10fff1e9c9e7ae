"""Gradient descent on the centres, shapes and output weights together."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .losses import Entropy, Squares
from .mixture import RIDGE, class_covariances, shaped
from .network import Network, products, quadratic_forms
from .recipe import Recipe

STAGES = 4
BATCH = 512
RATE = 0.05
EPOCHS = 12
STEPS = (120, 1500)  # at least and at most
SLACKEST = 0.02  # added to every tether: with none, nodes of many events wander and narrow
TETHER = 2.0  # for a node with as many events as B has entries
# Cross-entropy would stretch a node over empty space to catch a few stray events, and the node would then
# claim any debris that lay there. So a node may gain only this many times the classes' mean covariance.
WIDENING = 0.5
NARROWING_STEPS = 5  # between checks of that
WELL_APART = 0.9  # below this accuracy the classes overlap, and wide nodes help to part them: none is held


def descend(
    start: Network, z: np.ndarray, labels: np.ndarray, recipe: Recipe, rng: np.random.Generator
) -> Iterator[Network]:
    """Yield the network after each of `STAGES`, for the caller to stop where held-out events say.

    A node moves in its own starting frame, G = B G₀, so one learning rate suits nodes of any size and shape.
    B is tethered to the identity, more tightly the fewer events a node has, to keep nodes on their data.
    """
    layer = Entropy(start) if recipe.descent == "entropy" else Squares(start)
    nodes, channels = start.centres.shape
    size = np.bincount(labels)
    share = (len(z) / (len(size) * size)).astype(np.float32)  # every class weighs the same

    # The last row makes a step in B's last column a shift by that many of the node's standard deviations.
    frame = np.zeros((nodes, channels + 1, channels + 1), np.float32)
    frame[:, :-1], frame[:, -1, -1] = start.whitening, 1 / (start.width * np.sqrt(channels))
    rest = np.eye(channels, channels + 1, dtype=np.float32)
    moves = np.tile(rest, (nodes, 1, 1))
    events_a_node = (size / np.bincount(start.node_class))[start.node_class, None, None]
    tether = (SLACKEST + TETHER * (rest.size / events_a_node) ** 2).astype(np.float32)
    pair = np.zeros(frame.shape[1:], int)
    pair[np.tril_indices(channels + 1)] = np.arange((channels + 1) * (channels + 2) // 2)
    pair = np.maximum(pair, pair.T)

    is_held = recipe.descent == "entropy" and _balanced_accuracy(start, z, labels) >= WELL_APART
    widest = _widest(start, shaped(class_covariances(z, labels), recipe.shape).mean(axis=0))
    adam = _Adam([moves, *layer.parameters])
    steps = int(np.clip(EPOCHS * len(z) / BATCH, *STEPS)) // STAGES * STAGES
    for step, rows in zip(range(steps), _batches(len(z), rng), strict=False):
        features, whitening = products(z[rows]), moves @ frame
        exponent = quadratic_forms(whitening) @ features
        for_exponent, *for_layer = layer.gradients(exponent, labels[rows], share[labels[rows]] / len(rows))
        for_moves = 2 * whitening @ (for_exponent @ features.T)[:, pair] @ frame.mT
        if recipe.shape == "euclidean":
            for_moves[:, :, :-1] = np.einsum("kij,ij->k", for_moves, rest)[:, None, None] * rest[:, :-1]
        rate = RATE * min((step + 1) / 20, 1) * (1 - step / steps)
        adam.step([for_moves, *for_layer], rate)
        moves -= (moves - rest) * (rate * tether / (1 + rate * tether))
        ends_stage = (step + 1) % (steps // STAGES) == 0
        if is_held and (ends_stage or step % NARROWING_STEPS == 0):
            _narrow(moves, widest)
        if ends_stage:
            yield layer.attach(_with_whitening(start, moves.astype(float) @ frame))


def _balanced_accuracy(network: Network, z: np.ndarray, labels: np.ndarray) -> float:
    is_right = network.relative_outputs(z).argmax(axis=1) == labels
    return float(np.mean(np.bincount(labels, is_right) / np.bincount(labels)))


def _widest(start: Network, usual: np.ndarray) -> np.ndarray:
    """For each node, in its starting frame, a root of the widest covariance that it may take."""
    whiten = np.linalg.inv(np.linalg.cholesky(start.covariances))
    return np.linalg.cholesky(whiten @ (start.covariances + WIDENING * usual) @ whiten.mT)


def _narrow(moves: np.ndarray, widest: np.ndarray) -> None:
    """Narrow each node about its present centre, in any direction in which it is wider than it may be."""
    directions, narrowness, _ = np.linalg.svd(moves[:, :, :-1] @ widest)
    correction = np.maximum(1 / narrowness, 1)
    moves[:] = directions * correction[:, None] @ directions.mT @ moves


def _batches(events: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(rng.permutation(events), -(-events // BATCH))


def _with_whitening(network: Network, whitening: np.ndarray) -> Network:
    root, channels = np.linalg.inv(whitening[:, :, :-1]), whitening.shape[1]
    covariances = root @ root.mT / (network.width**2 * channels) + RIDGE / 100 * np.eye(channels)
    return replace(network, centres=-(root @ whitening[:, :, -1:])[:, :, 0], covariances=covariances)


class _Adam:
    """Kingma and Ba's optimiser, which changes its parameters in place."""

    def __init__(self, parameters: list[np.ndarray]) -> None:
        self.state = [(values, np.zeros_like(values), np.zeros_like(values)) for values in parameters]
        self.steps = 0

    def step(self, gradients: list[np.ndarray], rate: float) -> None:
        self.steps += 1
        rate *= (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for (values, mean, square), gradient in zip(self.state, gradients, strict=True):
            mean += 0.1 * (gradient + 1e-15 - mean)  # the tiny terms keep slow denormal numbers away
            square += 0.01 * (gradient * gradient + 1e-12 - square)
            values -= rate * mean / np.sqrt(square)
