"""Sending files. A file is its own spool: its stream is named for its state, so a repeat is dropped."""

import logging
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from ..errors import InputError
from ..ingest.format_1 import opening_hash
from ..ingest.reading import SampleFile
from ..ingest.rules import FileRules
from ..ingest.units import SECOND
from .link import Link, Outgoing, Refused
from .wire import MAX_SECONDS, FilePart, Header, batch_events, encode

log = logging.getLogger(__name__)

NOTICE_SECONDS = 5.0


@dataclass
class Delivery:
    events: int = 0
    files: int = 0
    failed: list[str] = field(default_factory=list)


def send_files(
    endpoint: str,
    paths: Sequence[Path],
    rules: FileRules,
    keys: Path | None = None,
    timeout: float | None = None,
) -> Delivery:
    """Return once every file is acknowledged or has failed. `timeout` limits a wait with no progress."""
    sent: dict[str, tuple[Path, int]] = {}  # by stream
    failed: dict[str | Path, str] = {}
    with closing(Link(endpoint, keys)) as link:
        waiter = _Waiter(link, timeout)

        def service(wait: float) -> None:
            try:
                link.service(wait)
            except Refused as refused:
                if refused.stream not in sent:
                    raise
                link.drop(refused.stream)
                failed.setdefault(refused.stream, f"{sent[refused.stream][0]}: {refused}")
            waiter.check()

        for path in paths:
            try:
                file = SampleFile(path, rules)
                if (stream := stream_name(file)) in sent:
                    log.info("%s: skipped, as it is given twice", path)
                    continue
                sent[stream] = (path, sum(dataset.count for dataset in file.datasets))
                for batch in outgoing_batches(file, stream):
                    service(0)
                    while link.full:
                        service(0.1)
                    if stream in failed:
                        break
                    if batch.header.seq >= link.stored.get(stream, 0):
                        link.offer(batch)
            except TimeoutError:
                raise
            except (InputError, OSError) as error:
                failed[path] = str(error)
        while len(link):
            service(0.1)
    for stream, (path, _) in sent.items():
        if stream in link.repeated:
            log.info("%s: the store has its events already, and does not count them again", path)
    whole = [events for stream, (path, events) in sent.items() if failed.keys().isdisjoint((stream, path))]
    return Delivery(sum(whole), len(whole), list(failed.values()))


@dataclass
class _Waiter:
    link: Link
    timeout: float | None
    noticed: float = 0.0

    def check(self) -> None:
        waited = time.monotonic() - self.link.progressed
        advice = "is `run --listen` there, and are the keys right?"
        if self.timeout is not None and waited > self.timeout:
            raise TimeoutError(f"{self.link.endpoint}: no answer for {self.timeout:g} s; {advice}")
        if waited > NOTICE_SECONDS and self.noticed != self.link.progressed:
            self.noticed = self.link.progressed
            log.warning("%s: waiting for an answer; %s", self.link.endpoint, advice)


def stream_name(file: SampleFile) -> str:
    return f"file-{xxh3_128_hexdigest(encode((socket.gethostname(), file.origin)))}"


def outgoing_batches(file: SampleFile, stream: str) -> Iterator[Outgoing]:
    """The cuts depend on the file alone, so that a second attempt numbers its batches like the first."""
    host = socket.gethostname()
    opening = opening_hash(file.datasets[0])
    longest = (MAX_SECONDS - 1) * SECOND
    batches = (
        piece
        for batch in file.described_batches()
        for piece in batch.pieces(longest, batch_events(len(batch.channels)))
    )
    for seq, batch in enumerate(batches):
        assert batch.place is not None
        assert batch.sample is not None
        start, end = batch.times[[0, -1]].tolist() if len(batch) else [batch.sample.origin] * 2
        header = Header(
            version=2,
            stream=stream,
            seq=seq,
            time=start // SECOND,
            channels=batch.channels,
            source=batch.sample.source,
            seconds=min(end // SECOND - start // SECOND + 1, MAX_SECONDS),
            last=batch.ends_file,
            instrument=batch.acquisition.instrument,
            ceilings=dict(batch.acquisition.ceilings),
            file=FilePart(
                replace(batch.place, reading=""), batch.sample, batch.first, batch.ends_sample, host, opening
            ),
        )
        yield Outgoing(header, batch.values.reshape(-1).view("u1").data, batch.times.view("u1").data)
