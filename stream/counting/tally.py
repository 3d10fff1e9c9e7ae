"""What a window keeps of its events. Tallies add up in any order to the same result."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..ingest.batch import SECOND, Batch, shares
from ..kernels.tally import LABEL, PRIORITY, VALUES, count_window, draw_sample
from ..model.model import UNKNOWN, Model

PREVIEW_EVENTS = 256  # kept from each window, and as many again of its unknowns


class WindowKey(NamedTuple):
    start: int  # Unix seconds
    source: str
    model: str


@dataclass
class Tally:
    counts: np.ndarray  # as from `Model.count`
    sample: np.ndarray  # rows of priority, label and the model's channels
    microseconds: int = 0
    femtolitres: int = 0
    unmetered: int = 0  # events that came with no volume
    saturated: int = 0
    lost_events: int = 0
    lost_batches: int = 0

    def add(self, other: "Tally") -> None:
        self.counts = self.counts + other.counts
        self.sample = np.concatenate((self.sample, other.sample))
        if len(self.sample) > 8 * PREVIEW_EVENTS:
            self.sample = thinned(self.sample)
        self.microseconds += other.microseconds
        self.femtolitres += other.femtolitres
        self.unmetered += other.unmetered
        self.saturated += other.saturated
        self.lost_events += other.lost_events
        self.lost_batches += other.lost_batches


Tallies = dict[WindowKey, Tally]


def thinned(sample: np.ndarray) -> np.ndarray:
    """A fair sample of all events in the first `PREVIEW_EVENTS` rows, then unknown ones up to as many."""
    order = sample[:, PRIORITY].argsort()
    unknown = sample[order, LABEL] == UNKNOWN
    keep = unknown & (unknown.cumsum() <= PREVIEW_EVENTS)
    keep[:PREVIEW_EVENTS] = True
    return sample[order[keep]]


def merge(total: Tallies, more: Tallies) -> None:
    for key, tally in more.items():
        if key in total:
            total[key].add(tally)
        else:
            total[key] = tally


def tally_batch(batch: Batch, labels: np.ndarray, model: Model, columns: np.ndarray, window: int) -> Tallies:
    """Share a classified batch among windows of `window` seconds."""
    length, outcomes = window * SECOND, len(model.classes) + 2
    no_events = np.empty((0, VALUES + len(columns)), np.float32)
    tallies: dict[int, Tally] = defaultdict(lambda: Tally(np.zeros(outcomes, np.int64), no_events))

    for start, microseconds, femtolitres, lost in shares(batch.spans, length):
        tally = tallies[start]
        tally.microseconds += microseconds
        tally.femtolitres += femtolitres
        tally.lost_events += lost
    tallies[batch.spans[0].start // length * length].lost_batches = batch.lost_batches

    ceilings = _ceilings(batch, columns)
    number = batch.position.events - len(batch)
    first = 0
    while first < len(batch):
        start = int(batch.times[first]) // length * length
        counts = np.zeros(outcomes, np.int64)
        stop, saturated = count_window(
            batch.values, batch.times, labels, ceilings, first, start, start + length, counts
        )
        sample = draw_sample(
            batch.values[first:stop], labels[first:stop], columns, counts, number + first, PREVIEW_EVENTS
        )
        unmetered = 0 if batch.metered else stop - first
        tallies[start].add(Tally(counts, sample, unmetered=unmetered, saturated=saturated))
        first = stop
    source = batch.position.source
    return {WindowKey(start // SECOND, source, model.fingerprint): tally for start, tally in tallies.items()}


def _ceilings(batch: Batch, columns: np.ndarray) -> np.ndarray:
    """Where each of the batch's channels saturates. Those that the model does not use never do."""
    known = batch.acquisition.ceilings
    ceilings = np.full(len(batch.channels) if known else 0, np.nan, np.float32)
    if known:
        ceilings[columns] = [known.get(batch.channels[column], np.nan) for column in columns.tolist()]
    return ceilings
