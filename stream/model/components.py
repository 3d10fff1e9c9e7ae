"""A Gaussian mixture for each class, laid out for the kernel that shares events among them.

The network's nodes are trained to part the classes, so they are not quite where the cells are. Adaptation
needs the cells, and gets them from the events that the model keeps. Positions are in u = asinh(x / cofactor).
"""

import numpy as np

from ..kernels.lanes import LANES
from ..kernels.mixture import Components, expect
from .mixture import class_covariances, fit_mixture
from .network import Network
from .transform import Transform

BLURS = (0.0, 0.15, 0.3, 0.6)  # SD in u of the error in the gains that each blur allows for
MINOR_SHARE = 0.06  # a component with less of its class is often mislabelled events, and is left out
OUTSIDE_SHARE = 0.07  # of a class's training events that are beyond its edge
STRAY_SD = 3.5  # an event whose χ² is this many SD above the mean is as likely to belong to no class
CHI_SQUARE_PER_COST = 2 * np.log(2)


def fit_components(
    transform: Transform, network: Network, z: np.ndarray, labels: np.ndarray, thickening: np.ndarray
) -> Components:
    """The mixtures of the transformed training events `z`, each of which starts from its class's nodes.

    `thickening` (classes × channels) is a variance in u that is added to every component of a class.
    """
    of_classes = class_covariances(z, labels)
    usual = of_classes.mean(axis=0)
    mixtures = [
        fit_mixture(
            z[labels == label], network.centres[network.node_class == label], own, usual, "mahalanobis"
        )
        for label, own in enumerate(of_classes)
    ]
    is_major = np.concatenate([one.shares >= min(MINOR_SHARE, one.shares.max()) for one in mixtures])
    owners = network.node_class[is_major].astype(np.intp)
    shares = np.concatenate([one.shares for one in mixtures])[is_major]
    major_shares = np.bincount(owners, shares)
    shares /= major_shares[owners]
    centres = np.vstack([one.centres for one in mixtures])[is_major] * transform.spread + transform.mean
    covariances = np.vstack([one.covariances for one in mixtures])[is_major]
    covariances *= np.outer(transform.spread, transform.spread)

    channels = z.shape[1]
    added = np.square(BLURS)[:, None, None] + thickening[owners]
    roots = np.linalg.cholesky(covariances + added[..., None] * np.eye(channels))
    whitening = np.linalg.inv(roots) / np.sqrt(CHI_SQUARE_PER_COST)
    peak_costs = np.log2(np.einsum("bkii->bki", roots)).sum(axis=2) - np.log2(shares)

    u = z * transform.spread + transform.mean
    edges = np.empty(peak_costs.shape)
    for label, major_share in enumerate(major_shares):
        own = owners == label
        white = (u[labels == label] - centres[own, None]) @ whitening[0, own].mT
        costs = ((white**2).sum(axis=2) + peak_costs[0, own, None]).min(axis=0)
        edge = np.quantile(costs, min(1 - OUTSIDE_SHARE, major_share))
        flattening = (peak_costs[:, own] - peak_costs[0, own]) @ shares[own]  # by each blur
        edges[:, own] = edge + flattening[:, None] - peak_costs[:, own]

    classes = len(mixtures)
    stray_distance = (channels + STRAY_SD * np.sqrt(2 * channels)) / CHI_SQUARE_PER_COST
    rows, columns = np.tril_indices(channels)
    components = Components(
        owners=owners,
        centres=centres,
        whitening=np.ascontiguousarray(whitening[:, :, rows, columns], np.float32),
        peak_costs=peak_costs,
        edges=edges,
        stray_costs=peak_costs @ shares / classes + np.log2(classes) + stray_distance,
        biases=np.zeros((classes, channels)),
    )
    return components._replace(biases=_own_offsets(components, u, labels))


def in_tiles(values: np.ndarray, weights: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Events × channels and their weights, as the kernel takes them."""
    room = -(-len(values) // LANES) * LANES
    padded_values = np.zeros((room, values.shape[1]), np.float32)
    padded_values[: len(values)] = values
    padded_weights = np.zeros(room, np.float32)
    padded_weights[: len(values)] = weights
    return padded_values.reshape(-1, LANES, values.shape[1]).mT.copy(), padded_weights


def _own_offsets(components: Components, u: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Where the kernel finds the training events. It is not at zero, as no class is quite Gaussian."""
    classes, channels = components.biases.shape
    tiles = in_tiles(np.sinh(u), 1 / np.bincount(labels)[labels])
    unmoved = np.zeros(channels), np.zeros((classes, channels))
    return expect(components, 0, *tiles, *unmoved, np.full(classes, 1 / classes)).offsets
