"""Putting a run together, and taking it apart in the order that loses nothing."""

import logging
import os
import shutil
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import zmq

from ..database.writer import Writer
from ..errors import InputError
from ..formats.durations import parse_duration, parse_window
from ..ingest.finding import event_files, stamp
from ..ingest.ledger import Ledger
from ..jobs.forwarding import forwarding
from ..store.underway import attach_log
from ..transport.sockets import admit_clients, check_exposure, full_endpoint
from .aggregator import Aggregator
from .classifiers import ClassifierPool
from .config import Config
from .file_source import FileSource
from .health import Health
from .listener import Listener
from .models import CurrentModel
from .publisher import Publisher
from .recorder import Recorder, repair_recordings
from .window_publisher import WindowPublisher

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

log = logging.getLogger(__name__)

Serve = Callable[["CollectorRegistry"], AbstractContextManager[object]]
CHORE_SECONDS = 0.5


@dataclass(frozen=True)
class Summary:
    """What this run added to the store."""

    events: int
    counts: dict[str, int]
    unknown: int
    invalid: int
    files: int
    duplicates: int
    failed: list[str]  # why each replayed file that failed did so
    refused_messages: int
    lost_batches: int
    seconds: float


def run(config: Config, stop: threading.Event | None = None, serve: Serve | None = None) -> Summary:
    """Count until the replay ends, `stop` is set or a signal comes. `serve` starts the HTTP server."""
    replayed = _check(config)
    window = None if config.window is None else parse_window(config.window)
    stop, ended, health = stop or threading.Event(), threading.Event(), Health()
    # The dashboard and the analyses outlast the counting, and the store's lock.
    with ExitStack() as afterwards, ExitStack() as counting:
        counting.enter_context(_stopped_by_signals(stop))
        models = _load_model(config)
        writer = counting.enter_context(Writer(config.store, window))
        writer.use(models.model)
        writer.judge_by(config.quality)
        repair_recordings(writer)
        health.free_bytes = shutil.disk_usage(config.store).free
        ledger = Ledger(writer.file_positions())
        chores = [_underway_log(config, health), partial(models.refresh, health)]

        context = counting.enter_context(_sockets(config.keys))
        publisher = results = listener = recorder = None
        if config.publish:
            publisher = counting.enter_context(closing(Publisher(context, config.publish, config.keys)))
            results = WindowPublisher(config.store, publisher, models)
            chores.append(results.publish)
            log.info("publishing on %s", publisher.endpoint)
        line = ClassifierPool(context, config.workers or _cores(), writer.window, publisher)
        counting.callback(line.shut)
        if serve:
            from .metrics import RunMetrics

            afterwards.enter_context(serve(RunMetrics(config, health, line, models).registry()))
        afterwards.enter_context(
            forwarding(config.store, config.analyses, config.analyze_every, config.queue, config.min_free_gb)
        )
        if config.listen:
            recorder = Recorder(writer, config.min_free_gb * 1e9, health) if config.record else None
            listener = counting.enter_context(
                closing(Listener(context, config, line, ledger, models, health))
            )
            log.info("listening on %s", listener.endpoint)

        counting.callback(ended.set)
        feeder = FileSource(config, writer, line, ledger, models, health, ended)
        reading = line.start("file reader", feeder.feed, replayed)
        housekeeping = line.start("housekeeper", _repeat, chores, ended)
        aggregator = Aggregator(writer, line, health, listener, recorder, results)
        aggregator.run(lambda: stop.is_set() or not (config.live or reading.is_alive()))
        ended.set()
        housekeeping.join(10)
        if results:
            results.publish(final=True)
    return _summary(health)


def _repeat(chores: list[Callable[[], None]], ended: threading.Event) -> None:
    while not ended.wait(CHORE_SECONDS):
        for chore in chores:
            chore()


@contextmanager
def _sockets(keys: Path | None) -> Iterator[zmq.Context]:
    """Leaving it wakes every thread that waits on a socket, and waits for each to close its own."""
    context = zmq.Context()
    context.linger = 0
    try:
        if keys:
            admit_clients(context, keys)
        yield context
    finally:
        context.term()


def _check(config: Config) -> list[Path]:
    """Refuse what can be refused before a store is made. Returns the files to replay."""
    if not (config.replay or config.live):
        raise InputError("run: nothing to count; give --replay FILE, --watch DIR or --listen ENDPOINT")
    _ = config.rules, parse_duration(config.settle, "settle"), parse_duration(config.max_gap, "max_gap")
    if config.analyze_every and not config.analyses:
        raise InputError("analyze_every: no analysis is named; add one, such as --analyze pca")
    for endpoint in filter(None, (config.listen, config.publish)):
        check_exposure(full_endpoint(endpoint), config.keys)
    for watched in config.watch:
        if not watched.folder.is_dir():
            raise InputError(f"{watched.folder}: no such folder to watch; make it, or mount the share")
    if config.underway and not (config.live or config.underway.exists()):
        raise InputError(f"{config.underway}: no such underway log; check the path")
    log_path = config.underway and config.underway.resolve()
    return [path for path in event_files(config.replay) if not log_path or path.resolve() != log_path]


def _underway_log(config: Config, health: Health) -> Callable[[], None]:
    """Attach the log, and return a function that does so again if it has changed."""
    path, max_gap = config.underway, parse_duration(config.max_gap, "max_gap")
    attached: object = "never"
    due = 0.0

    def refresh() -> None:
        nonlocal attached, due
        if path is None or time.monotonic() < due or attached == (now := stamp(path)):
            return
        began, first, attached = time.monotonic(), attached == "never", now
        try:
            attach_log(config.store, path, max_gap, config.time_zone)
            health.clear("underway")
        except (InputError, OSError) as error:
            if first and not config.live:
                raise
            health.alarm("underway", f"{error}. Counting goes on")
        due = 0 if first else began + 30 * (time.monotonic() - began)  # a long log is read less often

    refresh()
    return refresh


def _load_model(config: Config) -> CurrentModel:
    models = CurrentModel(config.model, config.allow_other_instrument)
    classes = models.model.classes
    if strangers := config.bloom_cells_per_ml.keys() - set(classes):
        raise InputError(
            f"bloom_cells_per_ml: {config.model} has no taxon {', '.join(sorted(strangers))}; "
            f"choose from {', '.join(classes)}"
        )
    return models


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 8)  # one reader feeds no more


@contextmanager
def _stopped_by_signals(stop: threading.Event) -> Iterator[None]:
    handled = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in handled}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _summary(health: Health) -> Summary:
    taxa, unknown, invalid = health.outcomes()
    counts: Counter[str] = Counter()
    for of_source in taxa.values():
        counts.update(of_source)
    return Summary(
        events=health.events,
        counts=dict(counts),
        unknown=unknown.total(),
        invalid=invalid.total(),
        files=health.files["counted"],
        duplicates=health.files["duplicate"],
        failed=health.failures,
        refused_messages=health.refused_messages,
        lost_batches=health.lost_batches.total(),
        seconds=time.time() - health.started,
    )
