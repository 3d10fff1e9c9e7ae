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
POOLED_PRIOR = 2.0
CLASS_PRIOR = 1.0
# A few stray events can stretch a node until it claims novel taxa. Unless it has more events than parameters,
# its variance is held to this many times the usual one.
WIDEST = 1.5


@dataclass(frozen=True)
class Mixture:
    centres: np.ndarray
    covariances: np.ndarray
    shares: np.ndarray  # of the class's events
    log_heights: np.ndarray  # of each component's density at its centre, times its share
    log_densities: np.ndarray  # components × events, likewise

    @property
    def log_likelihood(self) -> float:
        return _share_out(self.log_densities)[1].sum()

    def log_weights(self, power: float) -> np.ndarray:
        """Weights that make the sum of the nodes follow the mixture's density to the 1 / `power`.

        Nodes are wider than the components, so where they overlap they would count an event twice.
        """
        member, log_density = _share_out(self.log_densities)
        correction = np.zeros(len(member))
        for _ in range(3):
            log_output = _share_out(self.log_densities / power + correction[:, None])[1]
            correction += member @ (log_density / power - log_output) / (member.sum(axis=1) + 1e-9)
        return self.log_heights / power + correction


def mixture_network(
    z: np.ndarray, labels: np.ndarray, centres: np.ndarray, node_class: np.ndarray, recipe: Recipe
) -> Network:
    """Each node feeds its own class, with the weight that makes the outputs rank as the densities do."""
    covariances = class_covariances(z, labels)
    usual = covariances.mean(axis=0)
    mixtures = [
        fit_mixture(z[labels == label], centres[node_class == label], covariance, usual, recipe.shape)
        for label, covariance in enumerate(covariances)
    ]
    log_weights = np.concatenate([m.log_weights(recipe.width**2 * z.shape[1] / 2) for m in mixtures])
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
    parameters, covariances = _parameters(z.shape[1]), class_covariances(z, labels)
    counts, usual = [], covariances.mean(axis=0)
    for label, covariance in enumerate(covariances):
        own = z[labels == label]
        best, chosen = -np.inf, min(NODE_COUNTS[0], len(own))
        affordable = [count for count in NODE_COUNTS if count * parameters <= len(own)]
        for count in affordable if len(affordable) > 1 else ():
            mixture = fit_mixture(own, kmeans(own, count, rng), covariance, usual, "mahalanobis")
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


def _parameters(channels: int) -> float:
    """Of one node."""
    return (channels + 1) * (channels + 2) / 2


def _narrowed(covariances: np.ndarray, usual: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """With no direction's variance above `limits` times the usual one."""
    root = np.linalg.cholesky(usual + RIDGE * np.eye(len(usual)))
    whiten = np.linalg.inv(root)
    variances, directions = np.linalg.eigh(whiten @ covariances @ whiten.T)
    directions = root @ directions
    return directions * np.minimum(variances, limits[:, None])[:, None] @ directions.mT


def fit_mixture(
    z: np.ndarray, centres: np.ndarray, covariance: np.ndarray, usual: np.ndarray, shape: Shape
) -> Mixture:
    """`covariance` is the class's, and `usual` that of all classes."""
    prior = CLASS_PRIOR * z.shape[1]
    member = np.eye(len(centres))[:, nearest(z, centres)]  # components × events
    events = np.ascontiguousarray(z.T, float)
    for _ in range(ROUNDS):
        size = member.sum(axis=1) + 1  # the last centre counts as an event, so that no component is empty
        centres = (member @ events.T + centres) / size[:, None]
        offsets = events - centres[:, :, None]
        scatter = (offsets * member[:, None]) @ offsets.mT + prior * covariance
        limits = WIDEST * np.maximum(size / _parameters(len(events)), 1) ** 2
        covariances = _narrowed(scatter / (size - 1 + prior)[:, None, None], usual, limits)
        covariances = shaped(covariances, shape) + RIDGE * np.eye(len(events))
        root = np.linalg.cholesky(covariances)
        log_heights = np.log(size / size.sum()) - np.log(np.einsum("kii->ki", root)).sum(axis=1)
        white = np.linalg.inv(root) @ offsets
        log_densities = log_heights[:, None] - np.einsum("kie,kie->ke", white, white) / 2
        member = _share_out(log_densities)[0]
    return Mixture(centres, covariances, size / size.sum(), log_heights, log_densities)


def _share_out(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's share of its column's sum, and the logarithm of that sum."""
    top = logs.max(axis=0)
    terms = np.exp(np.maximum(logs - top, -60))
    total = terms.sum(axis=0)
    return terms / total, top + np.log(total)
