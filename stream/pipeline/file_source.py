"""Files into the line: replayed, or as they appear in a watched folder."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..database.writer import SeenFile, Writer
from ..errors import InputError
from ..formats import open_datasets
from ..formats.durations import parse_duration
from ..formats.events import EventFile
from ..ingest.batch import DAY, SECOND, Batch
from ..ingest.files import AlreadyCounted, file_batches, path_text, source_name
from ..ingest.finding import stamp
from ..ingest.ledger import BeingSent, Ledger
from ..ingest.rules import FileRules
from ..ingest.watch import Folder
from .classifiers import ClassifierPool, Closed, PendingBatch
from .config import Config
from .health import Health
from .models import CurrentModel

log = logging.getLogger(__name__)

PACE_SECONDS = 0.1  # of the wall clock for each batch of a paced replay
SCAN_SECONDS = 0.25


class FileSource:
    def __init__(
        self,
        config: Config,
        writer: Writer,
        line: ClassifierPool,
        ledger: Ledger,
        models: CurrentModel,
        health: Health,
        stop: threading.Event,
    ) -> None:
        self._config, self._line, self._models, self._health, self._stop = config, line, models, health, stop
        self._rules = config.rules
        self._settle = parse_duration(config.settle, "settle")
        self._ledger = ledger
        self._failed: set[Path] = set()
        self._unchanged = 0  # replayed files that an earlier run counted or recorded
        self._seen = set(writer.seen_files())
        self._recordings = {Path(recorded.path).name for recorded in writer.recordings()}

    def feed(self, replayed: Sequence[Path]) -> None:
        """Replay these files, then watch the folders until the run stops."""
        if replayed or self._config.watch:
            log.info("clocks in files that name no time zone are read as %s", self._rules.time_zone)
        speed = None if self._config.speed == "max" else self._config.speed
        for path in replayed:
            try:
                self._count(path, self._rules, speed, quiet=False)
            except (InputError, OSError) as error:
                self._health.failures.append(str(error))
                self._fail(path, str(error))
        if self._unchanged:
            log.info("%d files skipped as duplicates: their events were already counted", self._unchanged)
        if self._config.watch:
            self._watch()

    def _watch(self) -> None:
        folders = [
            (Folder(one.folder, self._settle), replace(self._rules, source=one.source or self._rules.source))
            for one in self._config.watch
        ]
        own = {path.resolve() for path in (self._config.store, self._config.underway) if path}
        pause = 0.0
        while not self._stop.wait(pause):
            pause = SCAN_SECONDS
            for folder, rules in folders:
                began = time.monotonic()
                ready = self._scan(folder)
                pause += min(20 * (time.monotonic() - began), 30)  # a large folder is scanned less often
                for path in ready:
                    if own.isdisjoint((whole := path.resolve(), *whole.parents)):
                        self._take(folder, path, rules)

    def _take(self, folder: Folder, path: Path, rules: FileRules) -> None:
        try:
            self._count(path, rules, None, quiet=True)
        except BeingSent as error:
            folder.retry(path)
            self._fail(path, str(error))
        except (InputError, OSError) as error:
            if isinstance(error, OSError) or isinstance(error.__cause__, OSError):
                folder.retry(path)  # locked by the instrument, or the share dropped
            self._fail(path, f"{error}. It is tried again when it changes")
        except Closed:
            raise
        except Exception as error:  # one strange file must not end a cruise's counting, at every restart
            log.exception("%s could not be counted", path)
            self._fail(path, f"{path}: could not be counted ({error!r}); report this fault with the file")

    def _scan(self, folder: Folder) -> list[Path]:
        key = f"folder {path_text(folder.path)}"
        try:
            next(folder.path.iterdir(), None)
            ready = folder.settled()
        except OSError as error:
            self._health.alarm(key, f"{folder.path}: cannot be watched ({error.strerror}); check the share")
            return []
        self._health.clear(key)
        for path in [path for path in self._failed if not path.exists()]:
            self._failed.remove(path)
            self._health.clear(f"file {path_text(path)}")
        return ready

    def _count(self, path: Path, rules: FileRules, speed: float | None, quiet: bool) -> None:
        seen = SeenFile(path_text(path), *(stamp(path) or (0, 0))[:2])
        if seen in self._seen or path.name in self._recordings:
            if not quiet:
                self._health.files["duplicate"] += 1
                self._unchanged += 1
            return
        samples = open_datasets(path)
        for file in samples:
            source, instrument = rules.source or source_name(file), file.acquisition.instrument
            self._models.fit(source, file.channels, instrument, str(path))
            try:
                for batch in self._batches(file, rules, speed):
                    fitted = self._models.fit(source, file.channels, instrument, str(path))
                    whole = batch.position.done and file is samples[-1]
                    self._line.submit(PendingBatch(batch, fitted, seen=seen if whole else None))
            except AlreadyCounted as earlier:
                self._skip(path, f"as {earlier}")
            else:
                self._health.files["counted"] += 1
                log.log(logging.INFO if quiet else logging.DEBUG, "%s: %d events", path, file.count)
        self._seen.add(seen)
        self._failed.discard(path)
        self._health.clear(f"file {seen.path}")

    def _batches(self, file: EventFile, rules: FileRules, speed: float | None) -> Iterator[Batch]:
        """At `speed` times the recorded pace. The pauses between files are left out."""
        longest = min(max(round(PACE_SECONDS * speed * SECOND), 1), DAY) if speed else DAY
        began, origin = time.monotonic(), None
        for batch in file_batches(file, rules, self._ledger, longest):
            if speed:
                origin = batch.spans[0].start if origin is None else origin
                due = began + (batch.position.clock - origin) / SECOND / speed
                if self._stop.wait(due - time.monotonic()):
                    raise Closed
            yield batch

    def _skip(self, path: Path, how: str) -> None:
        self._health.files["duplicate"] += 1
        log.info("%s: skipped as a duplicate: its events were already counted %s", path, how)

    def _fail(self, path: Path, message: str) -> None:
        key = f"file {path_text(path)}"
        self._health.files["failed"] += key not in self._health.alarms
        self._health.alarm(key, message)
        self._failed.add(path)
