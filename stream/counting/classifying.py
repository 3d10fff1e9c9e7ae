"""Classifying whole files, in constant memory and on every core."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..formats.events import EventFile, Events
from ..formats.registry import open_datasets
from ..ingest.finding import event_files
from ..model.model import Classification, Model
from .binding import fit


class Source(NamedTuple):
    name: str
    file: EventFile
    columns: np.ndarray  # where the model's channels are


class Chunk(NamedTuple):
    source: int
    first: int  # the number of its first event in the file, from 0
    events: Events
    result: Classification


def open_sources(model: Model, paths: Iterable[Path], other_instrument: bool = False) -> list[Source]:
    """Every sample in the files and folders, all checked before any time is spent on one."""
    sources = []
    for path in event_files(paths):
        samples = open_datasets(path)
        for dataset, file in enumerate(samples):
            columns = fit(model, file.channels, file.acquisition.instrument, str(path), other_instrument)
            sources.append(Source(f"{path}#{dataset}" if len(samples) > 1 else str(path), file, columns))
    return sources


def label_chunks(model: Model, sources: Sequence[Source], threads: int) -> Iterator[Chunk]:
    """The chunks in order. The next ones are read while the threads classify."""
    waiting: deque[tuple[int, int, Events, Future[Classification]]] = deque()

    def finished(leaving: int) -> Iterator[Chunk]:
        while len(waiting) > leaving:
            number, first, events, future = waiting.popleft()
            yield Chunk(number, first, events, future.result())

    with ThreadPoolExecutor(threads) as pool:
        for number, source in enumerate(sources):
            first = 0
            for events in source.file.chunks():
                waiting.append(
                    (number, first, events, pool.submit(model.classify, events, columns=source.columns))
                )
                first += len(events)
                yield from finished(leaving=2 * threads)
        yield from finished(leaving=0)


def counting(model: Model, chunks: Iterable[Chunk], counts: np.ndarray) -> Iterator[Chunk]:
    """Pass the chunks on, and add their labels to `counts`, which has a row for each source."""
    for chunk in chunks:
        counts[chunk.source] += model.count(chunk.result.labels)
        yield chunk


def file_reports(model: Model, sources: Sequence[Source], counts: np.ndarray) -> list[dict[str, Any]]:
    shares = model.proportions(counts)
    limits = np.stack([shares.estimate, shares.low, shares.high], axis=2).tolist()
    return [
        {
            "file": source.name,
            "events": sum(row),
            "counts": dict(zip(model.classes, row, strict=False)),
            "unknown": row[-1],
            "invalid": row[-2],
            "unknown_share": row[-1] / valid if (valid := sum(row) - row[-2]) else None,
            "proportions": {
                name: {"estimate": estimate, "low": low, "high": high}
                for name, (estimate, low, high) in zip(model.classes, own, strict=True)
            },
        }
        for source, row, own in zip(sources, counts.tolist(), limits, strict=True)
    ]
