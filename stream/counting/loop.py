"""The one counting loop. `classify`, replay, the watched folder, sockets, `recount` and jobs all run it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from ..ingest.batch import Batch
from ..ingest.reading import SampleFile
from ..model.model import Classification, Model
from .adapting import BoundBatch, adapt_by_sample, adapt_by_window
from .binding import BoundModel, bind
from .tally import Counts, tally_batch


class CountedBatch(NamedTuple):
    batch: Batch
    result: Classification
    counts: Counts


def bind_file(file: SampleFile, model: Model, signed: Sequence[str] = ()) -> list[BoundModel]:
    """The model for each data set of a file, or an `InputError` before any event is read."""
    rules = file.origin.rules
    models = []
    for dataset in file.datasets:
        instrument = None if rules.allow_other_instrument else dataset.acquisition.instrument
        models.append(bind(model, dataset.channels, instrument, file.path, signed, rules.fixed))
    return models


def adapted_batches(
    file: SampleFile, models: Sequence[BoundModel], window: int, batches: Iterable[Batch] | None = None
) -> Iterator[BoundBatch]:
    """A file's batches, or those given, each with its model from `bind_file` set to adapt to its sample."""
    batches = file.batches() if batches is None else batches
    bound = (BoundBatch(batch, models[batch.place.dataset]) for batch in batches if batch.place)
    return adapt_by_window(bound, window) if file.is_live_recording() else adapt_by_sample(bound)


def count_batch(
    batch: Batch, bound: BoundModel, window: int, announce: Callable[[Classification], None] | None = None
) -> CountedBatch:
    """Adapt, classify and tally. `announce` gets the labels first, as a subscriber may be waiting."""
    if bound.adapt:
        bound = bound.adapt()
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
