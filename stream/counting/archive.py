"""Counting a file away from any store, so that an archive can be shared among machines."""

from dataclasses import dataclass
from pathlib import Path

from ..formats import open_datasets
from ..ingest.batch import Position
from ..ingest.files import file_batches
from ..ingest.ledger import Ledger
from ..ingest.rules import FileRules
from ..model.model import Model
from .binding import fit
from .tally import Tallies, Tally, WindowKey, merge, tally_batch, thinned


@dataclass(frozen=True)
class CountedFile:
    window: int
    samples: list[tuple[Position, list[tuple[WindowKey, Tally]]]]  # a plate's file has one for each well

    @property
    def events(self) -> int:
        return sum(position.events for position, _ in self.samples)


def count_file(path: Path, model: Model, window: int = 60, rules: FileRules | None = None) -> CountedFile:
    """The tallies that a replay of this file gives. `Writer.add_file` stores them."""
    rules, samples = rules or FileRules(), []
    for file in open_datasets(path):
        columns = fit(
            model, file.channels, file.acquisition.instrument, str(path), rules.allow_other_instrument
        )
        tallies: Tallies = {}
        for batch in file_batches(file, rules, Ledger()):
            labels = model.classify(batch.values, columns=columns).labels
            merge(tallies, tally_batch(batch, labels, model, columns, window))
        for tally in tallies.values():
            tally.sample = thinned(tally.sample)
        samples.append((batch.position, list(tallies.items())))
    return CountedFile(window, samples)
