"""The one counting loop. `classify`, replay, the watched folder, sockets, `recount` and jobs all run it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from ..ingest.batch import Batch
from ..ingest.reading import SampleFile
from ..model.model import Classification, Model
from .binding import BoundModel, bind
from .tally import Counts, tally_batch


class BoundBatch(NamedTuple):
    batch: Batch
    bound: BoundModel


class CountedBatch(NamedTuple):
    batch: Batch
    result: Classification
    counts: Counts


def bind_file(file: SampleFile, model: Model, signed: Sequence[str] = ()) -> list[BoundModel]:
    """The model for each data set of a file, or an `InputError` before any event is read."""
    unchecked = file.origin.rules.allow_other_instrument
    return [
        bind(
            model, dataset.channels, None if unchecked else dataset.acquisition.instrument, file.path, signed
        )
        for dataset in file.datasets
    ]


def bound_batches(batches: Iterable[Batch], models: Sequence[BoundModel]) -> Iterator[BoundBatch]:
    """A file's batches, each with the model from `bind_file` that is to count it."""
    for batch in batches:
        assert batch.place is not None
        yield BoundBatch(batch, models[batch.place.dataset])


def count_batch(
    batch: Batch, bound: BoundModel, window: int, announce: Callable[[Classification], None] | None = None
) -> CountedBatch:
    """Classify and tally. `announce` gets the labels first, as a subscriber may be waiting for them."""
    result = bound.model.classify(batch.values, columns=bound.columns)
    if announce:
        announce(result)
    return CountedBatch(batch, result, tally_batch(batch, result.labels, bound, window))


def count_in_order(batches: Iterable[BoundBatch], window: int, threads: int) -> Iterator[CountedBatch]:
    """Count on threads while the next batches are read, in constant memory."""
    waiting: deque[Future[CountedBatch]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch, bound in batches:
            waiting.append(pool.submit(count_batch, batch, bound, window))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
