"""Writing each event's label to a table, or to an FCS file that gating software can colour by."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..formats.atomic import atomic
from ..formats.events import Acquisition, EventFile
from ..formats.fcs.writer import FcsWriter
from ..ingest.reading import SampleFile
from ..kernels.labels import FILTERED
from ..model.model import Model
from ..model.outcomes import OUTCOMES
from ..names import distinct, find_channels
from .loop import CountedBatch

_NOT_CLASSES = ("filtered", *OUTCOMES)  # the names of the labels from FILTERED to -1
_ADDED_CHANNELS = ("Taxon ID", "Activation", "File ID")


class _Labelled(NamedTuple):
    """Consecutive rows of one data set, the filtered ones included."""

    dataset: int  # among those of all the files
    first: int
    values: np.ndarray
    labels: np.ndarray
    activation: np.ndarray


def write_labels(
    model: Model, files: Sequence[SampleFile], counted: Iterable[CountedBatch], path: Path
) -> None:
    """`counted` has the batches of `files`, in order."""
    writers = {".fcs": _write_fcs, ".csv": _write_table, ".tsv": _write_table, ".parquet": _write_table}
    if path.suffix.lower() not in writers:
        raise InputError(f"{path}: labels are written as .parquet, .csv or .fcs; change the name's ending")
    names = [name for file in files for name in file.dataset_names()]
    datasets = [dataset for file in files for dataset in file.datasets]
    writers[path.suffix.lower()](model, names, datasets, _by_dataset(counted), path)


def _by_dataset(counted: Iterable[CountedBatch]) -> Iterator[_Labelled]:
    dataset = -1
    current = None
    first = 0
    for batch, (labels, activation), _ in counted:
        assert batch.place is not None
        if (batch.place.reading, batch.place.dataset) != current:
            current = (batch.place.reading, batch.place.dataset)
            dataset += 1
            first = 0
        rows = _Labelled(dataset, first, batch.values, labels, activation)
        if (whole := batch.unfiltered) is not None:
            rows = _Labelled(
                dataset,
                first,
                whole.values,
                np.full(len(whole), FILTERED, np.int16),
                np.full(len(whole), np.nan, np.float32),
            )
            rows.labels[whole.kept] = labels
            rows.activation[whole.kept] = activation
        first += len(rows.labels)
        yield rows


def _write_table(
    model: Model, names: list[str], datasets: list[EventFile], labelled: Iterable[_Labelled], path: Path
) -> None:
    import polars as pl

    from ..formats.tables.writing import write_table

    outcomes = pl.Series("taxon", [*model.classes, *_NOT_CLASSES])

    def frame(file: str, first: int, labels: np.ndarray, activation: np.ndarray) -> pl.DataFrame:
        return pl.DataFrame(
            [
                pl.Series("file", [file]).new_from_index(0, len(labels)),
                pl.Series("event", np.arange(first, first + len(labels))),
                outcomes.gather(labels),
                pl.Series("activation", activation, nan_to_null=True),
            ]
        )

    frames = (frame(names[rows.dataset], rows.first, rows.labels, rows.activation) for rows in labelled)
    heading = frame("", 0, np.empty(0, np.int16), np.empty(0, np.float32))
    write_table(chain([heading], frames), path, inputs=[dataset.path for dataset in datasets])


def _write_fcs(
    model: Model, names: list[str], datasets: list[EventFile], labelled: Iterable[_Labelled], path: Path
) -> None:
    """The events with three more channels. The keywords say what each number in them stands for."""
    first = datasets[0]
    columns = [find_channels(first.channels, dataset.channels, dataset.path) for dataset in datasets]
    channels = distinct([*first.channels, *_ADDED_CHANNELS])
    keywords = {
        f"TAXON {label}": name for label, name in enumerate([*_NOT_CLASSES, *model.classes], FILTERED)
    }
    keywords |= {f"FILE {number}": name for number, name in enumerate(names)}
    acquisition = Acquisition(first.acquisition.instrument)
    if len(datasets) == 1:
        acquisition = first.acquisition
        keywords = {**getattr(first, "keywords", {}), **keywords}
    with (
        atomic(path, inputs=[dataset.path for dataset in datasets]) as draft,
        FcsWriter(draft, channels, acquisition, keywords) as writer,
    ):
        for rows in labelled:
            records = np.empty((len(rows.labels), len(channels)), np.float32)
            records[:, : len(first.channels)] = rows.values.take(columns[rows.dataset], axis=1)
            label, activation, dataset = records.T[len(first.channels) :]
            label[:] = rows.labels
            activation[:] = rows.activation
            dataset[:] = rows.dataset
            writer.append(records)
