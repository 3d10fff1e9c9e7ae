"""Recording socket events as FCS files, which hold exactly the events that the store has counted.

A live stream gets a file for each minute, and a sample that was sent as a file gets one of its own.
Each commit names the length of every open file, after that length is on the disk. A restart cuts the
files back to it, because the events beyond were never acknowledged and will be sent again.
"""

import math
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
from xxhash import xxh32_hexdigest

from ..database.connection import RECORDINGS
from ..database.ledger import Position, Recorded, recording_prefix
from ..database.writer import Writer
from ..errors import InputError
from ..formats.atomic import sync_folder
from ..formats.fcs.reader import EXACT_TIME
from ..formats.fcs.writer import FcsWriter, with_exact_time
from ..ingest.batch import Batch, Live, Place
from ..ingest.reading import SAMPLE_KEYWORD, SOURCE_KEYWORD
from ..ingest.sample import Sample
from ..ingest.units import MILLILITRE, SECOND
from ..transport.wire import MAX_STREAMS
from .health import Health

FILE_SECONDS = 60
FILE_BYTES = 256 << 20
IDLE_SECONDS = 60.0
RETRY_SECONDS = 60.0
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass
class Recording:
    path: str  # within the store
    file: FcsWriter
    first: Batch  # without its events
    start: int  # microseconds, as the events' times are
    end: int
    latest: int  # the time of the last event
    has_volume: bool
    femtolitres: int = 0
    lost: int = 0
    written: float = 0.0

    def row(self, closed: bool) -> Recorded:
        volume = self.femtolitres / MILLILITRE if self.has_volume else None
        return Recorded(self.path, self.file.count, self.end - self.start, volume, self.lost, closed)


class Recorder:
    def __init__(
        self, writer: Writer, min_free_bytes: float, health: Health, interrupted: dict[str, Recorded]
    ) -> None:
        """`interrupted` is from `repair_recordings`."""
        self._interrupted = interrupted
        self._writer = writer
        self._min_free = min_free_bytes
        self._health = health
        self._window = writer.window * SECOND
        self._period = math.ceil(FILE_SECONDS / writer.window) * self._window  # a file has only one volume
        self._open: dict[str, Recording] = {}
        self._changed: set[str] = set()
        self._rows: list[Recorded] = []
        self._retry = 0.0
        health.recording = True
        self.check_disk()

    def append(self, batch: Batch, position: Position) -> None:
        if not self._health.recording:
            return
        stream = position.id
        if batch.channels[-3:] == EXACT_TIME:  # a recording that is sent again gets its times afresh
            batch = replace(batch, values=batch.values[:, :-3], channels=batch.channels[:-3])
        try:
            for piece in _by_period(batch, self._period):
                self._append_piece(stream, piece)
            if stream in self._open and (position.done or batch.ends_sample):
                self._close(stream)
        except (OSError, InputError) as error:
            self._abandon(error)

    def _append_piece(self, stream: str, batch: Batch) -> None:
        if stream in self._open and not self._continues(self._open[stream], batch):
            self._close(stream)
        if stream not in self._open:
            if len(self._open) >= MAX_STREAMS:
                self._close(next(iter(self._open)))
            if (recording := self._begin(batch)) is None:
                return
            self._open[stream] = recording
        _write(self._open[stream], batch)
        self._changed.add(stream)

    def sync(self) -> list[Recorded]:
        """Put every file on the disk, and return the rows to commit. Call `committed` after that."""
        try:
            for stream in self._changed:
                row = self._open[stream].row(closed=False)
                _describe(self._open[stream].file, row).sync()
                self._rows.append(row)
        except OSError as error:
            self._abandon(error)
        self._changed.clear()
        return self._rows

    def committed(self) -> None:
        for row in self._rows:
            _reveal(self._writer.directory / row.path)
        self._rows = []

    def check_disk(self) -> None:
        """Stop when the disk runs low, leaving room for the counts, and start again when it has room."""
        free = self._health.free_bytes
        low = free is not None and free < self._min_free * (1 if self._health.recording else 1.1)
        if low and self._health.recording:
            self._stop(f"the disk has under {self._min_free / 1e9:g} GB free")
        elif not low and not self._health.recording and time.monotonic() >= self._retry:
            self._health.recording = True
            self._health.clear("recording")
        self.close(idle_seconds=0 if low else IDLE_SECONDS)

    def close(self, idle_seconds: float = 0) -> None:
        try:
            for stream, recording in list(self._open.items()):
                if time.monotonic() - recording.written >= idle_seconds:
                    self._close(stream)
        except OSError as error:
            self._abandon(error)

    def _begin(self, batch: Batch) -> Recording | None:
        """None if there is nothing to record, or if the earlier events of a sent sample are not recorded."""
        first = replace(batch, values=np.empty(0), times=np.empty(0))
        if batch.live is not None:
            if not (len(batch) or batch.live.has_volume):
                return None
            if resumed := self._resume(first, batch.live):
                return resumed
            start = min(span.start for span in batch.live.spans)
            path = _recording_path(batch.source, start, secrets.token_hex(4))
            return Recording(
                path, self._create(path, batch, start, {}), first, start, start, start, batch.live.has_volume
            )

        assert batch.sample is not None
        assert batch.place is not None
        path = sample_recording(batch.sample, batch.place)
        if not batch.first:
            keywords = {SAMPLE_KEYWORD: msgspec.json.encode(batch.sample).decode()}
            file = self._create(path, batch, batch.sample.start, keywords)
        else:
            try:
                file = FcsWriter.resume(self._writer.directory / path, batch.first)
            except (FileNotFoundError, InputError):
                return None
        origin = batch.sample.origin
        return Recording(path, file, first, origin, origin, origin, has_volume=False)

    def _resume(self, first: Batch, live: Live) -> Recording | None:
        """Go on with a recording that a crash cut short, so that a replay adapts to whole windows."""
        row = self._interrupted.pop(first.source, None)
        if row is None:
            return None
        self._rows.append(row._replace(closed=True))  # unless a later row says otherwise
        try:
            file = FcsWriter.resume(self._writer.directory / row.path, row.events)
        except (FileNotFoundError, InputError):
            return None
        start = round((file.acquisition.start or _EPOCH).timestamp() * SECOND)
        end = start + row.microseconds
        femtolitres = round((row.volume_ml or 0) * MILLILITRE)
        recording = Recording(
            row.path, file, first, start, end, end - 1, row.volume_ml is not None, femtolitres, row.lost
        )
        is_alike = file.channels == with_exact_time(
            first.channels
        ) and not file.acquisition.instrument.difference(first.acquisition.instrument)
        if is_alike and self._keeps_windows(recording, live):
            return recording
        file.close()
        return None

    def _create(self, name: str, batch: Batch, start: int, keywords: dict[str, str]) -> FcsWriter:
        path = self._writer.directory / name
        path.parent.mkdir(exist_ok=True)
        acquisition = replace(batch.acquisition, start=_EPOCH + timedelta(microseconds=start))
        keywords = {SOURCE_KEYWORD: batch.source, **keywords}
        file = FcsWriter(_draft(path), batch.channels, acquisition, keywords, timed=True)
        sync_folder(path.parent)
        return file

    def _continues(self, recording: Recording, batch: Batch) -> bool:
        first = recording.first
        if (first.channels, first.acquisition, first.place) != (
            batch.channels,
            batch.acquisition,
            batch.place,
        ):
            return False
        return batch.live is None or self._keeps_windows(recording, batch.live)

    def _keeps_windows(self, recording: Recording, live: Live) -> bool:
        """Whether a replay of the longer file would still put each event, and its water, in its window."""
        start = live.spans[0].start
        now = start // self._window
        in_order = now >= recording.latest // self._window
        unbroken = (
            not live.has_volume or now <= recording.end // self._window or start - recording.end < SECOND
        )
        same_period = start // self._period == recording.start // self._period
        is_alike = live.has_volume == recording.has_volume
        return is_alike and in_order and unbroken and same_period and recording.file.size < FILE_BYTES

    def _close(self, stream: str) -> None:
        row = self._open[stream].row(closed=True)
        _finish(self._open[stream].file, row)
        self._rows.append(row)
        del self._open[stream]
        self._changed.discard(stream)

    def _stop(self, cause: str) -> None:
        self._health.recording = False
        message = f"{self._writer.directory}: recording has stopped, because {cause}; counting goes on"
        self._health.alarm("recording", message)

    def _abandon(self, error: Exception) -> None:
        self._stop(f"a write failed ({error})")
        self._retry = time.monotonic() + RETRY_SECONDS
        for recording in self._open.values():
            with suppress(OSError):
                recording.file.close()
        self._open, self._changed, self._rows = {}, set(), []
        with suppress(OSError):
            repair_recordings(self._writer)


def sample_recording(sample: Sample, place: Place) -> str:
    """Where, within the store, a sample that was sent as a file is recorded."""
    return _recording_path(sample.source, sample.start, xxh32_hexdigest(place.key.encode()))


def _recording_path(source: str, start: int, tag: str) -> str:
    return f"{RECORDINGS}/{recording_prefix(source, _EPOCH + timedelta(microseconds=start))}{tag}.fcs"


def repair_recordings(writer: Writer) -> dict[str, Recorded]:
    """Cut the recordings that were left open back to what is counted.

    Returns each live source's newest of them, which stays open for its stream to go on in.
    """
    left_open = []
    interrupted = {}
    for row in sorted(writer.recordings()):
        path = writer.directory / row.path
        _reveal(path)
        if row.closed:
            continue
        left_open.append(row)
        with suppress(FileNotFoundError, InputError):  # moved ashore, or damaged: no reason not to count
            file = FcsWriter.resume(path, row.events)
            _finish(file, row)
            if SAMPLE_KEYWORD not in file.keywords:
                interrupted[file.keywords.get(SOURCE_KEYWORD, "")] = row
    rows = [row._replace(closed=True) for row in left_open if row not in interrupted.values()]
    for draft in (writer.directory / RECORDINGS).glob(".*.draft"):
        draft.unlink()
    writer.commit({}, recordings=rows)
    return interrupted


def _by_period(batch: Batch, period: int) -> Iterator[Batch]:
    """A live batch in a piece for each file that it reaches into, so that no window is split between two."""
    if batch.live is None or len(batch.live.spans) > 1:  # messages are joined only within a window
        yield batch
        return
    shares = list(batch.live.spans[0].shares(period))
    cuts = [0, *batch.times.searchsorted([share.start for share in shares[1:]]).tolist(), len(batch)]
    for share, (first, stop) in zip(shares, pairwise(cuts), strict=True):
        live = batch.live._replace(spans=[share])
        yield replace(batch, values=batch.values[first:stop], times=batch.times[first:stop], live=live)


def _write(recording: Recording, batch: Batch) -> None:
    times = batch.times
    if len(times):
        if times[0] < recording.latest or (times[1:] < times[:-1]).any():
            times = np.maximum.accumulate(times.clip(recording.latest))  # a clock's jitter, within a window
        recording.file.append(batch.values, (times - recording.start) / SECOND)
        recording.latest = int(times[-1])
    if batch.live is not None:
        recording.end = max(recording.end, *(span.end for span in batch.live.spans), recording.latest + 1)
        recording.femtolitres += sum(span.femtolitres for span in batch.live.spans)
        recording.lost += sum(span.lost for span in batch.live.spans)
    elif batch.sample is not None:
        sample = batch.sample if batch.ends_sample else batch.sample.so_far(recording.latest)
        recording.end = recording.start + sample.length
        recording.has_volume = bool(sample.volume_ml and not (sample.volume_problem or sample.whole_events))
        recording.femtolitres = round((sample.volume_ml or 0) * MILLILITRE)
        recording.lost = sample.lost
    recording.written = time.monotonic()


def _describe(file: FcsWriter, row: Recorded) -> FcsWriter:
    file.acquisition = replace(
        file.acquisition, seconds=row.microseconds / SECOND, volume_ml=row.volume_ml, lost=row.lost
    )
    return file


def _finish(file: FcsWriter, row: Recorded) -> None:
    with file:
        _describe(file, row).sync()


def _draft(path: Path) -> Path:
    """A file's name until the store knows of it."""
    return path.with_name(f".{path.name}.draft")


def _reveal(path: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # Windows renames a file only once it is closed
        _draft(path).rename(path)
