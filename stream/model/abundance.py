"""Counts corrected for misidentification and rejection, with 95% intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

Z = 1.959964  # standard errors in a 95% interval
# Later rounds move only along directions that the counts hardly constrain, where they fit the errors of M.
ROUNDS = 50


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
    """

    events: np.ndarray

    def cells(self, counts: np.ndarray) -> Abundance:
        """The number of cells of each class behind `counts` (… × classes)."""
        return self._estimate(counts, None)

    def proportions(self, counts: np.ndarray, among: np.ndarray | None = None) -> Abundance:
        """Each class's share of the cells of the classes that the mask `among` picks, by default all.

        Shares are NaN for the other classes, and where there are no such cells.
        """
        among = np.ones(len(self.events), bool) if among is None else among
        return Abundance(*(np.where(among, values, np.nan) for values in self._estimate(counts, among)))

    @cached_property
    def _rates(self) -> np.ndarray:
        """M[c, j]: the chance that a cell of class c gets label j. Each class starts with one right."""
        return (self.events[:, :-1] + np.eye(len(self.events))) / (self.events.sum(axis=1, keepdims=True) + 1)

    @cached_property
    def _inverse(self) -> np.ndarray:
        # Classes that cannot be told apart get a huge variance, and so an interval from none to all.
        return np.linalg.inv(self._rates + 1e-9 * np.eye(len(self._rates)))

    def _estimate(self, counts: np.ndarray, among: np.ndarray | None) -> Abundance:
        seen = np.array(counts, float, order="C").reshape(-1, len(self.events))
        blocks = np.array_split(seen, 1 + seen.size // 2**14)  # that stay in the cache
        result = np.hstack([self._limits(block, self._unmix(block), among) for block in blocks])
        return Abundance(*(values.reshape(np.shape(counts)) for values in result))

    def _unmix(self, seen: np.ndarray) -> np.ndarray:
        """The cells a ≥ 0 that make the counts n ≈ a M most likely, by expectation-maximisation."""
        kept = self._rates.sum(axis=1)
        cells, back = seen / kept, self._rates.T / kept
        for _ in range(ROUNDS):
            cells *= seen / (cells @ self._rates + 1e-30) @ back
        return cells

    def _limits(
        self, seen: np.ndarray, cells: np.ndarray, among: np.ndarray | None
    ) -> tuple[np.ndarray, ...]:
        """Score intervals around n M⁻¹, which is unbiased even for an absent class.

        The variance of n is Poisson, plus the multinomial error of each row of M times its cells squared.
        """
        rates, inverse = self._rates, self._inverse
        unsure = cells**2 / (self.events.sum(axis=1) + 2)
        # A mistake that no held-out event made may still show in a bloom, so each gets a part of an event.
        unseen = (self.events[:, :-1] == 0) * 0.25 / (self.events.sum(axis=1, keepdims=True) + 1)
        noise = cells @ rates + unsure @ (rates + unseen)
        middle, variance = seen @ inverse, noise @ inverse**2 - unsure
        growth = (rates * inverse.T**2).sum(axis=1)  # of a class's variance with each more cell of it
        if among is not None:
            everything = cells[:, among].sum(axis=1, keepdims=True)
            unit = np.where(seen[:, among].any(axis=1, keepdims=True), everything, np.nan)
            cells = cells / unit
            with_all = inverse[:, among].sum(axis=1, keepdims=True)
            variance -= 2 * cells * (noise @ (inverse * with_all) - unsure)
            variance += cells**2 * (noise @ with_all**2 - unsure[:, among].sum(axis=1, keepdims=True))
            unit, most = unit + Z**2 * growth, np.ones(1)  # as in Wilson's interval
        else:
            everything = cells.sum(axis=1, keepdims=True)
            unit, most = np.ones(1), (everything + Z * np.sqrt(everything) + Z**2) / rates.sum(axis=1).min()
        # Far below zero, n M⁻¹ says that M is off, not that the class is absent beyond all doubt.
        middle = np.maximum(middle, 0) + Z**2 * growth / 2
        radius = Z * np.sqrt(np.maximum(variance, 0) + Z**2 * growth**2 / 4)
        low, high = (middle - radius) / unit, np.minimum((middle + radius) / unit, most)
        return cells, np.clip(low, 0, cells), np.maximum(high, cells)
