"""From stored rows, one for each window, source and model, to `Windows`."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .batch import MILLILITRE, SECOND
from .quality import Thresholds, baseline, flag
from .windows import ModelPart, Windows

if TYPE_CHECKING:
    from ..model.model import Model

SUMS = ("events", "microseconds", "femtolitres", "unmetered", "saturated", "lost_events", "lost_batches")
COLUMNS = ("start", "source", "model", *SUMS, "drift", "counts")


class _Groups:
    """Stored rows, grouped by bin of time and source."""

    def __init__(self, start: np.ndarray, source: np.ndarray, length: int) -> None:
        sources = source.max(initial=0) + 1
        keys, self.index = np.unique(start // length * sources + source, return_inverse=True)
        self.start, self.source = keys // sources * length, keys % sources

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.index, values, len(self.start))

    def max(self, values: np.ndarray) -> np.ndarray:
        largest = np.full(len(self.start), np.nan)
        np.fmax.at(largest, self.index, values)
        return largest


def assemble(
    rows: Sequence[tuple],
    window: int,
    length: int,
    first: float,
    newest: Mapping[str, int],
    limits: Thresholds,
    classes: Mapping[str, tuple[str, ...]],
    models: Callable[[str], "Model"],
    underway: Callable[[np.ndarray], dict[str, np.ndarray]],
) -> Windows:
    """Merge `rows` of `COLUMNS` into bins of `length`. Those before `first` only set the usual rate."""
    raw = dict(zip(COLUMNS, zip(*rows, strict=True) if rows else [()] * len(COLUMNS), strict=True))
    sources, source = _coded(raw["source"])
    fingerprints, model = _coded(raw["model"])
    start = np.array(raw["start"], np.int64)
    stored = {name: np.array(raw[name], float) for name in (*SUMS, "drift")}
    counts, stored["invalid"], stored["unknown"] = [], np.zeros(len(rows)), np.zeros(len(rows))
    for code, fingerprint in enumerate(fingerprints):
        own = np.flatnonzero(model == code)
        blob = b"".join([raw["counts"][row] for row in own.tolist()])
        counts.append(np.frombuffer(blob, "<i8").reshape(len(own), len(classes[fingerprint]) + 2))
        stored["invalid"][own], stored["unknown"][own] = counts[-1][:, -2:].T

    # Flags and volumes belong to the store's own windows, whatever the bins.
    single = _Groups(start, source, window)
    each = {name: single.sum(values) for name, values in stored.items()} | {
        "drift": single.max(stored["drift"])
    }
    seconds = np.where(each["microseconds"] > 0, each["microseconds"] / SECOND, window)
    each["usual"], each["filling"] = np.zeros(len(seconds)), np.zeros(len(seconds), bool)
    for code, name in enumerate(sources):
        own = single.source == code
        each["usual"][own] = baseline(each["events"][own] / seconds[own]) * seconds[own]
        each["filling"][own] = (single.start[own] == newest[name]) & (each["microseconds"][own] == 0)
    metered = ((each["femtolitres"] > 0) & (each["unmetered"] == 0))[single.index]
    kept = np.divide(each["events"], each["events"] + each["lost_events"], out=np.ones(len(seconds)),
                     where=each["lost_events"] > 0)  # fmt: skip
    volume = stored["femtolitres"] / MILLILITRE * kept[single.index] * metered

    shown = start >= first
    bins = _Groups(start[shown], source[shown], length)
    total = {
        name: bins.sum(values[shown]).astype(np.int64) for name, values in stored.items() if name != "drift"
    }
    used = [code for code in range(len(fingerprints)) if shown[model == code].any()]
    taxa = tuple(dict.fromkeys(name for code in used for name in classes[fingerprints[code]]))
    taxa = taxa or next(iter(classes.values()), ())
    table, known = (
        np.zeros((len(bins.start), len(taxa)), np.int64),
        np.zeros((len(bins.start), len(taxa)), bool),
    )
    made_by, parts = np.full(len(bins.start), "", object), []
    for code in used:
        own, fingerprint = shown & (model == code), fingerprints[code]
        order = bins.index[own[shown]].argsort(kind="stable")
        places, firsts = np.unique(bins.index[own[shown]][order], return_index=True)
        counted = counts[code][shown[model == code]]
        summed = (
            np.add.reduceat(values[order], firsts)
            for values in (counted, counted * metered[own, None], volume[own])
        )
        part = ModelPart(
            fingerprint, places, np.array([taxa.index(n) for n in classes[fingerprint]]), *summed
        )
        parts.append(part)
        table[np.ix_(places, part.taxa)] += part.counts[:, :-2]
        known[np.ix_(places, part.taxa)] = True
        made_by[places] += np.where(made_by[places] == "", fingerprint, "+" + fingerprint).astype(object)

    volume_ml = bins.sum(volume[shown])
    covered = bins.sum((seconds / single.sum(np.ones(len(rows))))[single.index][shown])
    return Windows(
        start=bins.start,
        length=length,
        source=np.array(sources, object)[bins.source],
        model=made_by,
        taxa=taxa,
        counts=table,
        known=known,
        unknown=total["unknown"],
        invalid=total["invalid"],
        events=total["events"],
        volume_ml=np.where(volume_ml > 0, volume_ml, np.nan),
        seconds=covered,
        rate=total["events"] / covered,
        drift=bins.max(stored["drift"][shown]),
        saturated=total["saturated"],
        lost_events=total["lost_events"],
        lost_batches=total["lost_batches"],
        flags={name: bins.sum(up[single.index][shown]) > 0 for name, up in flag(each, limits).items()},
        underway=underway(bins.start + length / 2),
        _parts=parts,
        _models=models,
    )


def _coded(names: Sequence[str]) -> tuple[list[str], np.ndarray]:
    distinct = sorted(set(names))
    codes = {name: code for code, name in enumerate(distinct)}
    return distinct, np.array([codes[name] for name in names], np.int64)
