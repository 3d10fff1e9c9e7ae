"""Files that a store counted before it had samples. Their counts are in its windows, and stay there.

Format 1 knew a data set by a hash of how it opens, and by a hash of the events that it had counted.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest, xxh3_128

from ..errors import InputError
from ..formats.events import EventFile
from .batch import Batch
from .reading import SampleFile, start_of
from .sample import Doubt, Sample
from .units import SECOND

REMEDY = "`phytostream recount STORE` turns such counts into samples, which can be corrected"


class OldFile(NamedTuple):
    """A data set, and how far it was counted."""

    opening: str
    digest: str  # of the events counted; of all its events if it was sent
    source: str
    path: str
    events: int
    start: int  # Unix microseconds
    clock: int  # the time that its counted events reached
    done: bool
    size: int | None  # of its file, once that was counted to its end
    modified_ns: int | None


def opening_hash(dataset: EventFile) -> str:
    start = dataset.acquisition.start
    described = repr((dataset.channels, start and start.isoformat()))
    first = next(dataset.chunks(1), None)
    return xxh3_64_hexdigest(described.encode() + (b"" if first is None else first.values.tobytes()))


class OldFiles:
    def __init__(self, files: Iterable[OldFile]) -> None:
        self._by_key: dict[object, list[OldFile]] = {}
        for old in files:
            for key in (old.opening, old.path, (old.source, old.start // SECOND)):
                self._by_key.setdefault(key, []).append(old)

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def opening_like(self, opening: str) -> list[OldFile]:
        return self._by_key.get(opening, [])

    def counted_as(self, file: SampleFile, dataset: EventFile) -> OldFile | None:
        """The record of a data set's first events, or of all. One that was edited since is refused."""
        by_path = self._by_key.get(file.origin.path, [])
        by_opening = self.opening_like(opening_hash(dataset))
        start, _ = start_of(dataset.acquisition, file.origin.rules.time_zone)
        by_time = [] if start is None else self._by_key.get((file.source(dataset), start // SECOND), [])
        candidates = sorted({*by_path, *by_opening, *by_time}, key=lambda old: -old.events)
        status = file.path.stat()
        for old in by_path:
            untouched = (old.size, old.modified_ns) == (status.st_size, status.st_mtime_ns)
            if untouched and old.events == dataset.count:
                return old

        digests = (
            _digests(dataset, {dataset.count, *(old.events for old in candidates)}) if candidates else {}
        )
        for old in candidates:
            is_evidence = old.events or old in by_opening
            if is_evidence and old.digest in (digests.get(old.events), digests.get(dataset.count)):
                return old
        if same_water := by_time or [old for old in by_opening if start is not None or old in by_path]:
            raise InputError(
                f"{file.path}: it is an edited form of {same_water[0].path}, which an earlier version "
                f"counted into this store, so it is not counted again; {REMEDY}"
            )
        return None

    def uncounted_batches(self, file: SampleFile) -> Iterator[Batch] | None:
        """The events that the store lacks, as samples of their own; None if it has none of the file's."""
        old = [self.counted_as(file, dataset) for dataset in file.datasets] if self else []
        if not any(old):
            return None
        if all(own and own.events == dataset.count for own, dataset in zip(old, file.datasets, strict=True)):
            return iter(())
        return _remainders(file, old)


def _remainders(file: SampleFile, old: list[OldFile | None]) -> Iterator[Batch]:
    counted = [own.events if own else 0 for own in old]
    rests: dict[
        int, tuple[int, Sample]
    ] = {}  # by the number of the sample: events to pass over, and the rest
    for batch in file.batches():
        if batch.place and batch.sample:
            own = old[batch.place.dataset]
            skipped = min(counted[batch.place.dataset], batch.sample.events)
            counted[batch.place.dataset] -= skipped + batch.sample.filtered
            if own and 0 < skipped < batch.sample.events:
                rests[batch.place.number] = skipped, _rest_of(batch.sample, skipped, own.clock - own.start)
            elif skipped < batch.sample.events:
                rests[batch.place.number] = max(skipped, 0), batch.sample

    numbers = {number: new for new, number in enumerate(rests)}
    for batch in file.batches():
        assert batch.place is not None
        if batch.place.number not in rests:
            continue
        skipped, rest = rests[batch.place.number]
        first = max(skipped - batch.first, 0)
        times = batch.times[first:]
        yield replace(
            batch,
            values=batch.values[first:],
            times=times * 0 if Doubt.UNDATED in rest.doubts else times.clip(rest.start),
            first=max(batch.first - skipped, 0),
            place=msgspec.structs.replace(
                batch.place, number=numbers[batch.place.number], samples=len(rests)
            ),
            sample=rest if batch.ends_sample else None,
            unfiltered=None,
        )


def _rest_of(sample: Sample, skipped: int, offset: int) -> Sample:
    """What is left of a sample after its first events, and the water that flowed until `offset`."""
    rest = sample.between(offset, sample.length)
    undated = Doubt.UNDATED in sample.doubts
    return msgspec.structs.replace(
        rest,
        start=sample.start + min(offset, sample.length),
        events=sample.events - skipped,
        whole_events=sample.whole_events and sample.whole_events - skipped,
        periods=() if undated else tuple((begin - offset, end - offset) for begin, end in rest.periods),
    )


def _digests(dataset: EventFile, counts: set[int]) -> dict[int, str]:
    """The hash of the first n events, for each n in `counts`."""
    digest = xxh3_128()
    digests = {0: digest.hexdigest()}
    wanted = sorted(counts - {0}, reverse=True)
    read = 0
    for chunk in dataset.chunks():
        values = chunk.values
        while wanted and wanted[-1] <= read + len(values):
            more = wanted.pop() - read
            digest.update(values[:more].data)
            values = values[more:]
            read += more
            digests[read] = digest.hexdigest()
        digest.update(values.data)
        read += len(values)
    return digests
