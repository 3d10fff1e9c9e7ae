"""Holding back a sample's first events until the model has been adapted to them.

The adaptation depends on the model and on those events alone, so every route arrives at the same one.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..ingest.batch import Batch
from ..ingest.units import SECOND
from .binding import BoundModel

MOST_EVENTS = 262_144
MOST_BYTES = 32 << 20  # half of what a sender keeps in flight, as none of it is acknowledged meanwhile


class BoundBatch(NamedTuple):
    batch: Batch
    bound: BoundModel


def opening_events(channels: int) -> int:
    """How many of a sample's first events decide its adaptation, where each has this many channels."""
    return min(MOST_EVENTS, MOST_BYTES // (4 * channels))


def adapted_to(values: np.ndarray, bound: BoundModel) -> BoundModel:
    """A fixed model stays where it is, but still gets the sample's misfit and drift."""
    model = bound.model.base
    if bound.fixed:
        return bound._replace(model=model.with_adaptation(model.unadapted(values, columns=bound.columns)))
    return bound._replace(model=model.adapt(values, columns=bound.columns))


class Adapter:
    """Takes one sample's batches in order, and gives each back with the adapted model."""

    def __init__(self, bound: BoundModel, adapted: BoundModel | None = None) -> None:
        self._bound = bound
        self._adapted = adapted
        self._held: list[Batch] = []
        self._events = 0

    def add(self, batch: Batch, is_last: bool) -> list[BoundBatch]:
        self._held.append(batch)
        self._events += len(batch)
        if is_last or self._adapted or self._events >= opening_events(len(batch.channels)):
            return self.release()
        return []

    def release(self) -> list[BoundBatch]:
        held = self._held
        self._held = []
        if not held:
            return []
        if self._adapted is None:
            values = held[0].values if len(held) == 1 else np.concatenate([batch.values for batch in held])
            self._adapted = adapted_to(values[: opening_events(values.shape[1])], self._bound)
        return [BoundBatch(batch, self._adapted) for batch in held]


def adapt_by_sample(batches: Iterable[BoundBatch]) -> Iterator[BoundBatch]:
    adapter = None
    for batch, bound in batches:
        adapter = adapter or Adapter(bound)
        yield from adapter.add(batch, batch.ends_sample)
        if batch.ends_sample:
            adapter = None


def adapt_by_window(batches: Iterable[BoundBatch], window: int) -> Iterator[BoundBatch]:
    """For recordings of a live stream, in which each window was a sample."""
    adapter = None
    current = None
    for batch, bound in batches:
        for piece in batch.by_window(window * SECOND):
            key = (
                piece.source,
                piece.channels,
                int(piece.times[0]) // (window * SECOND) if len(piece) else None,
            )
            if adapter is None or key != current:
                yield from adapter.release() if adapter else ()
                adapter = Adapter(bound)
                current = key
            yield from adapter.add(piece, is_last=False)
    yield from adapter.release() if adapter else ()
