"""The default network before its gradient descent: a Gaussian mixture for each class."""

from dataclasses import dataclass

import numpy as np

from .centres import kmeans, nearest
from .network import Network
from .recipe import Recipe, Shape

RIDGE = 1e-4  # added to each variance, for collinear and constant channels
NODE_COUNTS = (2, 3, 4, 6, 8)
ROUNDS = 5  # of expectation and maximisation

# Priors, in events for each channel. A class of few events takes its shape from all classes, and a node of
# few events from its class; with many events neither matters.
POOLED_PRIOR = 1.5
CLASS_PRIOR = 0.5


@dataclass(frozen=True)
class _Mixture:
    centres: np.ndarray
    covariances: np.ndarray
    log_heights: np.ndarray  # of each component's density at its centre, times its share
    log_likelihood: float


def mixture_network(
    z: np.ndarray, labels: np.ndarray, centres: np.ndarray, node_class: np.ndarray, recipe: Recipe
) -> Network:
    """Each node feeds its own class, with the weight that makes the outputs rank as the densities do."""
    mixtures = [
        _fit_mixture(z[labels == label], centres[node_class == label], covariance, recipe.shape)
        for label, covariance in enumerate(class_covariances(z, labels))
    ]
    # A node is a Gaussian density to the power 2 / (λ² N).
    log_weights = np.concatenate([m.log_heights for m in mixtures]) * 2 / (recipe.width**2 * z.shape[1])
    return Network(
        centres=np.vstack([m.centres for m in mixtures]),
        covariances=np.vstack([m.covariances for m in mixtures]),
        node_class=node_class,
        width=recipe.width,
        weights=own_class_weights(log_weights, node_class),
        bias=np.zeros(len(mixtures)),
    )


def own_class_weights(log_weights: np.ndarray, node_class: np.ndarray) -> np.ndarray:
    weights = np.zeros((node_class[-1] + 1, len(node_class)))
    weights[node_class, np.arange(len(node_class))] = np.exp(np.maximum(log_weights - log_weights.max(), -30))
    return weights


def choose_node_counts(z: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each class, two nodes as in the paper, and more for as long as the Bayesian criterion gains."""
    parameters = (z.shape[1] + 1) * (z.shape[1] + 2) / 2
    counts = []
    for label, covariance in enumerate(class_covariances(z, labels)):
        own = z[labels == label]
        best, chosen = -np.inf, min(NODE_COUNTS[0], len(own))
        affordable = [count for count in NODE_COUNTS if count * parameters <= len(own)]
        for count in affordable if len(affordable) > 1 else ():
            mixture = _fit_mixture(own, kmeans(own, count, rng), covariance, "mahalanobis")
            score = mixture.log_likelihood - count * parameters * np.log(len(own)) / 2
            if score <= best:
                break
            best, chosen = score, count
        counts.append(chosen)
    return np.array(counts)


def class_covariances(z: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each class's covariance, shrunk towards that of all classes."""
    size = np.bincount(labels)[:, None, None]
    offsets = (own - own.mean(axis=0, dtype=float) for own in (z[labels == c] for c in range(len(size))))
    scatter = np.array([offset.T @ offset for offset in offsets])
    channels = z.shape[1]
    # With fewer events than channels, even the pooled scatter is flat in some directions.
    flat = np.eye(channels) * channels**2 / len(z) ** 2 * scatter.sum(axis=0).trace() / channels
    prior = POOLED_PRIOR * channels
    pooled = (scatter.sum(axis=0) + flat) / len(z)
    return (scatter + prior * pooled) / (size + prior)


def shaped(covariances: np.ndarray, shape: Shape) -> np.ndarray:
    """As they are, or as spheres of the same mean square radius."""
    if shape == "mahalanobis":
        return covariances
    return np.einsum("kii->k", covariances)[:, None, None] * np.eye(n := covariances.shape[1]) / n


def _fit_mixture(z: np.ndarray, centres: np.ndarray, covariance: np.ndarray, shape: Shape) -> _Mixture:
    prior = CLASS_PRIOR * z.shape[1]
    member = np.eye(len(centres))[:, nearest(z, centres)]  # components × events
    events = np.ascontiguousarray(z.T, float)
    for _ in range(ROUNDS):
        size = member.sum(axis=1) + 1  # the last centre counts as an event, so that no component is empty
        centres = (member @ events.T + centres) / size[:, None]
        offsets = events - centres[:, :, None]
        scatter = (offsets * member[:, None]) @ offsets.mT + prior * covariance
        covariances = shaped(scatter / (size - 1 + prior)[:, None, None], shape) + RIDGE * np.eye(len(events))
        root = np.linalg.cholesky(covariances)
        log_heights = np.log(size / size.sum()) - np.log(np.einsum("kii->ki", root)).sum(axis=1)
        white = np.linalg.inv(root) @ offsets
        log_density = log_heights[:, None] - np.einsum("kie,kie->ke", white, white) / 2
        top = log_density.max(axis=0)
        member = np.exp(np.maximum(log_density - top, -60))
        total = member.sum(axis=0)
        member /= total
    return _Mixture(centres, covariances, log_heights, (top + np.log(total)).sum())
