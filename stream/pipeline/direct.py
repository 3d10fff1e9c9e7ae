"""Counting into a store with no sockets between the steps, for `classify` and `recount`."""

import time
from collections.abc import Callable, Iterable, Iterator

from ..counting.adapting import BoundBatch
from ..counting.loop import CountedBatch, count_in_order
from ..counting.tally import Counts, merge
from ..database.writer import Committed, Writer
from .aggregator import COMMIT_SECONDS


def count_into(
    writer: Writer, batches: Iterable[BoundBatch], threads: int, on_commit: Callable[[Committed], None]
) -> Iterator[CountedBatch]:
    """Yield each batch as it is counted. All are stored once the last has been taken."""
    counts: Counts = {}
    committed_at = time.monotonic()
    for counted in count_in_order(batches, writer.window, threads):
        merge(counts, counted.counts)
        yield counted
        if time.monotonic() - committed_at > COMMIT_SECONDS:
            on_commit(writer.commit(counts))
            counts = {}
            committed_at = time.monotonic()
    on_commit(writer.commit(counts))
