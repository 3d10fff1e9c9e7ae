"""Stored tallies as arrays over windows: counts, concentrations, flags and the water they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..model.abundance import Abundance
from ..names import normalise_name

if TYPE_CHECKING:
    from ..model.model import Model

OUTCOMES = ("unknown", "invalid")


class ModelPart(NamedTuple):
    """What one model counted."""

    model: str
    rows: np.ndarray  # its windows
    taxa: np.ndarray  # its classes among all taxa
    counts: np.ndarray  # rows × (classes + 2)
    metered: np.ndarray  # the same, of the windows within a row that have a volume
    volume_ml: np.ndarray  # behind `metered`


@dataclass(frozen=True)
class Windows:
    """A row for each window and source, in order of time."""

    start: np.ndarray  # Unix seconds
    length: int
    source: np.ndarray
    model: np.ndarray
    taxa: tuple[str, ...]
    counts: np.ndarray  # windows × taxa
    known: np.ndarray  # windows × taxa: whether the window's model has the taxon
    unknown: np.ndarray
    invalid: np.ndarray
    events: np.ndarray
    volume_ml: np.ndarray
    seconds: np.ndarray
    rate: np.ndarray
    drift: np.ndarray
    saturated: np.ndarray
    lost_events: np.ndarray
    lost_batches: np.ndarray
    flags: dict[str, np.ndarray]
    underway: dict[str, np.ndarray]
    _parts: Sequence[ModelPart]
    _models: Callable[[str], "Model"]

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def abundance(self) -> Abundance:
        """Numbers of events, corrected for misidentification."""
        return self._estimate([part.counts for part in self._parts])

    @cached_property
    def per_ml(self) -> Abundance:
        volume = np.zeros(self.counts.shape)
        for part in self._parts:
            volume[np.ix_(part.rows, part.taxa)] += part.volume_ml[:, None]
        volume[volume == 0] = np.nan
        whole = all(
            ((part.metered == part.counts).all(1) | (part.volume_ml == 0)).all() for part in self._parts
        )
        if whole and len(self._parts) == 1:
            numbers = self.abundance
        else:
            numbers = self._estimate([part.metered for part in self._parts])
        return Abundance(*(number / volume for number in numbers))

    @property
    def position(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Latitude and longitude, if the underway log has them."""
        numeric = {
            normalise_name(name): column for name, column in self.underway.items() if column.dtype == float
        }
        found = [
            next((numeric[name] for name in numeric if name in short or whole in name), None)
            for whole, short in (
                ("latitude", ("lat", "latdeg")),
                ("longitude", ("lon", "long", "lng", "londeg")),
            )
        ]
        return None if found[0] is None or found[1] is None else (found[0], found[1])

    def _estimate(self, counts: Sequence[np.ndarray]) -> Abundance:
        """Where two models share a window their estimates add, and so do their squared margins."""
        total, below, above = np.zeros((3, *self.counts.shape))
        for part, counted in zip(self._parts, counts, strict=True):
            found, cells = self._models(part.model).abundance(counted), np.ix_(part.rows, part.taxa)
            total[cells] += found.estimate
            below[cells] += (found.estimate - found.low) ** 2
            above[cells] += (found.high - found.estimate) ** 2
        total[~self.known] = np.nan
        limits = (total, (total - np.sqrt(below)).clip(0), total + np.sqrt(above))
        return Abundance(*(numbers.round(3) for numbers in limits))
