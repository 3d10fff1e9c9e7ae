"""From the network's outputs to probabilities that mean what they say."""

from dataclasses import dataclass

import numpy as np

_LEAST = 1e-3  # least-squares outputs go to zero and below, which says "small" and no more


@dataclass(frozen=True)
class Calibration:
    """Probabilities go as a `power` of the outputs, with the share `doubt` spread evenly over all classes."""

    power: float
    doubt: float

    def probabilities(self, relative_outputs: np.ndarray) -> np.ndarray:
        odds = np.exp(np.maximum(self.power * np.log(np.maximum(relative_outputs, _LEAST)), -60))
        return (1 - self.doubt) * odds / odds.sum(axis=1, keepdims=True) + self.doubt / odds.shape[1]


def calibrate(relative_outputs: np.ndarray, labels: np.ndarray) -> tuple[Calibration, np.ndarray]:
    """The calibration that fits held-out events best, all classes alike, and each event's Brier score."""
    from scipy.optimize import minimize_scalar

    if not len(labels):
        return Calibration(1.0, 0.5), np.zeros(0)
    classes = relative_outputs.shape[1]
    share = 1 / np.bincount(labels)[labels]
    log_outputs = np.log(np.maximum(relative_outputs, _LEAST)).T.copy()
    own = log_outputs[labels, np.arange(len(labels))]
    # No test of n events can show that fewer than 1 in n are wrong.
    doubts = np.geomspace(1 / (len(labels) + 2), 0.5, 12)[:, None]

    def losses(log_power: float) -> np.ndarray:
        power = float(np.exp(log_power))
        right = np.exp(power * own) / np.exp(np.maximum(power * log_outputs, -60)).sum(axis=0)
        return -np.log((1 - doubts) * right + doubts / classes) @ share / share.sum()

    best = minimize_scalar(lambda x: losses(x).min(), bounds=(-1.5, 6.5), options={"xatol": 0.02})
    calibration = Calibration(float(np.exp(best.x)), doubts[losses(best.x).argmin()].item())
    errors = calibration.probabilities(relative_outputs)
    errors[np.arange(len(labels)), labels] -= 1
    return calibration, (errors**2).sum(axis=1) * share
