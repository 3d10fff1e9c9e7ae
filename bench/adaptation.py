"""Following the instrument: other cruises, changed gains, pure cultures, and intervals on real replicates.

Every sample is adapted to alone, as the counting loop does it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

from phytostream import Model, simulation
from phytostream.labelling.reading import read_labelled
from phytostream.model.labelled import Labelled
from phytostream.model.outcomes import UNKNOWN
from phytostream.model.training import train
from phytostream.simulation.cruise import Cruise

from .accuracy import mixtures, read_task
from .harness import OURS, Bench, Row, race

FIXED = "with --fixed"
FOREST = "random forest"

THREE = ("fsc_small", "pe", "chl_small")
FIVE = ("D1", "D2", *THREE)
SCORED_GROUPS = ("prochloro", "synecho", "picoeuk", "beads")
SCORED_EVENTS = 20  # a group is scored if it has more
FIRST_HOUR = "seaflow/2016-08-08T19-*.parquet"
NEXT_HOUR = "seaflow/2016-08-08T20-*.parquet"
OTHER_CRUISE = "seaflow-raw/2014/vct/*.parquet"
GOOD_FILES = 10  # the last of the next hour, which the authors do not flag
FACTORS = (0.4, 0.5, 0.7, 0.85, 1.2, 1.5, 2, 2.5)
MISS_PENALTY = 40  # the interval score of a 95% interval is its width plus this many times any miss


class Gated(NamedTuple):
    """One SeaFlow file's events in focus, and the authors' name for each."""

    values: np.ndarray
    names: np.ndarray


def measure(bench: Bench) -> Iterator[Row]:
    model = train(simulation.cultures())
    yield from _cost(model, bench.quick)
    yield from _simulated_cruises(model, samples=6 if bench.quick else 48)
    if bench.data is None:
        return
    for channels in (THREE,) if bench.quick else (THREE, FIVE):
        yield from _other_days(bench.data, channels, seeds=1 if bench.quick else 3)
    if not bench.quick:
        yield from _changed_gains(bench.data)
        yield from _seaflow_intervals(bench.data)
        yield from _no_harm("cultures", *read_task(bench.data, "cultures"))
        known, test = (read_labelled([bench.data / f"gut/{part}.csv"]) for part in ("train", "test"))
        yield from _gut_intervals(known, test)
        yield from _no_harm("gut", known, test)


def read_gated(data: Path, pattern: str, channels: Sequence[str] = THREE) -> list[Gated]:
    columns = (*channels, pl.col("file_id", "pop_q50").cast(str))
    table = pl.concat(pl.read_parquet(path).filter("q50").select(*columns) for path in data.glob(pattern))
    files = table.sort("file_id", maintain_order=True).partition_by("file_id")
    return [Gated(one.select(channels).to_numpy(), one["pop_q50"].to_numpy().astype(str)) for one in files]


def name_events(model: Model, values: np.ndarray) -> np.ndarray:
    return np.array([*model.classes, "invalid", "rejected"])[model.classify(values).labels]


def mean_f1(files: Sequence[Gated], named: Sequence[np.ndarray]) -> float:
    """Over the scored groups, with the files pooled. The authors' debris is among the events."""
    truth = np.concatenate([one.names for one in files])
    found = np.concatenate(named)
    groups = [(truth == group, found == group) for group in SCORED_GROUPS]
    scores = [2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in groups if a.sum() > SCORED_EVENTS]
    return float(np.mean(scores))


def adapted_counts(model: Model, values: np.ndarray) -> tuple[np.ndarray, float]:
    """A sample's counts and its misfit."""
    adapted = model.adapt(values)
    return model.count(adapted.classify(values).labels), adapted.adaptation.misfit


def _cost(model: Model, quick: bool) -> Iterator[Row]:
    steady = simulation.mixture(100_000, debris=0.05).values
    for case, values in (("steady", steady), ("gains halved", steady / 2)):
        calls = {OURS: lambda v=values: model.adapt(v), "classifying them": lambda: model.classify(steady)}
        times = {who: [1000 * s for s in own] for who, own in race(calls, 3 if quick else 25).items()}
        yield Row(f"adapting to 100,000 events, {case}", "ms", times, False, limits=["classifying them"])


def _simulated_cruises(model: Model, samples: int) -> Iterator[Row]:
    """A day at sea, with 6,000 resident cells in a sample. The novel taxon arrives on every cruise.

    A weaker laser leaves dim cells deeper in the detectors' noise. Lower gains scale the noise down too.
    """
    seconds = 24 * 3600 / samples
    steady = Cruise(samples=samples, seconds=seconds, rate=6000 / seconds)
    swelling = replace(steady, swelling=0.1)
    yield from _simulated_cruise(model, "steady", steady, last_gain=1)
    yield from _simulated_cruise(model, "swelling cells, gains falling", swelling, last_gain=0.5)
    yield from _simulated_cruise(
        model, "swelling cells, laser fading", replace(swelling, fade=0.5), last_gain=1
    )


def _simulated_cruise(model: Model, case: str, cruise: Cruise, last_gain: float) -> Iterator[Row]:
    errors: dict[str, list[float]] = {OURS: [], FIXED: []}
    novel = []
    for index, gain in enumerate(np.linspace(1, last_gain, cruise.samples)):
        sample = cruise.sample(index)
        values = sample.events.values * np.where(np.array(model.channels) == "TOF", 1, gain)
        residents = sample.counts[: len(model.classes)]
        labels = {OURS: model.adapt(values).classify(values).labels, FIXED: model.classify(values).labels}
        for contender, own in labels.items():
            shares = model.proportions(model.count(own)).estimate
            errors[contender].append(np.abs(shares - residents / residents.sum()).sum() / 2)
        novel.append(labels[OURS][sample.labels == len(cruise.names) - 1])
    means = {contender: [float(np.mean(own))] for contender, own in errors.items()}
    yield Row(f"simulated cruise, {case}: error of proportions", "total variation", means, False)
    unknown = 100 * np.mean(np.concatenate(novel) == UNKNOWN)
    yield Row(f"simulated cruise, {case}: novel events left unknown", "%", {OURS: [unknown]})


def _seaflow_training(data: Path, channels: Sequence[str]) -> Labelled:
    return read_labelled([data / "tasks/seaflow-train.parquet"], "species", channels)


def _other_days(data: Path, channels: Sequence[str], seeds: int) -> Iterator[Row]:
    known = _seaflow_training(data, channels)
    models = [train(known, seed=seed) for seed in range(seeds)]
    forests = [
        RandomForestClassifier(200, n_jobs=-1, random_state=seed).fit(known.values, known.labels)
        for seed in range(seeds)
    ]
    classes = np.array(known.classes)
    for case, pattern in (("the next hour", NEXT_HOUR), ("the 2014 cruise", OTHER_CRUISE)):
        files = read_gated(data, pattern, channels)
        scores: dict[str, list[float]] = {OURS: [], FIXED: [], FOREST: [], "forest with our gains": []}
        for model, forest in zip(models, forests, strict=True):
            adapted = [(model.adapt(one.values), one.values) for one in files]
            named = {
                OURS: [name_events(own, values) for own, values in adapted],
                FIXED: [name_events(model, one.values) for one in files],
                FOREST: [classes[forest.predict(one.values)] for one in files],
                "forest with our gains": [
                    classes[forest.predict(values / own.adaptation.gains)] for own, values in adapted
                ],
            }
            for contender, names in named.items():
                scores[contender].append(mean_f1(files, names))
        yield Row(f"SeaFlow, {len(channels)} channels, {case}", "mean F1", scores)


def _changed_gains(data: Path) -> Iterator[Row]:
    model = train(_seaflow_training(data, THREE))
    files = read_gated(data, NEXT_HOUR)[-GOOD_FILES:]
    gains = [np.where(np.arange(3) == channel, factor, 1) for channel in range(3) for factor in FACTORS]
    counters = {
        OURS: lambda values: adapted_counts(model, values)[0],
        FIXED: lambda values: model.count(model.classify(values).labels),
    }
    worst = {}
    for contender, count in counters.items():
        counts = np.array([sum(count(one.values * gain) for one in files) for gain in [1, *gains]])
        groups = counts[:, : len(model.classes)]
        worst[contender] = [100 * np.abs(groups / groups[0] - 1).max()]
    yield Row("SeaFlow: worst change of a count when a gain changes", "%", worst, higher_is_better=False)


def _seaflow_intervals(data: Path) -> Iterator[Row]:
    """With a model of the first hour that has the authors' leftover events as a class of debris."""
    tables = sorted(data.glob(FIRST_HOUR))
    model = train(read_labelled(tables, "pop_q50", THREE))
    names = [name.removeprefix("taxon_") for name in model.classes]
    files = read_gated(data, NEXT_HOUR)[-GOOD_FILES:]
    truth = np.array([[np.sum(one.names == name) for name in names] for one in files])
    counts, misfits = zip(*(adapted_counts(model, one.values) for one in files), strict=True)
    estimate, low, high = model.abundance(np.array(counts), np.array(misfits))
    held = ((low <= truth) & (truth <= high))[:, np.array(model.roles) != "debris"]
    yield Row("SeaFlow: intervals that hold the authors' counts", "%", {OURS: [100 * held.mean()]})
    reach = np.maximum(high / estimate - 1, 1 - low / estimate)[:, names.index("prochloro")]
    yield Row("SeaFlow: Prochlorococcus's widest interval", "± %", {OURS: [100 * reach.max()]}, False)


def _gut_intervals(known: Labelled, test: Labelled) -> Iterator[Row]:
    model = train(known)
    truth, rows = map(np.array, zip(*mixtures(test, 300, seed=0), strict=True))
    counts, misfits = zip(*(adapted_counts(model, test.values[drawn]) for drawn in rows), strict=True)
    coverage = {}
    score = {}
    for contender, own in ((OURS, model), ("with the usual variation", replace(model, variation={}))):
        _, low, high = own.proportions(np.array(counts), np.array(misfits))
        miss = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
        coverage[contender] = [100 * np.mean(miss == 0)]
        score[contender] = [np.mean(high - low + MISS_PENALTY * miss)]
    yield Row("gut replicates: coverage of 95% intervals", "%", coverage)
    yield Row("gut replicates: interval score", "share", score, higher_is_better=False)


def _no_harm(name: str, known: Labelled, test: Labelled) -> Iterator[Row]:
    """Each pure file, with a model that has its taxon and with one that has not."""
    whole = train(known)
    losses = []
    for label in range(len(known.classes)):
        without = train(known.only(known.labels != label))
        for file in np.unique(test.files[test.labels == label]):
            values = test.values[(test.labels == label) & (test.files == file)]
            for model, right in ((whole, label), (without, UNKNOWN)):
                fixed = np.sum(model.classify(values).labels == right)
                adapted = np.sum(model.adapt(values).classify(values).labels == right)
                losses.append(100 * (fixed - adapted) / max(fixed, 1))
    yield Row(f"{name}: right answers that a pure file loses, at worst", "%", {OURS: [max(losses)]}, False)
    yield Row(
        f"{name}: right answers that a pure file loses, on average", "%", {OURS: [np.mean(losses)]}, False
    )
