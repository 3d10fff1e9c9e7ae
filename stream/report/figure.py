"""A chart as a plain plotly figure, and its axes. Its strings are plain text: `draw.js` escapes every one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .look import GREY

Spec = dict[str, Any]
Names = Sequence[Any] | np.ndarray

MAX_LABEL = 40  # characters on an axis or in a legend; hovering shows the whole name
ROW_PIXELS = 19


@dataclass(frozen=True)
class Axis:
    title: str = ""
    log: bool = False
    percent: bool = False  # the values are fractions
    range: tuple[float, float] | None = None
    ticks: Mapping[float, str] | None = None

    def spec(self) -> Spec:
        spec: Spec = {"title": {"text": self.title}, "hoverformat": ".1%" if self.percent else ".4~g"}
        if self.log:
            spec |= {"type": "log", "minorloglabels": "complete"}
        if self.percent:
            spec["tickformat"] = "~%"
        if self.range:
            spec["range"] = np.log10(self.range) if self.log else self.range
        if self.ticks:
            spec |= {"tickvals": list(self.ticks), "ticktext": list(self.ticks.values())}
        return spec


@dataclass(frozen=True)
class Chart:
    title: str
    data: list[Spec]
    layout: Spec
    caption: str = ""
    height: int = 380
    wide: bool = False  # takes a whole row of the page, where others share it in pairs

    def mark(self, label: str = "", *, x: float | None = None, y: float | None = None) -> "Chart":
        """Add a dashed reference line at a value of one axis."""
        at, across, value = ("x", "y", x) if y is None else ("y", "x", y)
        line = {f"{at}ref": at, f"{at}0": value, f"{at}1": value}
        line |= {f"{across}ref": "paper", f"{across}0": 0, f"{across}1": 1}
        place = {"textposition": "end", "textangle": 0, "yanchor": "bottom"}
        place["xanchor"] = "center" if y is None else "right"
        return self._with_shape(line, {"text": label, "font": {"size": 11}, **place})

    def diagonal(self) -> "Chart":
        """Add the line y = x."""
        values = np.concatenate([np.asarray(trace[axis], float) for trace in self.data for axis in "xy"])
        low, high = np.nanmin(values), np.nanmax(values)
        return self._with_shape({"x0": low, "y0": low, "x1": high, "y1": high}, {})

    def _with_shape(self, place: Spec, label: Spec) -> "Chart":
        shape = {
            "type": "line",
            "line": {"color": GREY, "width": 1.5, "dash": "dash"},
            "label": label,
            **place,
        }
        return replace(self, layout=self.layout | {"shapes": [*self.layout.get("shapes", []), shape]})


def as_axis(axis: Axis | str) -> Axis:
    return Axis(axis) if isinstance(axis, str) else axis


def plain_layout(x_axis: Axis | str, y_axis: Axis | str, series: int) -> Spec:
    above = {"orientation": "h", "x": 0, "y": 1.07, "yanchor": "bottom"}  # clear of a mark's label
    legend = above if series <= 12 else {"font": {"size": 11}}
    return {
        "xaxis": as_axis(x_axis).spec(),
        "yaxis": as_axis(y_axis).spec(),
        "showlegend": series > 1,
        "legend": legend,
    }


def categories(names: Names, most: int = 80) -> Spec:
    """Names at the positions 0, 1, ..., so that plotly neither merges them nor takes them for dates."""
    step = max(1, -(-len(names) // most))
    ticks = {
        "tickvals": list(range(0, len(names), step)),
        "ticktext": [shorten(n) for n in as_texts(names)[::step]],
    }
    return {"showgrid": False, **ticks}


def named_rows(names: Names) -> Spec:
    return categories(names) | {"range": [len(names) - 0.5, -0.5], "ticks": "", "ticklabelstandoff": 6}


def rows_height(rows: int, per_row: int) -> int:
    return int(np.clip(110 + rows * max(ROW_PIXELS, 9 * per_row + 6), 220, 1700))


def as_texts(names: Names) -> list[str]:
    return [str(name) for name in names]


def shorten(name: str) -> str:
    """Cut in the middle, as long names tend to differ at their ends."""
    half = MAX_LABEL // 2
    return name if len(name) <= MAX_LABEL else f"{name[: half - 1]}…{name[-half:]}"
