"""The algae paper's network: one layer of sigmoid units, linear outputs, and Levenberg-Marquardt."""

from dataclasses import dataclass

import numpy as np

from .mapping import principal_components
from .scaling import Autoscale

HIDDEN = 12
MAX_INPUTS = 30  # each step solves for every weight at once, so more inputs give way to their components
VALIDATION_SHARE = 0.15
PATIENCE = 6  # steps with no gain on the validation rows
MAX_STEPS = 60


@dataclass(frozen=True)
class Network:
    inputs: Autoscale
    projection: np.ndarray
    first: np.ndarray  # (inputs + 1) × hidden
    second: np.ndarray  # (hidden + 1) × outputs

    def predict(self, X: np.ndarray) -> np.ndarray:
        return _hidden(_with_bias(self.inputs(X) @ self.projection), self.first) @ self.second


def train_network(X: np.ndarray, Y: np.ndarray, hidden: int = HIDDEN, seed: int = 0) -> Network:
    """Least squares on most of the rows, stopped when the others no longer improve."""
    X, Y, rng = np.asarray(X, float), np.asarray(Y, float), np.random.default_rng(seed)
    scale, projection = Autoscale.fit(X), np.eye(X.shape[1])
    if X.shape[1] > MAX_INPUTS:
        projection = principal_components(scale(X)).loadings[:, :MAX_INPUTS]
    mean, unit = Y.mean(axis=0), Y.std(axis=0).max() or 1.0
    order, held = rng.permutation(len(X)), max(1, round(VALIDATION_SHARE * len(X)))
    inputs, targets = _with_bias(scale(X) @ projection)[order], (Y - mean)[order] / unit
    training, validation = (inputs[held:], targets[held:]), (inputs[:held], targets[:held])

    first = rng.standard_normal((inputs.shape[1], hidden)) / np.sqrt(inputs.shape[1]) / 2
    weights = best = first, np.zeros((hidden + 1, Y.shape[1]))
    damping, least, failures = float(len(X)), _error(*validation, *weights), 0
    for _ in range(MAX_STEPS):
        curvature, gradient = normal_equations(*training, *weights)
        error = _error(*training, *weights)
        while damping < 1e12:
            step = np.linalg.solve(curvature + damping * np.eye(len(gradient)), gradient)
            inner, outer = np.split(step, [first.size])
            trial = weights[0] + inner.reshape(first.shape), weights[1] + outer.reshape(hidden + 1, -1)
            if _error(*training, *trial) < error:
                weights, damping = trial, max(damping / 10, 1e-9)
                break
            damping *= 10
        failures += 1
        if (unseen := _error(*validation, *weights)) < least * 0.999:
            best, least, failures = weights, unseen, 0
        if failures == PATIENCE:
            break
    second = best[1] * unit
    second[-1] += mean
    return Network(scale, projection, best[0], second)


def normal_equations(
    inputs: np.ndarray, targets: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """JᵀJ and Jᵀe. The outputs share the hidden layer, so J, with a row for each output, is never formed."""
    hidden = _hidden(inputs, first)
    slope, errors = 1 - hidden[:, :-1] ** 2, targets - hidden @ second
    local = (inputs[:, :, None] * slope[:, None, :]).reshape(len(inputs), -1)  # ∂hidden / ∂first
    onward = np.tile(second[:-1], (len(first), 1))  # ∂output / ∂hidden, for each weight of `first`
    mixed = ((local.T @ hidden)[:, :, None] * onward[:, None, :]).reshape(first.size, -1)
    outer = np.kron(hidden.T @ hidden, np.eye(targets.shape[1]))
    curvature = np.block([[local.T @ local * (onward @ onward.T), mixed], [mixed.T, outer]])
    gradient = inputs.T @ (errors @ second[:-1].T * slope), hidden.T @ errors
    return curvature, np.concatenate([part.ravel() for part in gradient])


def _with_bias(values: np.ndarray) -> np.ndarray:
    return np.column_stack([values, np.ones(len(values))])


def _hidden(inputs: np.ndarray, first: np.ndarray) -> np.ndarray:
    return _with_bias(np.tanh(inputs @ first))


def _error(inputs: np.ndarray, targets: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    return float(np.square(_hidden(inputs, first) @ second - targets).sum())
