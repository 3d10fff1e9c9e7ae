"""Kohonen's learning vector quantisation."""

import numpy as np

from .jit import fast_kernel


@fast_kernel
def lvq(centres: np.ndarray, node_class: np.ndarray, z: np.ndarray, labels: np.ndarray, rate: float) -> None:
    """LVQ1, in place: each event in turn attracts its nearest centre if of its class, and else repels it.

    `centres` is channels × nodes, so that the search for the nearest runs along the nodes.
    """
    channels, nodes = centres.shape
    distance = np.empty(nodes, np.float32)
    support = np.zeros(nodes)
    for event in range(len(z)):
        for node in range(nodes):
            distance[node] = 0
        for channel in range(channels):
            value = z[event, channel]
            for node in range(nodes):
                distance[node] += (value - centres[channel, node]) ** 2
        nearest = 0
        for node in range(nodes):
            if distance[node] < distance[nearest]:
                nearest = node
        pull = 1 if node_class[nearest] == labels[event] else -1
        # Where classes overlap, repulsion outweighs attraction and would drive the centre off the data.
        if support[nearest] + 2 * min(pull, 0) >= 0:
            support[nearest] += 1 if pull > 0 else -2
            step = pull * rate * (1 - event / len(z))
            for channel in range(channels):
                centres[channel, nearest] += step * (z[event, channel] - centres[channel, nearest])
