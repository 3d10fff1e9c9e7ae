"""Accuracy against the number, width, shape and placing of the nodes: Fig. 2 of Wilkins et al. (1999)."""

from dataclasses import dataclass, replace
from itertools import groupby, product

import numpy as np

from ..model.centres import place_centres
from ..model.fitting import Progress
from ..model.paper import paper_network, with_least_squares
from ..model.recipe import Centres, Recipe, Shape
from ..model.training import MAX_NODES, train
from ..report.charts import Axis, Chart, Line, lines
from ..report.page import Facts, Section, Table
from .scores import balanced, percent
from .splits import Split

NODES = (1, 2, 3, 4)
WIDTHS = (0.5, 0.75, 1.0, 1.25, 2.0, 3.0, 5.0, 8.0, 14.0)
SHAPES: dict[Shape, str] = {"euclidean": "Euclidean", "mahalanobis": "Mahalanobis"}
CENTRES: dict[Centres, str] = {"random": "random", "kmeans": "k-means", "lvq": "LVQ"}


@dataclass(frozen=True)
class Trial:
    shape: Shape
    centres: Centres
    nodes: int  # for each class
    width: float
    balanced_accuracy: float


@dataclass(frozen=True)
class Sweep:
    data: str
    default_preset: float  # its balanced accuracy on the same events
    trials: list[Trial]

    def table(self) -> Table:
        rows = []
        for (shape, centres, nodes), group in groupby(self.trials, lambda t: (t.shape, t.centres, t.nodes)):
            accuracies = [percent(trial.balanced_accuracy) for trial in group]
            rows.append((SHAPES[shape], CENTRES[centres], nodes, *accuracies))
        header = ("Shape", "Centres", "Nodes per class", *(f"λ = {width:g}" for width in WIDTHS))
        caption = (
            f"Least-squares weights, with no descent. The default preset has {percent(self.default_preset)}. "
            "The best of so many trials is optimistic."
        )
        return Table("Balanced accuracy", header, rows, caption)

    def sections(self) -> list[Section]:
        best = max(self.trials, key=lambda trial: trial.balanced_accuracy)
        setting = f"{SHAPES[best.shape]}, {CENTRES[best.centres]}, {best.nodes} per class, λ = {best.width:g}"
        facts = {
            f"Best: {setting}": percent(best.balanced_accuracy),
            "Default preset": percent(self.default_preset),
        }
        counts = sorted({trial.nodes for trial in self.trials})
        by_count = [
            self._chart(
                f"{name} nodes, placed by LVQ",
                [self._line(f"{n} per class", shape, "lvq", n) for n in counts],
            )
            for shape, name in SHAPES.items()
        ]
        by_placing = [
            self._chart(
                f"{name} nodes",
                [
                    replace(
                        self._line(f"{label}, {n} per class", shape, centres, n),
                        colour=at,
                        dashed=n < counts[-1],
                    )
                    for at, (centres, label) in enumerate(CENTRES.items())
                    for n in sorted({counts[0], counts[-1]})
                ],
            )
            for shape, name in SHAPES.items()
        ]
        return [
            Section("", [Facts(facts)]),
            Section("Number of nodes", by_count),
            Section("Placing of the centres", by_placing),
            Section("Every trial", [self.table()]),
        ]

    def _line(self, name: str, shape: Shape, centres: Centres, nodes: int) -> Line:
        own = [t for t in self.trials if (t.shape, t.centres, t.nodes) == (shape, centres, nodes)]
        return Line(name, [trial.width for trial in own], [trial.balanced_accuracy for trial in own])

    def _chart(self, title: str, series: list[Line]) -> Chart:
        accuracies = [self.default_preset, *(trial.balanced_accuracy for trial in self.trials)]
        low, high = min(accuracies), max(accuracies)
        margin = 0.07 * (high - low) + 0.002
        width = Axis("Width λ", log=True, ticks={width: f"{width:g}" for width in WIDTHS})
        accuracy = Axis("Balanced accuracy", percent=True, range=(low - margin, high + margin))
        return lines(title, series, width, accuracy).mark("default preset", y=self.default_preset)


def sweep(split: Split, seed: int = 0, progress: Progress = lambda done: None) -> Sweep:
    """The networks at each width share their centres, so that their curve shows the width alone."""
    model, labels, truth = train(split.train, seed=seed), split.train.labels, split.test.labels
    default = balanced(model.with_theta(0).classify(split.test.values).labels == truth, truth)
    z, unseen = (model.transform.apply(part.values, np.float64) for part in (split.train, split.test))
    classes = len(split.train.classes)
    placings = list(product(CENTRES, [nodes for nodes in NODES if nodes * classes <= MAX_NODES]))
    trials: dict[Shape, list[Trial]] = {shape: [] for shape in SHAPES}
    for done, (centres, nodes) in enumerate(placings, 1):
        placed = place_centres(z, labels, np.full(classes, nodes), centres, np.random.default_rng(seed))
        for shape in SHAPES:
            start = paper_network(z, labels, *placed, Recipe(shape=shape))
            for width in WIDTHS:
                network = with_least_squares(replace(start, width=width), z, labels)
                right = network.relative_outputs(unseen).argmax(axis=1) == truth
                trials[shape].append(Trial(shape, centres, nodes, width, balanced(right, truth)))
        progress(done / len(placings))
    return Sweep(split.description, default, [trial for own in trials.values() for trial in own])
