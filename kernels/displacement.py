"""Finding events that would fit a class if one channel were ignored."""

import numpy as np

from .jit import fast_kernel

FAR = 3.5  # SD: an event that is further than this in two channels fits the class in no such way


@fast_kernel
def count_displaced(
    u: np.ndarray,
    means: np.ndarray,
    spreads: np.ndarray,
    precisions: np.ndarray,
    limit: float,
) -> np.ndarray:
    """Classes × channels: the events whose χ² from the class, without the channel, is within `limit`.

    `u` is events × channels, `means` and `spreads` are classes × channels, and `precisions` holds each
    class's inverse covariance.
    """
    classes, channels = means.shape
    counts = np.zeros((classes, channels))
    offset = np.empty(channels)
    pulled = np.empty(channels)
    for event in range(len(u)):
        for label in range(classes):
            far_channels = 0
            for channel in range(channels):
                offset[channel] = u[event, channel] - means[label, channel]
                far_channels += abs(offset[channel]) > FAR * spreads[label, channel]
            if far_channels > 1:
                continue
            chi_square = 0.0
            for row in range(channels):
                product = 0.0
                for column in range(channels):
                    product += precisions[label, row, column] * offset[column]
                pulled[row] = product
                chi_square += product * offset[row]
            for channel in range(channels):
                if chi_square - pulled[channel] ** 2 / precisions[label, channel, channel] <= limit:
                    counts[label, channel] += 1
    return counts
