"""The few events that a store keeps of each sample in each window, for cytograms and for its unknowns."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..model.outcomes import UNKNOWN


class EventPreview(NamedTuple):
    values: np.ndarray  # events × channels, as measured
    channels: tuple[str, ...]
    labels: np.ndarray
    classes: tuple[str, ...]
    model: str = ""  # its fingerprint


def read_previews(database: sqlite3.Connection, condition: str, unknown_only: bool) -> Iterator[EventPreview]:
    """Those of the windows that meet an SQL condition, newest first."""
    from ..counting.tally import PREVIEW_EVENTS
    from ..kernels.tally import LABEL, VALUES

    names = {
        fingerprint: (tuple(json.loads(channels)), tuple(json.loads(classes)))
        for fingerprint, channels, classes in database.execute(
            "SELECT fingerprint, channels, classes FROM models"
        )
    }
    query = (
        "SELECT model, (SELECT preview FROM tallies WHERE tallies.form = reported.form "
        f"AND tallies.start = tallied) FROM reported WHERE {condition} ORDER BY start DESC"
    )
    for model, blob in database.execute(query):
        if blob and model in names:
            channels, classes = names[model]
            rows = np.frombuffer(blob, "<f4").reshape(-1, VALUES + len(channels))
            rows = rows[rows[:, LABEL] == UNKNOWN] if unknown_only else rows[:PREVIEW_EVENTS]
            yield EventPreview(rows[:, VALUES:], channels, rows[:, LABEL].astype(np.int16), classes, model)


def join_previews(previews: Iterable[EventPreview], limit: int) -> EventPreview:
    """The first `limit` events, or those up to the first preview with other channels or classes."""
    taken: list[EventPreview] = []
    events = 0
    for preview in previews:
        if events >= limit or (
            taken and (preview.channels, preview.classes) != (taken[0].channels, taken[0].classes)
        ):
            break
        taken.append(preview)
        events += len(preview.labels)
    if not taken:
        return EventPreview(np.empty((0, 0), np.float32), (), np.empty(0, np.int16), ())
    values = np.concatenate([preview.values for preview in taken])
    labels = np.concatenate([preview.labels for preview in taken])
    return taken[0]._replace(values=values[:limit], labels=labels[:limit])
