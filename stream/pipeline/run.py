"""Putting a run together, and taking it apart in the order that loses nothing."""

import logging
import os
import shutil
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import zmq

from ..errors import InputError
from ..formats.events import Acquisition
from ..jobs.forwarding import forwarding
from ..model.model import Model
from ..store.batch import Batch, Position, Span
from ..store.durations import parse_duration, parse_window
from ..store.files import Ledger, event_files
from ..store.tally import tally_batch
from ..store.underway import attach_log
from ..store.writer import Writer
from .aggregator import Aggregator
from .config import Config
from .feeder import Feeder
from .health import Health
from .line import Line
from .listener import Listener
from .models import CurrentModel
from .publisher import Publisher
from .recorder import Recorder, repair_recordings
from .results import Results
from .sockets import admit_clients, check_exposure, full_endpoint
from .watch import stamp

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
    stop, health = stop or threading.Event(), Health()
    with ExitStack() as whole:
        with ExitStack() as counting:
            counting.enter_context(_stopped_by_signals(stop))
            models = CurrentModel(config.model, config.allow_other_instrument)
            if strangers := config.bloom_cells_per_ml.keys() - set(models.model.classes):
                raise InputError(
                    f"bloom_cells_per_ml: {config.model} has no taxon {', '.join(sorted(strangers))}; "
                    f"choose from {', '.join(models.model.classes)}"
                )
            writer = counting.enter_context(Writer(config.store, window))
            writer.use(models.model)
            writer.set("quality", config.quality)
            repair_recordings(writer)
            health.free_bytes = shutil.disk_usage(config.store).free
            refresh_log = _underway_log(config, health)
            _warm_up(models.model)

            context = zmq.Context()
            context.linger = 0
            counting.callback(context.term)
            if config.keys:
                admit_clients(context, config.keys)
            publisher = results = listener = recorder = None
            if config.publish:
                publisher = Publisher(context, config.publish, config.keys)
                counting.callback(publisher.close)
                results = Results(config.store, publisher)
                log.info("publishing on %s", publisher.endpoint)
            line = Line(context, config.workers or _cores(), writer.window, publisher)
            counting.callback(line.shut)
            ledger = Ledger(writer.file_positions())
            if serve:
                from .metrics import RunMetrics

                whole.enter_context(serve(RunMetrics(config, health, line, models).registry()))
            whole.enter_context(forwarding(config.store, config.analyses, config.analyze_every, config.queue))
            if config.listen:
                recorder = Recorder(writer, config.min_free_gb * 1e9, health) if config.record else None
                listener = Listener(context, config, line, ledger, models, health)
                counting.callback(listener.close)
                log.info("listening on %s", listener.endpoint)

            ended = threading.Event()
            counting.callback(ended.set)

            def chores() -> None:
                while not ended.wait(CHORE_SECONDS):
                    models.refresh(health)
                    refresh_log()
                    if publisher and results:
                        publisher.model(models.model)
                        results.publish()

            if replayed or config.watch:
                log.info("clocks in files that name no time zone are read as %s", config.time_zone)
            feeder = line.start(
                "file reader", Feeder(config, writer, line, ledger, models, health, ended).feed, replayed
            )
            housekeeper = line.start("housekeeper", chores)
            aggregator = Aggregator(writer, line, health, listener, recorder, results)
            aggregator.run(lambda: stop.is_set() or not (config.live or feeder.is_alive()))
            ended.set()
            housekeeper.join(10)
            if results:
                results.publish(final=True)
        return _summary(health)


def _check(config: Config) -> list[Path]:
    """Refuse what can be refused before a store is made. Returns the files to replay."""
    if not (config.replay or config.live):
        raise InputError("run: nothing to count; give --replay FILE, --watch DIR or --listen ENDPOINT")
    _ = config.rules, parse_duration(config.settle, "settle"), parse_duration(config.max_gap, "max_gap")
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


def _warm_up(model: Model) -> None:
    """Load or compile the kernels now, so that the first live batch does not wait for them."""
    values, columns = np.zeros((1, len(model.channels)), np.float32), model.columns(model.channels, "")
    spans, times = [Span(0, 0, 0, 0, 0)], np.zeros(1, np.int64)
    batch = Batch(values, model.channels, times, spans, False, Acquisition(), Position("", "", 1))
    tally_batch(batch, model.classify(values, columns=columns).labels, model, columns, 1)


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
