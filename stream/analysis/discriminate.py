"""`analyze discriminate`: Table 2 of the biofilm paper, and Table 1 of the chance paper."""

from itertools import combinations

import numpy as np

from ..names import listed
from .groups import Grouped, read_grouped
from .methods.learners import Fitted, fit
from .methods.scaling import autoscale
from .methods.splits import DESIGNS, model_set
from .methods.validation import SIGNIFICANCE, Shuffler, cross_validate, group_rates, on_every_core, rates
from .observations import ObservationTable
from .options import Discriminate
from .outcome import Outcome, Result

SELECTING = ("cart", "uve-dpls", "vfs-als")
SHUFFLED_TESTS = 400  # independent ones fix a chance rate to within about 2.5 points
MAX_SHUFFLES = 10


def analyse(options: Discriminate, samples: ObservationTable) -> Outcome:
    data = read_grouped(samples, options)
    methods = list[str](dict.fromkeys(options.methods))
    if len(data.variables) * 3 > data.independent:
        samples.note(
            f"With {len(data.variables):,} variables for {data.independent:,} independent samples, a "
            "plane can fit the training rows by chance. Only held-out accuracies are evidence."
        )
    validated = {}
    for name, accuracy in cross_validate(methods, data.values, data.labels, data.units, options.seed).items():
        adjusted = min(1.0, accuracy.p_value * len(methods))  # Bonferroni: the best method is picked by eye
        verdict = {"p_value": adjusted, "better_than_chance": bool(adjusted < SIGNIFICANCE)}
        validated[name] = vars(accuracy) | _two_group_rates(accuracy.by_group) | verdict
    result = data.summary() | {
        "better_than_chance": any(row["better_than_chance"] for row in validated.values()),
        "cross_validation": validated,
        "splits": {design: _designed(design, data, methods, options) for design in DESIGNS},
    }
    if len(data.groups) > 2:
        result["two_way"] = _two_way(data, options.seed)
    return Outcome(result, _findings(result))


def _designed(design: str, data: Grouped, methods: list[str], options: Discriminate) -> Result:
    """Train on a designed model set and test on the rest.

    The design looks at the labels, and leaves each test sample near a model sample of its own group. That
    flatters some methods, so chance is found by repeating all of it on shuffled labels.
    """
    X, units, scaled = data.values, data.units, autoscale(data.values)

    def trial(labels: np.ndarray) -> tuple[np.ndarray, Fitted, dict[str, np.ndarray]]:
        model = model_set(DESIGNS[design], scaled, labels, units)
        fitted = fit(methods, X[model], labels[model], units[model], options.seed)
        return model, fitted, {name: fitted.predict(name, X[~model]) for name in methods}

    def by_chance(labels: np.ndarray) -> list[tuple[float, float]]:
        model, _, predictions = trial(labels)
        return [rates(labels[~model], predictions[name]) for name in methods]

    model, fitted, predictions = trial(data.labels)
    rng, shuffler = np.random.default_rng(options.seed), Shuffler(data.labels, units)
    count = int(np.clip(SHUFFLED_TESTS // len(np.unique(units[~model])), 2, MAX_SHUFFLES))
    shuffles = [shuffler.rows(rng) for _ in range(count)]
    chances = np.array(on_every_core(by_chance, shuffles, X.size))  # shuffles × methods × the two rates
    scored = {}
    for name, chance in zip(methods, chances.swapaxes(0, 1), strict=True):
        correct, balanced = rates(data.labels[~model], predictions[name])
        by_group = group_rates(data.labels[~model], predictions[name], len(data.groups))
        scored[name] = {
            "correct": correct,
            "balanced": balanced,
            "by_group": by_group,
            **_two_group_rates(by_group),
            "chance_correct": chance[:, 0].mean(),
            "chance_balanced": chance[:, 1].mean(),
            **_model(name, fitted, data, model),
        }
    rows = data.samples.rows
    return {"model_rows": rows[model], "test_rows": rows[~model], "shuffles": count, "methods": scored}


def _two_group_rates(by_group: np.ndarray) -> Result:
    return {"sensitivity": by_group[0], "selectivity": by_group[1]} if len(by_group) == 2 else {}


def _model(name: str, fitted: Fitted, data: Grouped, rows: np.ndarray) -> Result:
    """What a fitted method has to show: its variables, its planes' details or its tree."""
    if (estimator := fitted.estimators.get(name)) is None:
        return {}
    shown: Result = {}
    if name in SELECTING:
        shown["selected"] = [data.variables[j] for j in np.flatnonzero(estimator.support_)]
    if details := getattr(estimator, "details_", None):
        against = [data.groups[k] for k in estimator.classes_[-len(details) :]]
        shown["planes"] = [{"group": group} | own for group, own in zip(against, details, strict=True)]
    if name == "cart":
        nodes = estimator.nodes(fitted.scale(data.values[rows]), data.labels[rows])
        for node in nodes:
            node["class"] = data.groups[node["class"]]
            node["counts"] = {
                data.groups[k]: n for k, n in zip(estimator.classes_, node["counts"], strict=True)
            }
            for split in node.get("splits", ()):
                j = split["variable"]
                threshold = fitted.scale.mean[j] + fitted.scale.sd[j] * split["threshold"]
                split |= {"variable": data.variables[j], "threshold": threshold}
        shown |= {"cv_error": estimator.cv_error_, "tree": nodes}
    return shown


def _two_way(data: Grouped, seed: int) -> list[Result]:
    """Cross-validated DPLS between each two groups, and between each group and all the others."""
    count = len(data.groups)
    table = []
    for first, second in [*combinations(range(count), 2), *((group, None) for group in range(count))]:
        rows = (data.labels == first) | (data.labels == second) | (second is None)
        labels = (data.labels[rows] != first).astype(int)
        accuracy = cross_validate(["dpls"], data.values[rows], labels, data.units[rows], seed)["dpls"]
        against = None if second is None else data.groups[second]
        table.append({"group": data.groups[first], "against": against} | vars(accuracy))
    return table


def _findings(result: Result) -> list[str]:
    validated = result["cross_validation"]
    name = max(
        validated, key=lambda name: (validated[name]["better_than_chance"], validated[name]["balanced"])
    )
    best, groups = validated[name], f"{result['group']} ({listed(result['groups'], 6)})"
    figures = (
        f"The best in cross-validation, {name.upper()}, has a balanced accuracy of {best['balanced']:.1%}, "
        f"where chance gives {best['chance_balanced']:.1%}, and one lucky method {best['chance_limit']:.1%} "
        f"(p = {best['p_value']:.2g}, adjusted for the methods tried)."
    )
    if not result["better_than_chance"]:
        return [f"The methods are no better than chance at telling {groups} apart.", figures]
    winners = [name.upper() for name, row in validated.items() if row["better_than_chance"]]
    return [f"The groups of {groups} can be told apart: {listed(winners)} beat chance.", figures]
