"""Figure 1 of the biofilm paper, and Sammon's map."""

import numpy as np

from ...report.charts import Axis, Line, lines, scatter
from ...report.figure import Chart
from ...report.page import Block, Section
from ..observations import in_order
from ..outcome import Result

TITLE = "Principal components"


def sections(result: Result) -> list[Section]:
    explained, scores, rows = result["explained_variance"], result["scores"], result["rows"]
    axes = [f"PC {number + 1} ({share:.1%})" for number, share in enumerate(explained[:3])]
    planes = range(1, min(3, scores.shape[1]))
    labels, order = result["labels"], in_order(result["labels"])
    hover = np.char.add("row ", rows.astype(str))
    by_group = f"Coloured by {result['group']}." if result["group"] else ""

    shown = explained[:20]
    number = np.arange(1, len(shown) + 1)
    scree = lines(
        "Scree",
        [Line("cumulative", number, shown.cumsum()), Line("each", number, shown)],
        Axis("Component", ticks={int(n): str(n) for n in number}),
        Axis("Variance explained", percent=True, range=(0, 1.03)),
    )
    mapped = np.searchsorted(rows, result["sammon"]["rows"])
    across, up = result["sammon"]["points"].T
    nonlinear = scatter(
        f"Sammon's map (stress {result['sammon']['stress']:.3f})",
        across,
        up,
        "Dimension 1",
        "Dimension 2",
        groups=labels[mapped],
        order=order,
        labels=hover[mapped],
        equal_scales=True,
        caption=f"Distances on the map approximate those over all the variables. {by_group}",
    )
    planes_of_scores: list[Block] = [
        scatter(
            f"Scores on PC 1 and PC {k + 1}",
            scores[:, 0],
            scores[:, k],
            axes[0],
            axes[k],
            groups=labels,
            order=order,
            labels=hover,
            caption=by_group,
        )
        for k in planes
    ]
    return [
        Section("Samples", [*planes_of_scores, scree, nonlinear]),
        Section("Variables", [_loadings(result, k, axes) for k in planes]),
    ]


def _loadings(result: Result, component: int, axes: list[str]) -> Chart:
    plane, names = result["loadings"][:, [0, component]], result["variables"]
    chart = scatter(
        f"Loadings on PC 1 and PC {component + 1}",
        plane[:, 0],
        plane[:, 1],
        axes[0],
        axes[component],
        labels=names,
        show_labels=True,
    )
    return chart.mark(x=0).mark(y=0)
