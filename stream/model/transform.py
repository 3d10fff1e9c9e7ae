"""From instrument units to the space that the nodes live in."""

from dataclasses import dataclass

import numpy as np

LARGEST = 1e18  # in cofactors; its square still fits a float32


@dataclass(frozen=True)
class Transform:
    """z = (asinh(x / cofactor) − mean) / spread, for each channel."""

    cofactor: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> "Transform":
        cofactor = np.array([_cofactor(channel) for channel in values.T])
        bent = _bend(values, cofactor)
        # The floor keeps the rounding noise of a constant channel from being blown up into a signal.
        return cls(cofactor, bent.mean(axis=0), np.maximum(bent.std(axis=0), 0.01))

    def apply(self, values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        return ((_bend(values, self.cofactor) - self.mean) / self.spread).astype(dtype)

    def invert(self, z: np.ndarray) -> np.ndarray:
        return np.sinh(z * self.spread + self.mean) * self.cofactor


def _bend(values: np.ndarray, cofactor: np.ndarray) -> np.ndarray:
    return np.arcsinh(np.clip(values / cofactor, -LARGEST, LARGEST))


def _cofactor(channel: np.ndarray) -> float:
    """Where asinh turns from linear to logarithmic.

    That is at the dimmest events if all are positive. Values of zero or less show that the channel reaches
    into its noise, which a logarithm would stretch, and 1% of them move the turn up to the median.
    """
    size = np.abs(channel[channel != 0])
    linear = min(0.02 + 50 * np.mean(channel <= 0), 0.5)
    return max(float(np.quantile(size, linear)), 1e-30) if size.size else 1.0
