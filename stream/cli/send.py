import sys
from pathlib import Path
from typing import Annotated

import typer

from .console import InstrumentFile, Json, fail_with, print_json, split_names
from .run import FlowRate, Source, TimeZone

app = typer.Typer()


@app.command()
def send(
    endpoint: Annotated[str, typer.Argument(metavar="ENDPOINT", help="Where `run --listen` is.")],
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...|-", help="Files, folders or standard input.")
    ],
    source: Source = None,
    channels: Annotated[
        str | None, typer.Option(metavar="A,B", help="The channels of standard input, if it has no header.")
    ] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Standard input is little-endian float32.")] = False,
    spool: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where standard input waits for the pipeline.")
    ] = None,
    keys: Annotated[
        Path | None, typer.Option(metavar="DIR", help="This client's folder from `keys`.")
    ] = None,
    time_zone: TimeZone = None,
    flow_ul_per_min: FlowRate = None,
    instrument: InstrumentFile = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="30s", help="Give up after this long without an answer.")
    ] = None,
    json: Json = False,
) -> None:
    """Send events to a run. Exits 0 once every one is acknowledged."""
    from ..formats.durations import parse_duration
    from ..ingest.finding import event_files
    from ..ingest.rules import FileRules, instrument_path
    from ..transport.sockets import full_endpoint

    endpoint = full_endpoint(endpoint)  # first, in case the files were given before it
    rules = FileRules(
        source, time_zone or "UTC", flow_ul_per_min, instrument_file=instrument_path(instrument)
    )
    patience = None if timeout is None else parse_duration(timeout, "--timeout")
    if files == [Path("-")]:
        from ..transport.stdin import send_feed

        feed = sys.stdin.buffer
        delivery = send_feed(endpoint, feed, split_names(channels), raw, rules, spool, keys, patience)  # type: ignore[arg-type]
    else:
        from ..transport.send_files import send_files

        delivery = send_files(endpoint, event_files(files), rules, keys, patience)
    if json:
        print_json(delivery)
    elif delivery.events or not delivery.failed:
        typer.echo(f"{delivery.events:,} events acknowledged")
    fail_with(delivery.failed)
