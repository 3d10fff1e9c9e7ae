"""The two output layers that gradient descent trains, each with its loss.

A layer takes a batch's exponents (−log h, nodes × events) and gives the loss's gradient for them and for
each of its own `parameters`. `share` is each event's weight in the loss.
"""

from dataclasses import replace

import numpy as np

from .mixture import own_class_weights
from .network import Network

DOUBT = 0.01  # the share of labels taken to be wrong, which bounds the pull of debris in a culture


class Squares:
    """The paper's: the squared error of W h + b against 1 for the event's class and 0 for the others."""

    def __init__(self, network: Network) -> None:
        self.parameters = [network.weights.astype(np.float32), network.bias.astype(np.float32)]

    def gradients(self, exponent: np.ndarray, labels: np.ndarray, share: np.ndarray) -> list[np.ndarray]:
        weights, bias = self.parameters
        hidden = np.exp(-np.minimum(exponent, 30))
        error = weights @ hidden + bias[:, None]
        error[labels, np.arange(len(labels))] -= 1
        error *= share
        return [-(weights.T @ error) * hidden, error @ hidden.T, error.sum(axis=1)]

    def attach(self, network: Network) -> Network:
        return replace(
            network, weights=self.parameters[0].astype(float), bias=self.parameters[1].astype(float)
        )


class Entropy:
    """Cross-entropy, where a node feeds only its own class and probabilities go as a power of the outputs."""

    def __init__(self, network: Network) -> None:
        self.node_class = network.node_class
        self.summing = (network.weights > 0).astype(np.float32)
        # At this power, a class of one node has the probability that its Gaussian density gives it.
        power = network.width**2 * network.centres.shape[1] / 2
        self.parameters = [
            np.log(network.weights.sum(axis=0), dtype=np.float32),
            np.log([power], dtype=np.float32),
        ]

    def gradients(self, exponent: np.ndarray, labels: np.ndarray, share: np.ndarray) -> list[np.ndarray]:
        log_weights, power = self.parameters[0], np.exp(self.parameters[1])
        terms = log_weights[:, None] - exponent
        terms = np.exp(np.maximum(terms - terms.max(axis=0), -20))
        outputs = self.summing @ terms
        log_outputs = np.log(outputs / outputs.max(axis=0))
        error = np.exp(np.maximum(power * log_outputs, -20))
        error /= error.sum(axis=0)
        truth = labels, np.arange(len(labels))
        trust = error[truth] / (error[truth] + DOUBT / len(outputs))
        error[truth] -= 1
        error *= power * share * trust
        terms *= (error / outputs)[self.node_class]
        return [-terms, terms.sum(axis=1), np.vdot(error, log_outputs)[None]]

    def attach(self, network: Network) -> Network:
        return replace(network, weights=own_class_weights(self.parameters[0].astype(float), self.node_class))
