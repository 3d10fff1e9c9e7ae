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
    """Where asinh turns from linear to logarithmic: at the dimmest events, or above the noise around zero."""
    size = np.abs(channel[channel != 0])
    if not size.size:
        return 1.0
    noise = -2 * np.quantile(channel, 0.02)  # positive only where baseline subtraction leaves negative values
    return float(max(np.quantile(size, 0.02), noise, 1e-30))
