import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import Json, Seed, print_json, print_table

if TYPE_CHECKING:
    from ..demo import Results

app = typer.Typer()

_SHOWN = 10  # species


@app.command()
def demo(
    serve: Annotated[bool, typer.Option(help="In a terminal, stay up on the live dashboard.")] = True,
    http: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="The dashboard's address.")] = None,
    as_json: Json = False,
) -> None:
    """Simulate, train, stream a cruise and analyse it."""
    from ..demo import replay, sail

    folder = Path(tempfile.mkdtemp(prefix="phytostream-demo-"))
    results = replay(folder)
    if as_json:
        print_json(results)
    else:
        _print(results)
    if serve and not as_json and sys.stdout.isatty():
        sail(folder, http)


def _print(results: "Results") -> None:
    commonest = sorted(results.taxa.items(), key=lambda item: -item[1].true)[:_SHOWN]
    covered = sum(taxon.low <= taxon.true <= taxon.high for taxon in results.taxa.values())
    before, after = results.unknown_share
    print(
        f"\nThe model names {results.accuracy:.1%} of simulated test cells of {len(results.taxa)} species.\n"
    )
    print_table(
        ("Species", "True", "Counted", "Corrected", "95% interval"),
        (
            (name, f"{t.true:,}", f"{t.counted:,}", f"{t.estimate:,.0f}", f"{t.low:,.0f} to {t.high:,.0f}")
            for name, t in commonest
        ),
        f"The commonest species among the {results.events:,} events of a simulated cruise",
    )
    print(f"\nThe interval holds the truth for {covered} of the {len(results.taxa)} species.")
    print(
        f"{results.unknown:,} events were called unknown; {results.strangers:,} were debris or a novel taxon."
    )
    print(f"The unknown share went from {before:.0%} to {after:.0%} when the novel taxon arrived.")
    print("\nThe pipeline forwarded a principal components analysis to the job queue, and it has finished:")
    print(*(f"  {finding}" for finding in results.findings), sep="\n")
    print(f"\nReport: {results.report}\nCounts: phytostream export {results.store}\n", flush=True)


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write.")],
    species: Annotated[int, typer.Option(help="Those past the first 34 are invented relatives.")] = 34,
    events: Annotated[int, typer.Option(min=1, help="Events in each culture's file.")] = 400,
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
