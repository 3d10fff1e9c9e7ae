"""A report: one HTML file that needs no network, with the same results as JSON beside it."""

import math
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import numpy as np

from ..formats.atomic import atomic
from ..formats.json_text import to_json
from .figure import Chart
from .look import ASSETS, plotly_script

DRAW_ALL = """
const figures = JSON.parse(document.getElementById("figures").textContent);
document.querySelectorAll(".chart").forEach((chart, i) => draw(chart, figures[i].data, figures[i].layout));
"""
FORMATTED_NUMBER = re.compile(r"[-−+<>≤≥±×%–()\[\]\d.,e/ ]*|–")


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    wide: bool = True

    def numeric_columns(self) -> list[bool]:
        return [
            all(FORMATTED_NUMBER.fullmatch(cell(row[column])) for row in self.rows)
            for column in range(len(self.header))
        ]


@dataclass(frozen=True)
class Facts:
    """A few headline figures, shown large."""

    values: Mapping[str, object]


@dataclass(frozen=True)
class Note:
    text: str
    warning: bool = False


Block = Chart | Table | Facts | Note | str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def cell(value: object) -> str:
    """A value as a table shows it: four significant digits, and a dash for what is missing."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}" if abs(int(value)) >= 10_000 else str(value)
    if isinstance(value, Real):
        number = float(value)
        if math.isnan(number):
            return "–"
        return f"{number:,.0f}" if 1000 <= abs(number) < 1e12 else f"{number:.4g}"
    return "–" if value is None else str(value)


def _templates() -> jinja2.Environment:
    """Templates that escape every value which they are given."""
    loader = jinja2.FileSystemLoader(ASSETS)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_function"] = lambda value, **_: to_json(value).decode()
    environment.filters["cell"] = cell
    environment.tests["a"] = lambda block, kind: type(block).__name__ == kind
    return environment


def render(title: str, sections: Sequence[Section], subtitle: str = "") -> str:
    charts = [block for section in sections for block in section.blocks if isinstance(block, Chart)]
    scripts = [plotly_script(), ASSETS / "draw.js"] if charts else []
    script = "\n".join([*(path.read_text("utf-8") for path in scripts), DRAW_ALL])
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'"
    )
    figures = [{"data": chart.data, "layout": chart.layout} for chart in charts]
    page = _templates().get_template("report.html")
    return page.render(
        title=title, subtitle=subtitle, sections=sections, figures=figures, script=script, policy=policy
    )


def write_report(
    folder: Path, title: str, result: Any, sections: Sequence[Section], subtitle: str = ""
) -> Path:
    """Write `result.json` and `report.html`, each whole or not at all, and return the page's path."""
    contents = {
        "result.json": msgspec.json.format(to_json(result)) + b"\n",
        "report.html": render(title, sections, subtitle).encode(),
    }
    for name, content in contents.items():
        with atomic(folder / name) as temporary:
            temporary.write_bytes(content)
    return folder / "report.html"
