"""Sending files. A file is its own spool: its stream is named for its content, so a repeat is dropped."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..formats import open_datasets
from ..formats.events import EventFile
from ..ingest.batch import MILLILITRE, SECOND
from ..ingest.files import file_batches, identity
from ..ingest.ledger import Ledger
from ..ingest.rules import FileRules
from .link import Link, Outgoing, Refused
from .wire import MAX_SECONDS, Header, batch_events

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
                for file in open_datasets(path):
                    if (stream := identity(file)) in sent:
                        log.info("%s: skipped as a duplicate of %s", path, sent[stream][0])
                        continue
                    sent[stream] = (path, file.count)
                    for batch in _outgoing(file, stream, rules):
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


def _outgoing(file: EventFile, stream: str, rules: FileRules) -> Iterator[Outgoing]:
    """The cuts depend on the file alone, so that a second attempt numbers its batches like the first."""
    batches = file_batches(file, rules, Ledger(), MAX_SECONDS * SECOND, batch_events(len(file.channels)))
    for seq, batch in enumerate(batches):
        (span,) = batch.spans
        femtolitres, lost = span.part(span.start, span.end)
        header = Header(
            version=1,
            stream=stream,
            seq=seq,
            time=span.start / SECOND,
            channels=batch.channels,
            source=batch.position.source,
            seconds=(span.end - span.start) / SECOND,
            volume_ml=femtolitres / MILLILITRE if batch.metered else None,
            lost=lost,
            last=batch.position.done,
            instrument=file.acquisition.instrument,
            ceilings=dict(file.acquisition.ceilings),
        )
        yield Outgoing(header, batch.values.reshape(-1).view("u1").data, batch.times.view("u1").data)
