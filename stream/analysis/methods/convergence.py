"""Whether Markov chains have mixed. Draws are chains × steps × quantities."""

import numpy as np


def r_hat(draws: np.ndarray) -> np.ndarray:
    """The split-chain potential scale reduction: near 1 when every half of every chain agrees."""
    within, pooled = _variances(_halves(draws))
    return np.sqrt(pooled / within)


def effective_size(draws: np.ndarray) -> np.ndarray:
    """How many independent draws these are worth, summing autocorrelations by Geyer's initial sequence."""
    halves = _halves(draws)
    chains, steps, _ = halves.shape
    within, pooled = _variances(halves)
    power = np.abs(np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * steps, axis=1)) ** 2
    covariance = np.fft.irfft(power.mean(axis=0), axis=0)[: steps // 2 * 2] / (steps - 1)
    correlation = 1 - (within - covariance) / pooled
    pairs = np.minimum.accumulate(correlation[::2] + correlation[1::2]).clip(0)
    return chains * steps / np.maximum(2 * pairs.sum(axis=0) - 1, 1)


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return draws[:, : 2 * half].reshape(-1, half, draws.shape[2])


def _variances(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    within = chains.var(axis=1, ddof=1).mean(axis=0) + 1e-300
    return within, within * (1 - 1 / chains.shape[1]) + chains.mean(axis=1).var(axis=0, ddof=1)
