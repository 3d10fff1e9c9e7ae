"""The paper's network before its descent: nodes shaped by their clusters, and least-squares weights."""

from dataclasses import replace

import numpy as np

from .centres import nearest
from .mixture import RIDGE, class_covariances, shaped
from .network import Network
from .recipe import Recipe


def paper_network(
    z: np.ndarray, labels: np.ndarray, centres: np.ndarray, node_class: np.ndarray, recipe: Recipe
) -> Network:
    """A node's cluster is the events, of any class, that are nearer to it than to any other node."""
    cluster, fallback = nearest(z, centres), class_covariances(z, labels)
    covariances = np.empty((len(centres), *fallback.shape[1:]))
    for node, centre in enumerate(centres):
        offsets = z[cluster == node].astype(float) - centre
        # The class's shape counts as an event for each channel, so that a cluster of few events has a shape.
        scatter = offsets.T @ offsets + len(centre) * fallback[node_class[node]]
        covariances[node] = scatter / (len(offsets) + len(centre))
    covariances = shaped(covariances, recipe.shape) + RIDGE * np.eye(z.shape[1])
    unweighted = np.zeros((len(fallback), len(centres))), np.zeros(len(fallback))
    return with_least_squares(
        Network(centres.astype(float), covariances, node_class, recipe.width, *unweighted), z, labels
    )


def with_least_squares(network: Network, z: np.ndarray, labels: np.ndarray) -> Network:
    """The output layer that is nearest to 1 for an event's class and 0 for the others, all classes alike."""
    classes, nodes = network.weights.shape
    share = 1 / (classes * np.bincount(labels)[labels])
    gram, moments = np.zeros((nodes + 1, nodes + 1)), np.zeros((nodes + 1, classes))
    start = 0
    for exponent in network.exponents(z.astype(float)):
        rows = slice(start, start := start + exponent.shape[1])
        hidden = np.vstack([np.exp(-np.minimum(exponent, 60)), np.ones(exponent.shape[1])])
        weighted = hidden * share[rows]
        gram += weighted @ hidden.T
        moments += weighted @ (labels[rows, None] == np.arange(classes))
    # Wide nodes are nearly collinear; the ridge keeps their weights small enough for float32.
    solution = np.linalg.solve(gram + 1e-7 * np.diag(gram.diagonal() + 1e-3), moments)
    return replace(network, weights=solution[:-1].T.copy(), bias=solution[-1])
