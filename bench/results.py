"""The benchmark's rows as text, JSON and a report with a plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from phytostream.report.charts import Axis, intervals
from phytostream.report.page import Section, Table, write_report

from .harness import OURS, Row


def figure(row: Row, contender: str) -> str:
    """The median, with the range of the samples if they differ."""
    low, high = min(row.samples[contender]), max(row.samples[contender])
    middle, least, most = (f"{float(f'{value:.4g}'):,g}" for value in (row.median(contender), low, high))
    return f"{middle} ({least} to {most})" if low < high else middle


def _others(row: Row) -> list[str]:
    return [
        who
        for who in row.samples
        if who != OURS and OURS in row.samples and row.median(who) * row.median(OURS)
    ]


def describe(row: Row) -> str:
    lines = [f"  {row.case}, {row.unit}"]
    for who in row.samples:
        ratio = f"{row.advantage(who):.2f}×" if who in _others(row) else ""
        lines.append(f"    {who:<32}{figure(row, who):<32}{ratio}".rstrip())
    return "\n".join(lines)


def write_results(machine: Mapping[str, str], parts: Mapping[str, Sequence[Row]], folder: Path) -> None:
    sections = [Section("Machine", [Table("", ["", ""], [list(pair) for pair in machine.items()])])]
    for part, rows in parts.items():
        cells = [
            [row.case, who, figure(row, who), row.unit, row.advantage(who) if who in _others(row) else None]
            for row in rows
            for who in row.samples
        ]
        table = Table("", ["Case", "Contender", "Median (range)", "Unit", "Our advantage"], cells)
        sections.append(Section(part.capitalize(), [*_plot(rows), table]))
    write_report(folder, "Benchmark", {"machine": machine, "parts": parts}, sections)


def _plot(rows: Sequence[Row]) -> list:
    """Each case against its best peer, with the range that our own samples give."""
    points = []
    for row in rows:
        if peers := [who for who in _others(row) if who not in row.limits]:
            ratio, ours = min(map(row.advantage, peers)), row.median(OURS)
            spread = [
                ratio * (value / ours) ** (1 if row.higher_is_better else -1) for value in row.samples[OURS]
            ]
            points.append((row.case, ratio, min(spread), max(spread)))
    if not points:
        return []
    chart = intervals("Against the best peer", *zip(*points, strict=True), Axis("Times better", log=True))
    return [chart.mark("level", x=1)]
