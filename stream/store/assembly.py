"""From stored rows, one for each window, source and model, to `Windows`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..database.record import AMOUNTS, layout
from ..ingest.batch import MILLILITRE, SECOND
from .quality import Thresholds, baseline, flag
from .windows import ModelPart, Windows

if TYPE_CHECKING:
    from ..model.model import Model

COLUMNS = ("start", "source", "model", "record")


@dataclass(frozen=True)
class Context:
    """What the store knows besides the rows."""

    window: int
    newest: Mapping[str, int]  # the start of each source's newest window
    limits: Thresholds
    classes: Mapping[str, tuple[str, ...]]  # of each model, the newest first
    models: Callable[[str], "Model"]
    underway: Callable[[np.ndarray], dict[str, np.ndarray]]  # the readings for these middles of windows


class _Rows:
    """The stored rows as columns. `source` and `model` index `sources` and `models`."""

    def __init__(self, rows: Sequence[tuple], classes: Mapping[str, tuple[str, ...]]) -> None:
        starts, sources, models, blobs = ([row[column] for row in rows] for column in range(len(COLUMNS)))
        self.start = np.array(starts, np.int64)
        self.sources, self.source = _coded(sources)
        self.models, self.model = _coded(models)
        self.drift = np.zeros(len(rows))
        self.sums = {name: np.zeros(len(rows)) for name in (*AMOUNTS, "events", "invalid", "unknown")}
        self.counts = []  # for each model: its rows × its outcomes
        for code, model in enumerate(self.models):
            own = np.flatnonzero(self.model == code)
            records = np.frombuffer(
                b"".join([blobs[row] for row in own.tolist()]), layout(len(classes[model]) + 2)
            )
            counts = records["counts"]
            self.counts.append(counts)
            self.drift[own], self.sums["events"][own] = records["drift"], counts.sum(axis=1)
            self.sums["invalid"][own], self.sums["unknown"][own] = counts[:, -2:].T
            for name in AMOUNTS:
                self.sums[name][own] = records[name]


class _Bins:
    """The `chosen` rows, grouped by source and by `length` seconds. Arguments have a value for every row."""

    def __init__(self, rows: _Rows, length: int, chosen: np.ndarray) -> None:
        sources = max(len(rows.sources), 1)
        keys, self.index = np.unique(
            (rows.start // length * sources + rows.source)[chosen], return_inverse=True
        )
        self.start, self.source, self.chosen = keys // sources * length, keys % sources, chosen

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.index, values[self.chosen], len(self.start))

    def max(self, values: np.ndarray) -> np.ndarray:
        largest = np.full(len(self.start), np.nan)
        np.fmax.at(largest, self.index, values[self.chosen])
        return largest


def assemble(stored: Sequence[tuple], length: int, first: float, context: Context) -> Windows:
    """Merge rows of `COLUMNS` into bins of `length`. Those before `first` only set the usual rate."""
    rows = _Rows(stored, context.classes)
    flags, volume, seconds = _judge(rows, context)
    bins = _Bins(rows, length, rows.start >= first)
    taxa, parts = _parts(rows, bins, volume, context.classes)

    counts = np.zeros((len(bins.start), len(taxa)), np.int64)
    known = np.zeros(counts.shape, bool)
    model = np.full(len(counts), "", object)
    for part in parts:
        counts[np.ix_(part.rows, part.taxa)] += part.counts[:, :-2]
        known[np.ix_(part.rows, part.taxa)] = True
        model[part.rows] += np.where(model[part.rows] == "", part.model, f"+{part.model}").astype(object)

    def total(name: str) -> np.ndarray:
        return bins.sum(rows.sums[name]).astype(np.int64)

    return Windows(
        start=bins.start,
        length=length,
        source=np.array(rows.sources, object)[bins.source],
        model=model,
        taxa=taxa,
        counts=counts,
        known=known,
        unknown=total("unknown"),
        invalid=total("invalid"),
        events=total("events"),
        volume_ml=np.where(bins.sum(volume) > 0, bins.sum(volume), np.nan),
        seconds=bins.sum(seconds),
        rate=total("events") / bins.sum(seconds),
        drift=bins.max(rows.drift),
        saturated=total("saturated"),
        lost_events=total("lost_events"),
        lost_batches=total("lost_batches"),
        flags={name: bins.sum(raised) > 0 for name, raised in flags.items()},
        underway=context.underway(bins.start + length / 2),
        _parts=parts,
        _models=context.models,
    )


def _judge(rows: _Rows, context: Context) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Each row's flags, volume in mL and seconds. Each is decided for the store's own window."""
    windows = _Bins(rows, context.window, np.ones(len(rows.start), bool))
    each = {name: windows.sum(values) for name, values in rows.sums.items()} | {
        "drift": windows.max(rows.drift)
    }
    events, timed = each["events"], each["microseconds"] > 0
    seconds = np.where(timed, each["microseconds"] / SECOND, context.window)
    each["usual"], each["filling"] = np.zeros(len(events)), ~timed
    for code, source in enumerate(rows.sources):
        own = windows.source == code
        each["usual"][own] = baseline(events[own] / seconds[own]) * seconds[own]
        each["filling"][own] &= windows.start[own] == context.newest[source]

    # Events that the instrument missed took their water with them, and one event without a volume spoils it.
    usable = (1 - each["lost_events"] / np.maximum(events + each["lost_events"], 1)) * (
        each["unmetered"] == 0
    )
    volume = rows.sums["femtolitres"] / MILLILITRE * usable[windows.index]
    flags = {name: raised[windows.index] for name, raised in flag(each, context.limits).items()}
    return flags, volume, (seconds / np.bincount(windows.index))[windows.index]


def _parts(
    rows: _Rows, bins: _Bins, volume: np.ndarray, classes: Mapping[str, tuple[str, ...]]
) -> tuple[tuple[str, ...], list[ModelPart]]:
    """The taxa of all models in the bins, and what each model counted there."""
    used = np.unique(rows.model[bins.chosen]).tolist()
    models = [rows.models[code] for code in used] or list(classes)[:1]
    names = (name for model in models for name in classes[model])
    taxa = {name: column for column, name in enumerate(dict.fromkeys(names))}
    parts = []
    for code in used:
        model, own = rows.models[code], rows.model == code
        counts, own_volume = rows.counts[code][bins.chosen[own]], volume[own & bins.chosen]
        index = bins.index[own[bins.chosen]]
        order = index.argsort(kind="stable")
        places, firsts = np.unique(index[order], return_index=True)
        metered = counts * (own_volume > 0)[:, None]
        sums = (np.add.reduceat(values[order], firsts) for values in (counts, metered, own_volume))
        parts.append(ModelPart(model, places, np.array([taxa[name] for name in classes[model]]), *sums))
    return tuple(taxa), parts


def _coded(names: Sequence[str]) -> tuple[list[str], np.ndarray]:
    distinct = sorted(set(names))
    codes = {name: code for code, name in enumerate(distinct)}
    return distinct, np.array([codes[name] for name in names], np.int64)
