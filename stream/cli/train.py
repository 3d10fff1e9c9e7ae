"""`train`, and the commands that derive one model from another."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..model.recipe import Centres, Criterion, Descent, Shape, make_recipe
from ..model.roles import parse_roles
from .console import (
    Channels,
    Inputs,
    InstrumentFile,
    Json,
    LabelColumn,
    Mixed,
    ModelFile,
    Seed,
    print_json,
    print_table,
    progress_bar,
    split_names,
)

if TYPE_CHECKING:
    from ..model.model import Model

app = typer.Typer()


def _replaceable(path: Path) -> Path:
    from ..model.file import check_replaceable

    check_replaceable(path)
    return path


Output = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="MODEL", callback=_replaceable, help="The model file to write."),
]
Roles = Annotated[
    list[str] | None,
    typer.Option(
        "--role",
        metavar="NAME=ROLE",
        help="Make a class a taxon, bead or debris, where its name does not say so. May be repeated.",
    ),
]


@app.command()
def train(
    inputs: Inputs,
    output: Output,
    label_column: LabelColumn = None,
    channels: Channels = None,
    preset: Annotated[
        str, typer.Option(metavar="default|paper", help="Where the other choices start.")
    ] = "default",
    false_reject: Annotated[
        float | None,
        typer.Option(help="The share of known cells that may be called unknown.  [default: 0.05]"),
    ] = None,
    theta: Annotated[float | None, typer.Option(help="A fixed θ, in place of --false-reject.")] = None,
    criterion: Annotated[
        Criterion | None, typer.Option(help="Compare θ with the largest node or the sum.")
    ] = None,
    nodes: Annotated[int | None, typer.Option(help="Nodes for each class.")] = None,
    shape: Annotated[Shape | None, typer.Option(help="The nodes' distance.")] = None,
    centres: Annotated[Centres | None, typer.Option(help="How the nodes are placed.")] = None,
    width: Annotated[float | None, typer.Option(help="The nodes' width λ.")] = None,
    descent: Annotated[Descent | None, typer.Option(help="The loss of the gradient descent.")] = None,
    role: Roles = None,
    instrument: InstrumentFile = None,
    mixed: Mixed = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a model on events of known taxa."""
    from ..labelling.reading import read_labelled
    from ..model import training

    recipe = make_recipe(
        preset,
        false_reject=false_reject,
        theta=theta,
        criterion=criterion,
        nodes=nodes,
        shape=shape,
        centres=centres,
        width=width,
        descent=descent,
    )
    roles = parse_roles(role or [])
    labelled = read_labelled(
        inputs, label_column, split_names(channels), mixed=mixed, instrument_file=instrument
    )
    _make(
        lambda progress: training.train(labelled, recipe, roles=roles, seed=seed, progress=progress),
        output,
        as_json,
    )


@app.command()
def drop_channels(
    model: ModelFile,
    channels: Annotated[list[str], typer.Argument(metavar="CHANNEL...", help="The channels to do without.")],
    output: Output,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Derive a model that does without some channels, as after a laser fails."""
    from ..model.derive import without_channels
    from ..model.model import Model

    old, failed = Model.load(model), split_names(",".join(channels)) or []
    _make(lambda progress: without_channels(old, failed, seed, progress), output, as_json, old)


@app.command()
def add_class(
    model: ModelFile,
    inputs: Inputs,
    output: Output,
    label_column: LabelColumn = None,
    role: Roles = None,
    instrument: InstrumentFile = None,
    mixed: Mixed = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Add new taxa, or more events of known ones, to a model."""
    from ..labelling.reading import read_labelled
    from ..model.derive import with_events
    from ..model.model import Model

    roles = parse_roles(role or [])
    old = Model.load(model)
    new = read_labelled(inputs, label_column, old.channels, mixed=mixed, instrument_file=instrument)
    if not mixed:
        old.check_instrument(new.instrument, new.file_names[0], "--allow-mixed")
    _make(lambda progress: with_events(old, new, seed, progress, roles), output, as_json, old)


@app.command()
def adapt(
    model: ModelFile,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Unlabelled event files, or folders of them.")
    ],
    output: Output,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Write report.html and result.json here.  [default: beside the new model]"
        ),
    ] = None,
    instrument: InstrumentFile = None,
    mixed: Mixed = False,
    as_json: Json = False,
) -> None:
    """Refit a model to another cruise, instrument or set of gains, with no labels."""
    from ..formats.atomic import check_folder
    from ..model.model import Model
    from ..report.page import write_report
    from ..studies import refit_report, refitting

    folder = report or output.with_name(f"{output.stem}-report")
    check_folder(folder)
    old = Model.load(model)
    unlabelled = refitting.read_unlabelled(old, files, instrument, mixed)
    new, result = refitting.refit(old, unlabelled, files[0])
    sections = refit_report.sections(result, old, new, unlabelled.values)
    page = write_report(folder, "Adaptation report", result, sections, f"From {model.name} to {output.name}")
    new.save(output)
    if as_json:
        print_json({"model": output, "report": page, **vars(result)})
        return
    for table in (refit_report.gains_table(result), refit_report.classes_table(result)):
        print_table(table.header, table.rows)
    for warning in refit_report.warnings(result):
        print(warning)
    print(f"Unknown events: {result.unknown_after:.1%} (before: {result.unknown_before:.1%}).")
    print(f"Wrote {output}. Check the cytograms in {page}")


def _make(
    build: Callable[[Callable[[float], None]], "Model"],
    output: Path,
    as_json: bool,
    old: "Model | None" = None,
) -> None:
    from ..model.summary import summarise

    with progress_bar() as progress:
        model = build(progress)
    model.save(output)
    summary, before = summarise(model), summarise(old) if old else None
    if as_json:
        print_json({"model": output, **vars(summary), "before": before})
        return
    was = {name: f"{species.success:.1%}" for name, species in before.species.items()} if before else {}
    print_table(
        ["Class", "Role", "Nodes", "Held out", "Rejected", "Success", *(["Before"] if before else [])],
        (
            [name, one.role, one.nodes, one.held_out, f"{one.rejected:.1%}", f"{one.success:.1%}"]
            + ([was.get(name, "new")] if before else [])
            for name, one in summary.species.items()
        ),
    )
    change = f" (before: {before.balanced_accuracy:.1%})" if before else ""
    print(f"Balanced accuracy on held-out events: {summary.balanced_accuracy:.1%}{change}")
    print(f"θ = {summary.theta:.3g} calls {summary.rejected:.1%} of them unknown. Wrote {output}")
