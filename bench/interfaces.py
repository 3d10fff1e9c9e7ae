"""The Python interface on each kind of input, and training as its input grows. All events are simulated."""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl

from phytostream import RBFClassifier, simulation
from phytostream.model.derive import with_events, without_channels
from phytostream.model.recipe import PRESETS
from phytostream.model.training import train

from .harness import OURS, Bench, Row, race, rates, usage
from .peers import OnnxSession, numpy_transform


def measure(bench: Bench) -> Iterator[Row]:
    cultures, repeats = simulation.cultures(), 1 if bench.quick else 5
    rbf = RBFClassifier().fit(cultures.values, cultures.labels)
    model, events = train(cultures), simulation.mixture(200_000 if bench.quick else 1_000_000, seed=3).values
    session, columns = OnnxSession(model), dict(zip(model.channels, events.T, strict=True))
    inputs = {
        "float32": events,
        "float64": events.astype(np.float64),
        "column-major": np.asfortranarray(events),
        "pandas": pd.DataFrame(columns),
        "polars": pl.DataFrame(columns),
    }
    for kind, given in inputs.items():
        contenders = {
            OURS: lambda given=given: model.classify(given),
            "NumPy + ONNX Runtime": lambda given=given: session(numpy_transform(model, np.asarray(given))),
        }
        yield Row(
            f"Model.classify, {kind}", "million events/s", rates(len(events) / 1e6, race(contenders, repeats))
        )
    for size in (1, 64, 1000):
        batches = np.split(events[: 200 * size], 200)
        contenders = {
            OURS: lambda batches=batches: [model.classify(batch) for batch in batches],
            "NumPy + ONNX Runtime": lambda batches=batches: [
                session(numpy_transform(model, b)) for b in batches
            ],
        }
        yield Row(f"Model.classify, batches of {size}", "batches/s", rates(200, race(contenders, repeats)))
    for method in (rbf.predict, rbf.predict_proba):
        seconds = race({OURS: lambda method=method: method(events)}, repeats)
        yield Row(f"RBFClassifier.{method.__name__}", "million events/s", rates(len(events) / 1e6, seconds))

    larger, more = simulation.cultures(events=4000), simulation.cultures(35)
    novel = more.take(more.labels == more.classes.index((set(more.classes) - set(model.classes)).pop()))
    for case, call in {
        "train 34 × 400 events, paper preset": lambda: train(cultures, PRESETS["paper"]),
        "train 34 × 400 events": lambda: train(cultures),
        "train 34 × 4,000 events": lambda: train(larger),
        "add a class to 34": lambda: with_events(model, novel),
        "drop a channel": lambda: without_channels(model, model.channels[:1]),
    }.items():
        yield Row(case, "s", race({OURS: call}, min(repeats, 3), warm_up=False), higher_is_better=False)
    if not bench.quick:
        seconds, megabytes = usage([sys.executable, "-c", _MANY_SPECIES])
        yield Row("train 300 × 400 events, whole process", "s", {OURS: [seconds]}, higher_is_better=False)
        yield Row("train 300 × 400 events, peak memory", "MB", {OURS: [megabytes]}, higher_is_better=False)


_MANY_SPECIES = """
from phytostream import simulation
from phytostream.model.training import train
train(simulation.cultures(300))
"""
