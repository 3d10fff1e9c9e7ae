"""Accuracy, novelty and abundance on public and simulated data, with the peers fitted in the same run."""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from phytostream import Model, RBFClassifier, simulation
from phytostream.labelling.reading import read_labelled
from phytostream.model.labelled import Labelled
from phytostream.model.training import train

from .harness import OURS, Bench, Row

KNOWN_REJECTED = 0.0908  # where the paper compares its criteria


def read_task(data: Path, name: str) -> tuple[Labelled, Labelled]:
    return tuple(
        read_labelled([data / "tasks" / f"{name}-{part}.parquet"], "species") for part in ("train", "test")
    )


def measure(bench: Bench) -> Iterator[Row]:
    yield from _simulated_coverage(bench)
    if bench.data:
        yield from _novelty(*read_task(bench.data, "cultures"))
        for name in ("cultures",) if bench.quick else ("cultures", "seaflow", "gut"):
            yield from _task(name, *read_task(bench.data, name), seeds=1 if bench.quick else 3)


def _peers(events: int, seed: int) -> dict[str, object]:
    return {
        "random forest": RandomForestClassifier(200, n_jobs=-1, random_state=seed),
        "LightGBM": LGBMClassifier(n_estimators=200, verbose=-1, random_state=seed),
        "QDA": QuadraticDiscriminantAnalysis(reg_param=1e-3),
        "SVM": SVC(C=10),
        # Early stopping makes it quicker and better on large sets, and cripples it on small ones.
        "MLP": MLPClassifier((128, 128), max_iter=500, early_stopping=events > 20_000, random_state=seed),
    }


def _task(name: str, known: Labelled, test: Labelled, seeds: int) -> Iterator[Row]:
    """The peers get our transform, and ours includes it. The SVM and QDA have no seed, so they run once."""
    accuracy, seconds, models, labels = {}, {}, [], {}
    for seed in range(seeds):
        ours = RBFClassifier(random_state=seed)
        for contender, estimator in {OURS: ours, **_peers(len(known), seed)}.items():
            if seed and contender in ("SVM", "QDA"):
                continue
            prepare = np.asarray if estimator is ours else ours.model_.transform.apply
            events, start = prepare(known.values), time.perf_counter()
            with warnings.catch_warnings(action="ignore"):
                estimator.fit(events, known.labels)
                seconds.setdefault(contender, []).append(time.perf_counter() - start)
                labels[contender] = estimator.predict(prepare(test.values))
            accuracy.setdefault(contender, []).append(
                100 * balanced_accuracy_score(test.labels, labels[contender])
            )
        models.append(ours.model_)
    yield Row(f"{name}: balanced accuracy", "%", accuracy)
    rejected = [100 * np.mean(model.classify(test.values).labels == -1) for model in models]
    yield Row(f"{name}: test events rejected where 5% is asked", "%", {OURS: rejected})
    if name == "gut":
        yield Row("gut: training", "s", {who: seconds[who] for who in (OURS, "MLP")}, higher_is_better=False)
        yield from _abundance(models, test, labels["random forest"])


def mixtures(test: Labelled, count: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """True proportions from Dirichlet(0.5), and the rows of 5,000 events drawn with them."""
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(test.labels == label) for label in range(len(test.classes))]
    for truth in rng.dirichlet(np.full(len(members), 0.5), count):
        yield truth, np.concatenate(list(map(rng.choice, members, rng.multinomial(5000, truth))))


def _score(model: Model, test: Labelled, seed: int) -> tuple[float, float]:
    """The proportions' mean total variation error, and the percentage of intervals that hold the truth."""
    labels = model.classify(test.values).labels
    truth, counts = zip(
        *((p, model.count(labels[rows])) for p, rows in mixtures(test, 300, seed)), strict=True
    )
    shares = model.proportions(np.array(counts))
    return _distance(shares.estimate, truth), 100 * np.mean((shares.low <= truth) & (truth <= shares.high))


def _distance(estimates, truth) -> float:
    return np.abs(np.subtract(estimates, truth)).sum(axis=1).mean() / 2


def _abundance(models: list[Model], test: Labelled, forest: np.ndarray) -> Iterator[Row]:
    errors, coverage = zip(*(_score(model, test, seed=0) for model in models), strict=True)
    truth, rows = zip(*mixtures(test, 300, seed=0), strict=True)
    counted = [np.bincount(forest[drawn], minlength=len(test.classes)) / len(drawn) for drawn in rows]
    samples = {OURS: errors, "random forest's counts": [_distance(counted, truth)]}
    yield Row("gut mixtures: error of proportions", "total variation", samples, higher_is_better=False)
    yield Row("gut mixtures: coverage of 95% intervals", "%", {OURS: coverage})


def _simulated_coverage(bench: Bench) -> Iterator[Row]:
    test = simulation.cultures(events=10_000, seed=1)
    seeds = range(10, 11 if bench.quick else 15)
    coverage = [_score(train(simulation.cultures(seed=seed)), test, seed)[1] for seed in seeds]
    yield Row("simulated mixtures: coverage of 95% intervals", "%", {OURS: coverage})


def _novelty(known: Labelled, test: Labelled) -> Iterator[Row]:
    """Species r, r + 1, r + 3 and r + 7 are left out, for each r; the figure is the mean over r."""
    caught: dict[str, list[float]] = {}
    for first in range(classes := len(known.classes)):
        absent = (first + np.array([0, 1, 3, 7])) % classes
        seen, novel = known.take(~np.isin(known.labels, absent)), np.isin(test.labels, absent)
        ours = RBFClassifier().fit(seen.values, seen.labels)
        z, z_test = map(ours.model_.transform.apply, (seen.values, test.values))
        votes = RandomForestClassifier(200, random_state=0).fit(z, seen.labels).predict_proba(z_test)
        scores = {
            OURS: ours.score_samples(test.values),
            "local outlier factor": LocalOutlierFactor(novelty=True).fit(z).score_samples(z_test),
            "random forest's entropy": (votes * np.log(votes + 1e-12)).sum(axis=1),
            "isolation forest": IsolationForest(random_state=0).fit(z).score_samples(z_test),
        }
        for contender, score in scores.items():
            threshold = np.quantile(score[~novel], KNOWN_REJECTED)
            caught.setdefault(contender, []).append(100 * np.mean(score[novel] < threshold))
    means = {contender: [np.mean(values)] for contender, values in caught.items()}
    yield Row("cultures: novel events rejected where 9.08% of known ones are", "%", means)
