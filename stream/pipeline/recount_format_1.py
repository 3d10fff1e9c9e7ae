"""Replacing the windows that format 1 made of files by the files' samples, where those are still there.

Files whose windows touch cannot be taken out one by one, so each such run of files is replaced as a whole.
"""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..counting.adapting import BoundBatch
from ..counting.loop import CountedBatch, adapted_batches, bind_file, count_in_order
from ..counting.tally import Counts, merge
from ..database.intake import FinishedFile
from ..database.writer import Committed, Writer
from ..errors import InputError
from ..formats.events import EventFile
from ..ingest.format_1 import OldFile
from ..ingest.forms import Form
from ..ingest.reading import SampleFile
from ..ingest.rules import FileRules
from ..ingest.units import MILLILITRE, SECOND
from ..model.model import Model

log = logging.getLogger(__name__)


def replace_old_windows(
    writer: Writer, model: Model, changed_rules: Mapping[str, Any], threads: int
) -> Iterator[Committed]:
    old_files = [OldFile._make(row) for row in writer.database.execute("SELECT * FROM format_1_files")]
    for run in _runs(old_files, writer.window):
        windows = _windows_of(writer, run)
        is_apart = sum(form.events for form in windows) == sum(old.events for old in run)
        is_apart &= not any(form.history.decision for form in windows)  # an exclusion would be lost
        if not is_apart or not all(Path(old.path).is_file() for old in run):
            continue
        try:
            batches = _batches(writer, run, windows, model, changed_rules)
            yield _replace(writer, run, windows, count_in_order(batches, writer.window, threads))
        except (InputError, OSError) as error:
            log.warning("%s. The windows from %s on keep their counts", error, run[0].path)


def _runs(old_files: list[OldFile], window: int) -> Iterator[list[OldFile]]:
    """The files in groups that share no window with another. A data set of a file goes with its others."""
    length = window * SECOND
    reach: dict[str, int] = {}
    for old in old_files:
        reach[old.path] = max(reach.get(old.path, old.clock), old.clock)
    run: list[OldFile] = []
    last_window = 0
    for old in sorted(old_files, key=lambda old: (old.source, old.start)):
        if run and (old.source != run[0].source or old.start // length > last_window):
            yield run
            run = []
        last_window = max(last_window if run else -(2**62), reach[old.path] // length)
        run.append(old)
    if run:
        yield run


def _windows_of(writer: Writer, run: list[OldFile]) -> list[Form]:
    length = writer.window * SECOND
    first = run[0].start // length * length
    last = max(old.clock for old in run)
    forms = writer.forms.where(
        "path IS NULL AND source = ? AND start BETWEEN ? AND ?", run[0].source, first, last
    )
    return list(forms)


def _batches(
    writer: Writer, run: list[OldFile], windows: list[Form], model: Model, changed_rules: Mapping[str, Any]
) -> Iterator[BoundBatch]:
    signed = writer.signed_channels()
    for old in {old.path: old for old in reversed(run)}.values():
        file = SampleFile(Path(old.path), FileRules())
        rules = replace(_rules_then(old, file.datasets[0], windows), **changed_rules)
        file = SampleFile(file.path, rules)
        if file.datasets[0].count < old.events:
            raise InputError(f"{old.path}: has fewer events than were counted from it")
        yield from adapted_batches(file, bind_file(file, model, signed), writer.window)


def _rules_then(old: OldFile, dataset: EventFile, windows: list[Form]) -> FileRules:
    """Format 1 did not keep a run's options, but its results show the time zone and the flow rate."""
    time_zone = "UTC"
    start = dataset.acquisition.start
    if start and not start.tzinfo:
        minutes = round(
            (start - datetime.fromtimestamp(old.start / SECOND, UTC).replace(tzinfo=None)).total_seconds()
            / 60
        )
        if 0 < abs(minutes) < 24 * 60:
            time_zone = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    flow = None
    own = [form.live for form in windows if form.live and form.live.start * SECOND <= old.start][-1:]
    if not dataset.acquisition.volume_ml and own and own[0].microseconds and own[0].femtolitres:
        flow = round(own[0].femtolitres / MILLILITRE * 1000 / (own[0].microseconds / SECOND / 60), 6)
    return FileRules(old.source, time_zone, flow)


def _replace(
    writer: Writer, run: list[OldFile], windows: list[Form], counted: Iterator[CountedBatch]
) -> Committed:
    """One transaction takes out the windows and puts in the files, so a kill leaves either."""
    files: list[FinishedFile] = []
    with writer.editing() as edit:
        counts: Counts = {}
        for batch in counted:
            merge(counts, batch.counts)
            if batch.batch.ends_sample:
                files += filter(None, [edit.intake.add(key, count) for key, count in counts.items()])
                counts = {}
        for window in windows:
            edit.placer.delete(window)
        writer.database.executemany("DELETE FROM format_1_files WHERE path = ?", [(old.path,) for old in run])
    return Committed(edit.changes, files)
