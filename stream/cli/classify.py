"""`classify`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from .console import Json, ModelFile, Theta, print_json, print_table

app = typer.Typer()


@app.command()
def classify(
    model_file: ModelFile,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Event files, or folders of them.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write each event's label: .parquet, .csv or .fcs.")
    ] = None,
    theta: Theta = None,
    threads: Annotated[int, typer.Option(min=1, max=256, show_default="all cores")] = os.cpu_count() or 1,
    allow_other_instrument: Annotated[
        bool,
        typer.Option("--allow-other-instrument", help="Accept other instruments or gains than in training."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Name the events of files, and count each species."""
    import numpy as np

    from ..counting.classifying import counting, file_reports, label_chunks, open_sources
    from ..counting.label_files import write_labels
    from ..model.model import Model

    model = Model.load(model_file) if theta is None else Model.load(model_file).with_theta(theta)
    sources = open_sources(model, files, allow_other_instrument)
    counts = np.zeros((len(sources), len(model.classes) + 2), np.int64)
    chunks = counting(model, label_chunks(model, sources, threads), counts)
    if output:
        write_labels(model, sources, chunks, output)
    for _ in chunks:
        pass
    reports = file_reports(model, sources, counts)
    if as_json:
        print_json(reports)
    else:
        for report in reports:
            _print(report)


def _print(report: dict[str, Any]) -> None:
    rows: list[list[object]] = [
        [
            name,
            report["counts"][name],
            f"{share['estimate']:.2%}",
            f"{share['low']:.2%} to {share['high']:.2%}",
        ]
        for name, share in report["proportions"].items()
        if report["counts"][name]
    ]
    rows += [[outcome, report[outcome], None, None] for outcome in ("unknown", "invalid")]
    title = f"{report['file']}: {report['events']} events"
    print_table(["Taxon", "Count", "Share of known", "95% interval"], rows, title)
