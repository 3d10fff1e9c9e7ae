"""Counts corrected for misidentification and rejection, with 95% intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

Z = 1.959964  # standard errors in a 95% interval
# Later rounds move only along directions that the counts hardly constrain, where they fit the errors of M.
ROUNDS = 50
MISFIT_VARIATION = 0.1  # added to each φ for a misfit of one standard deviation, and growing as its square


class Abundance(NamedTuple):
    """Each has a column for each class; the limits are of a 95% interval."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Confusion:
    """Held-out events by their class (rows) and their label (columns, the last being unknown).

    Only the labels of known classes are fitted. The unknown count also holds novel taxa and debris,
    so it says nothing certain of the known ones.

    The cells of one sample are alike, so a class's rates differ from one sample to the next by more than
    counting would make them. A rate p then has the added variance φ p (1 − p). `variation` is φ for the
    labels of the events that are not rejected, and `rejection_variation` is φ for the share that is.
    """

    events: np.ndarray
    variation: np.ndarray | float = 0.0  # for each class, or for all
    rejection_variation: float = 0.0

    def cells(self, counts: np.ndarray, misfit: np.ndarray | float = 0.0) -> Abundance:
        """The number of cells of each class behind `counts` (… × classes).

        `misfit` is that of the sample's `Adaptation`: one number, or one for each row of `counts`.
        """
        return self._estimate(counts, misfit, None)

    def proportions(
        self, counts: np.ndarray, misfit: np.ndarray | float = 0.0, among: np.ndarray | None = None
    ) -> Abundance:
        """Each class's share of the cells of the classes that the mask `among` picks, by default all.

        Shares are NaN for the other classes, and where there are no such cells.
        """
        among = np.ones(len(self.events), bool) if among is None else among
        shares = self._estimate(counts, misfit, among)
        return Abundance(*(np.where(among, values, np.nan) for values in shares))

    @cached_property
    def _rates(self) -> np.ndarray:
        """M[c, j]: the chance that a cell of class c gets label j. Each class starts with one right."""
        return (self.events[:, :-1] + np.eye(len(self.events))) / (self.events.sum(axis=1, keepdims=True) + 1)

    @cached_property
    def _inverse(self) -> np.ndarray:
        # Classes that cannot be told apart get a huge variance, and so an interval from none to all.
        return np.linalg.inv(self._rates + 1e-9 * np.eye(len(self._rates)))

    def _estimate(
        self, counts: np.ndarray, misfit: np.ndarray | float, among: np.ndarray | None
    ) -> Abundance:
        seen = np.array(counts, float, order="C").reshape(-1, len(self.events))
        misfits = np.broadcast_to(np.nan_to_num(misfit), np.shape(counts)[:-1]).reshape(-1, 1)
        parts = 1 + seen.size // 2**14  # blocks that stay in the cache
        blocks = zip(np.array_split(seen, parts), np.array_split(misfits, parts), strict=True)
        result = np.hstack([self._limits(block, self._unmix(block), own, among) for block, own in blocks])
        return Abundance(*(values.reshape(np.shape(counts)) for values in result))

    def _unmix(self, seen: np.ndarray) -> np.ndarray:
        """The cells a ≥ 0 that make the counts n ≈ a M most likely, by expectation-maximisation."""
        kept = self._rates.sum(axis=1)
        cells, back = seen / kept, self._rates.T / kept
        for _ in range(ROUNDS):
            cells *= seen / (cells @ self._rates + 1e-30) @ back
        return cells

    def _noise(self, cells: np.ndarray, misfits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The covariance of the counts, as diag(`noise`) − Mᵀ diag(`tied`) M for each row of `cells`.

        It is Poisson, plus the error of each row of M times its cells squared. A row is in error because few
        events measured it, and because it varies between samples.
        """
        rates = self._rates
        held_out = self.events.sum(axis=1)
        kept = rates.sum(axis=1)
        measuring = cells**2 / (held_out + 2)
        from_misfit = MISFIT_VARIATION * misfits**2
        labelling = cells**2 * np.minimum(self.variation + from_misfit, 1)
        rejecting = cells**2 * np.minimum(self.rejection_variation + from_misfit, 1)
        # A mistake that no held-out event made may still show in a bloom, so each gets a part of an event.
        unseen = (self.events[:, :-1] == 0) * 0.25 / (held_out[:, None] + 1)
        noise = (cells + labelling * kept) @ rates + measuring @ (rates + unseen)
        return noise, measuring + labelling - rejecting * (1 - kept) / kept

    def _limits(
        self, seen: np.ndarray, cells: np.ndarray, misfits: np.ndarray, among: np.ndarray | None
    ) -> tuple[np.ndarray, ...]:
        """Score intervals around n M⁻¹, which is unbiased even for an absent class."""
        rates = self._rates
        inverse = self._inverse
        noise, tied = self._noise(cells, misfits)
        middle = seen @ inverse
        variance = noise @ inverse**2 - tied
        growth = (rates * inverse.T**2).sum(axis=1)  # of a class's variance with each more cell of it
        if among is not None:
            everything = cells[:, among].sum(axis=1, keepdims=True)
            unit = np.where(seen[:, among].any(axis=1, keepdims=True), everything, np.nan)
            cells = cells / unit
            with_all = inverse[:, among].sum(axis=1, keepdims=True)
            variance -= 2 * cells * (noise @ (inverse * with_all) - tied)
            variance += cells**2 * (noise @ with_all**2 - tied[:, among].sum(axis=1, keepdims=True))
            unit, most = unit + Z**2 * growth, np.ones(1)  # as in Wilson's interval
        else:
            everything = cells.sum(axis=1, keepdims=True)
            unit, most = np.ones(1), (everything + Z * np.sqrt(everything) + Z**2) / rates.sum(axis=1).min()
        # Far below zero, n M⁻¹ says that M is off, not that the class is absent beyond all doubt.
        middle = np.maximum(middle, 0) + Z**2 * growth / 2
        radius = Z * np.sqrt(np.maximum(variance, 0) + Z**2 * growth**2 / 4)
        low, high = (middle - radius) / unit, np.minimum((middle + radius) / unit, most)
        return cells, np.clip(low, 0, cells), np.maximum(high, cells)
