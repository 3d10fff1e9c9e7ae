from pathlib import Path
from typing import Annotated

import typer

from .console import Json, Seed, print_json

app = typer.Typer()


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write.")],
    species: Annotated[int, typer.Option(help="Those past the first 34 are invented relatives.")] = 34,
    events: Annotated[int, typer.Option(min=1, max=100_000, help="Events in each culture's file.")] = 400,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Write simulated cultures to train and test on, and a simulated cruise."""
    from ..simulation import files

    written = files.simulate(folder, species, events, seed)
    if as_json:
        print_json({"simulated": True, "species": species, "events": events, "written": written})
    else:
        print(f"Simulated {species} species and a cruise:", *written, sep="\n  ")
