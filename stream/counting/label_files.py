"""Writing each event's label to a table, or to an FCS file that gating software can colour by."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..formats.atomic import atomic
from ..formats.events import Acquisition
from ..formats.fcs.writer import FcsWriter
from ..model.model import OUTCOMES, Model
from ..names import distinct, find_channels
from .classifying import Chunk, Source


def write_labels(model: Model, sources: Sequence[Source], chunks: Iterable[Chunk], path: Path) -> None:
    writers = {".fcs": _write_fcs, ".csv": _write_table, ".tsv": _write_table, ".parquet": _write_table}
    if path.suffix.lower() not in writers:
        raise InputError(f"{path}: labels are written as .parquet, .csv or .fcs; change the name's ending")
    writers[path.suffix.lower()](model, sources, chunks, path)


def _write_table(model: Model, sources: Sequence[Source], chunks: Iterable[Chunk], path: Path) -> None:
    import polars as pl

    from ..formats.tables.writing import write_table

    names = pl.Series("taxon", [*model.classes, *OUTCOMES])

    def frame(file: str, first: int, labels: np.ndarray, activation: np.ndarray) -> pl.DataFrame:
        return pl.DataFrame(
            [
                pl.Series("file", [file]).new_from_index(0, len(labels)),
                pl.Series("event", np.arange(first, first + len(labels))),
                names.gather(labels),
                pl.Series("activation", activation, nan_to_null=True),
            ]
        )

    frames = (frame(sources[chunk.source].name, chunk.first, *chunk.result) for chunk in chunks)
    heading = frame("", 0, np.empty(0, np.int16), np.empty(0, np.float32))
    write_table(chain([heading], frames), path, inputs=[source.file.path for source in sources])


def _write_fcs(model: Model, sources: Sequence[Source], chunks: Iterable[Chunk], path: Path) -> None:
    """The events with three more channels. The keywords say what each number in them stands for."""
    first = sources[0].file
    columns = [find_channels(first.channels, source.file.channels, source.name) for source in sources]
    channels = distinct([*first.channels, "Taxon ID", "Activation", "File ID"])
    keywords = {f"TAXON {n}": name for n, name in enumerate([*OUTCOMES, *model.classes], -len(OUTCOMES))}
    keywords |= {f"FILE {n}": source.name for n, source in enumerate(sources)}
    acquisition = Acquisition(first.acquisition.instrument)
    if len(sources) == 1:
        acquisition, keywords = first.acquisition, {**getattr(first, "keywords", {}), **keywords}
    with (
        atomic(path, inputs=[source.file.path for source in sources]) as draft,
        FcsWriter(draft, channels, acquisition, keywords) as writer,
    ):
        for chunk in chunks:
            records = np.empty((len(chunk.events), len(channels)), np.float32)
            records[:, :-3] = chunk.events.values.take(columns[chunk.source], axis=1)
            records[:, -3], records[:, -2], records[:, -1] = *chunk.result, chunk.source
            writer.append(records)
