"""Counting a store's samples again, with another model or other rules, from their files and recordings.

Each file or window changes in a transaction of its own, and what is left to do follows from what is stored.
So a recount that was killed goes on where it stopped.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..counting.loop import BoundBatch, bind_file, bound_batches, count_in_order
from ..counting.tally import Counts, SampleCount, merge
from ..database.ledger import Ledger
from ..database.writer import Committed, Writer
from ..errors import InputError
from ..ingest.batch import Live, Span
from ..ingest.forms import Form, LiveWindow
from ..ingest.reading import SAMPLE_KEYWORD, SOURCE_KEYWORD, SampleFile
from ..ingest.rules import FileRules
from ..ingest.signature import Signature
from ..model.model import Model
from ..store.listing import read_listing
from ..store.reader import Store
from .direct import count_into
from .recorder import repair_recordings, sample_recording
from .recount_format_1 import replace_old_windows

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recount:
    model: str
    recounted: int  # samples
    kept: list[str]  # the samples whose files and recordings are gone, which keep their counts
    failed: list[str]  # why each file that is there could not be counted


def recount(directory: Path, model: Model | None, changed_rules: Mapping[str, Any], threads: int) -> Recount:
    """`changed_rules` are the fields of `FileRules` to change. With no model, the store's latest is used."""
    FileRules(**changed_rules)
    with Store(directory) as store:
        model = model or store.model()
    with Writer(directory) as writer:
        writer.use(model)
        repair_recordings(writer)
        writer.tidy()
        return _Recounter(writer, model, changed_rules, threads).run()


class _Recounter:
    def __init__(self, writer: Writer, model: Model, changed_rules: Mapping[str, Any], threads: int) -> None:
        self._writer = writer
        self._model = model
        self._changed_rules = changed_rules
        self._threads = threads
        self._signed = writer.signed_channels()
        self._recounted: set[int] = set()  # forms
        self._failed: list[str] = []

    def run(self) -> Recount:
        for committed in replace_old_windows(self._writer, self._model, self._changed_rules, self._threads):
            self._note(committed)
        for _ in count_into(self._writer, self._file_batches(), self._threads, self._note):
            pass
        for form in [form for form in self._outdated() if form.place and form.place.is_sent]:
            self._refill_sent(form)
        self._refill_live()

        standing = {form for (form,) in self._writer.database.execute("SELECT DISTINCT form FROM placed")}
        sample_of = dict(self._writer.database.execute("SELECT form, sample FROM members"))
        kept = {sample_of[form.id] for form in self._outdated() if form.id in standing}
        return Recount(
            model=self._model.fingerprint,
            recounted=len({sample_of[form] for form in self._recounted & standing} - kept),
            kept=[entry.name for entry in read_listing(self._writer.database) if entry.id in kept],
            failed=self._failed,
        )

    def _note(self, committed: Committed) -> None:
        self._recounted.update(form.id for file in committed.files for form in file.forms)

    def _rules(self, form: Form) -> FileRules:
        return replace(form.place.origin.rules if form.place else FileRules(), **self._changed_rules)

    def _outdated(self) -> Iterator[Form]:
        for form in self._writer.forms.where("finished"):
            has_other_rules = form.place and self._rules(form).options_unlike(form.place.origin.rules)
            if form.model != self._model.fingerprint or has_other_rules:
                yield form

    def _file_batches(self) -> Iterator[BoundBatch]:
        files = {
            form.place.origin.path: self._rules(form)
            for form in self._outdated()
            if form.place and not form.is_gone()
        }
        old_files = Ledger(self._writer.database).old_files
        for path, rules in files.items():
            try:
                file = SampleFile(Path(path), rules)
                batches = old_files.uncounted_batches(file) or file.batches()
                yield from bound_batches(batches, bind_file(file, self._model, self._signed))
            except (InputError, OSError) as error:
                self._failed.append(str(error))

    def _recording_batches(self, name: str, rules: FileRules) -> Iterator[BoundBatch]:
        """There are none if the recording has been moved away."""
        path = self._writer.directory / name
        try:
            if path.exists():
                file = SampleFile(path, FileRules(allow_other_instrument=rules.allow_other_instrument))
                yield from bound_batches(file.batches(), bind_file(file, self._model, self._signed))
        except (InputError, OSError) as error:
            self._failed.append(str(error))

    def _refill_sent(self, form: Form) -> None:
        """A file that was sent, and is not on this machine, is counted from its recording."""
        assert form.sample is not None
        assert form.place is not None
        if form.model == self._model.fingerprint:
            return
        counts: Counts = {}
        batches = self._recording_batches(sample_recording(form.sample, form.place), self._rules(form))
        for counted in count_in_order(batches, self._writer.window, self._threads):
            merge(counts, counted.counts)
        for count in counts.values():
            if count.events == form.events:
                self._refill([form], count)

    def _refill_live(self) -> None:
        """A live window is replaced once its recordings have given all of its events."""
        windows: dict[str, list[Form]] = defaultdict(
            list
        )  # a window in which the model changed has two forms
        for form in self._writer.forms.where("path IS NULL"):
            assert form.live is not None
            form.signature = Signature()  # it is made again, and there may be a year of these
            windows[form.live.key(self._model.fingerprint)].append(form)
        windows = {
            key: forms
            for key, forms in windows.items()
            if {form.model for form in forms} != {self._model.fingerprint}
        }
        for key in [key for key, forms in windows.items() if not any(form.events for form in forms)]:
            self._refill(windows.pop(key), SampleCount(self._model))

        counts: Counts = {}
        for counted in count_in_order(self._live_batches(windows), self._writer.window, self._threads):
            merge(counts, {key: count for key, count in counted.counts.items() if key in windows})
            for key in counted.counts.keys() & counts.keys():
                if counts[key].events == sum(form.events for form in windows[key]):
                    self._refill(windows.pop(key), counts.pop(key))

    def _live_batches(self, windows: Mapping[str, list[Form]]) -> Iterator[BoundBatch]:
        for recorded in sorted(self._writer.recordings()):
            if windows and self._is_live_recording_of(recorded.path, windows):
                for batch, bound in self._recording_batches(recorded.path, FileRules(**self._changed_rules)):
                    if len(batch):
                        instant = Span(int(batch.times[0]), int(batch.times[0]), 0, 0)
                        yield BoundBatch(
                            replace(batch, place=None, live=Live([instant], has_volume=True)), bound
                        )

    def _is_live_recording_of(self, name: str, windows: Mapping[str, list[Form]]) -> bool:
        try:
            dataset = SampleFile(self._writer.directory / name, FileRules()).datasets[0]
        except (InputError, OSError):
            return False
        keywords = getattr(dataset, "keywords", {})
        start = dataset.acquisition.start
        if SAMPLE_KEYWORD in keywords or start is None:
            return False
        window = self._writer.window
        first = int(start.timestamp()) // window * window
        starts = range(first, int(start.timestamp() + (dataset.acquisition.seconds or 0)) + 1, window)
        return any(
            LiveWindow(keywords.get(SOURCE_KEYWORD, ""), own).key(self._model.fingerprint) in windows
            for own in starts
        )

    def _refill(self, forms: list[Form], count: SampleCount) -> None:
        """Let the first of the forms, with the water of all, take a new count."""
        form, *others = forms
        with self._writer.editing() as edit:
            for other in others:
                assert form.live is not None
                assert other.live is not None
                form.live += other.live
                form.history += other.history
                edit.placer.delete(other)
            edit.intake.refill(form, count)
        self._recounted.add(form.id)
