"""The report of `analyze discriminate`."""

import numpy as np

from ...names import listed
from ...report.charts import Axis, Line, bars, heatmap, lines
from ...report.figure import Chart
from ...report.page import Block, Section, Table
from ..outcome import Result
from .cells import percent, probability
from .tree import tree_chart

TITLE = "Discrimination"
DESIGNS = {"kennard_stone": "Kennard-Stone", "duplex": "Duplex"}
METHODS = (
    "CART: classification tree. DPLS: discriminant partial least squares. UVE: uninformative variable "
    "elimination. KNN: three nearest neighbours. LLM: linear learning machine. ALS: adaptive least squares. "
    "VFS: variance feature selection."
)


def sections(result: Result) -> list[Section]:
    found = [_cross_validation(result), *(_split(result, design) for design in result["splits"])]
    if "two_way" in result:
        found.insert(1, Section("Two groups at a time", [_two_way(result)]))
    return found


def _accuracies(groups: list[str], rows: dict[str, Result]) -> tuple[list[str], list[list[object]]]:
    each = groups if len(groups) <= 5 else []
    if len(groups) == 2:
        each = [f"Sensitivity ({groups[0]})", f"Selectivity ({groups[1]})"]
    keys = ("correct", "chance_correct", "balanced", "chance_balanced")
    return ["Method", "Correct rate", "by chance", "Balanced", "by chance", *each], [
        [name.upper(), *(percent(row[key]) for key in keys), *map(percent, row["by_group"][: len(each)])]
        for name, row in rows.items()
    ]


def _cross_validation(result: Result) -> Section:
    rows = result["cross_validation"]
    header, cells = _accuracies(list(result["groups"]), rows)
    for own, row in zip(cells, rows.values(), strict=True):
        own += [probability(row["p_value"]), row["better_than_chance"]]
    chart = bars(
        "Held-out accuracy and chance",
        [name.upper() for name in rows],
        {
            "true labels": [row["balanced"] for row in rows.values()],
            "95% limit of chance": [row["chance_limit"] for row in rows.values()],
        },
        Axis("Balanced accuracy", percent=True, range=(0, 1)),
        caption="Balanced accuracy is the mean of the groups' correct rates.",
    )
    sizes = bars("Samples", list(result["groups"]), list(result["groups"].values()), "Rows")
    whole = f", each {result['replicate']} whole" if result["replicate"] else ""
    title = f"Every sample held out once, in five folds{whole}"
    return Section(
        "Cross-validation", [Table(title, [*header, "p", "Beats chance"], cells, METHODS), chart, sizes]
    )


def _two_way(result: Result) -> Chart:
    groups = list(result["groups"])
    matrix = np.full((len(groups), len(groups) + 1), np.nan)
    for row in result["two_way"]:
        against = -1 if row["against"] is None else groups.index(row["against"])
        matrix[groups.index(row["group"]), against] = row["balanced"]
    return heatmap(
        "Balanced accuracy of DPLS, cross-validated",
        matrix[:, 1:],
        groups,
        [*groups[1:], "all others"],
        "Against",
        scale=Axis("Balanced accuracy", percent=True, range=(0.5, 1)),
        caption="Chance gives 50% on average. result.json has each cell's own limit and p-value.",
    )


def _split(result: Result, design: str) -> Section:
    split, groups = result["splits"][design], list(result["groups"])
    methods = split["methods"]
    header, cells = _accuracies(groups, methods)
    for own, row in zip(cells, methods.values(), strict=True):
        own.append(listed(row["selected"], 6) or "none" if "selected" in row else "all")
    blocks: list[Block] = [
        Table(
            f"Trained on {len(split['model_rows']):,} rows, tested on {len(split['test_rows']):,}",
            [*header, "Variables"],
            cells,
            f"Chance is the mean of the whole procedure, split and all, on {split['shuffles']} shuffles.",
        )
    ]
    if planes := methods.get("dpls", {}).get("planes"):
        curves = [
            Line(plane["group"], np.arange(len(plane["rmscv"])) + 1, plane["rmscv"]) for plane in planes
        ]
        chosen = listed(plane["components"] for plane in planes)
        components = Axis("Components", ticks={n + 1: str(n + 1) for n in range(len(planes[0]["rmscv"]))})
        blocks.append(lines("DPLS: complexity", curves, components, "RMSCV", caption=f"Chosen: {chosen}."))
    if planes := methods.get("uve-dpls", {}).get("planes"):
        blocks.append(_stability(result["variables"], planes))
    if "tree" in methods.get("cart", {}):
        blocks += _tree(methods["cart"], groups)
    return Section(f"{DESIGNS[design]} split", blocks)


def _stability(variables: list[str], planes: list[Result]) -> Chart:
    ratio = np.max([np.abs(plane["stability"]) / (plane["cutoff"] or np.inf) for plane in planes], axis=0)
    top = np.argsort(-ratio)[:14]
    return bars(
        "UVE-DPLS: the steadiest coefficients",
        [variables[j] for j in top],
        ratio[top],
        "Stability ÷ the largest of 300 noise variables",
        caption=f"{(ratio > 1).sum():,} of {len(variables):,} variables pass the cutoff.",
    ).mark("cutoff", x=1)


def _tree(cart: Result, groups: list[str]) -> list[Block]:
    caption = (
        "Samples that meet a condition go left. "
        f"The balanced error of the pruning's cross-validation is {cart['cv_error']:.1%}."
    )
    root = cart["tree"][0]
    if "splits" not in root:
        return ["CART pruned away every split, as none held up in cross-validation."]
    rows = [[split["variable"], split["threshold"], f"{split['gain']:.3f}"] for split in root["splits"]]
    return [
        tree_chart("CART: the pruned tree", cart["tree"], groups, caption),
        Table(
            "CART: the first split and its competitors",
            ["Variable", "Threshold", "Gain (bits)"],
            rows,
            wide=False,
        ),
    ]
