"""Figure 2 of the biofilm paper: a classification tree."""

from ...report.figure import Chart, shorten
from ...report.look import GREY, colour
from ..outcome import Result

DRAWN_DEPTH = 3  # more than eight leaves do not fit across a page


def tree_chart(title: str, nodes: list[Result], groups: list[str], caption: str) -> Chart:
    boxes: list[Result] = []
    across: list[float | None] = []
    down: list[float | None] = []
    leaves: list[int] = []

    def place(number: int, depth: int) -> float:
        node = nodes[number]
        total = sum(node["counts"].values())
        if "children" in node and depth < DRAWN_DEPTH:
            left, right = (place(child, depth + 1) for child in node["children"])
            x, split, hue = (left + right) / 2, node["splits"][0], GREY
            text = f"{shorten(split['variable'])} ≤ {split['threshold']:.4g}\n{total} samples"
            across.extend([left, left, right, right, None])
            down.extend([-depth - 1, -depth, -depth, -depth - 1, None])
        else:
            x, hue = len(leaves), colour(groups.index(node["class"]))
            leaves.append(depth)
            text = f"{shorten(node['class'])}\n{node['counts'][node['class']]} of {total}"
            text += "\nsplit further" * ("children" in node)
        frame = {"bgcolor": "white", "bordercolor": hue, "borderwidth": 2, "borderpad": 5}
        boxes.append({"x": x, "y": -depth, "text": text, "showarrow": False, **frame})
        return x

    place(0, 0)
    branches = {"x": across, "y": down, "mode": "lines", "line": {"color": GREY}, "hoverinfo": "skip"}
    layout = {
        "xaxis": {"visible": False, "range": [-0.6, len(leaves) - 0.4]},
        "yaxis": {"visible": False, "range": [-max(leaves) - 0.4, 0.4]},
        "annotations": boxes,
        "showlegend": False,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
    }
    return Chart(title, [branches], layout, caption, max(260, 110 + 90 * max(leaves)), wide=len(leaves) > 3)
