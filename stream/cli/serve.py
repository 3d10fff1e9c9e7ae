from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    store: Annotated[Path, typer.Argument(metavar="STORE", help="The folder that `run --store` writes.")],
    http: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Where to listen.  [default: 127.0.0.1:8765]")
    ] = None,
) -> None:
    """Show a store on the dashboard, during its run or after it."""
    from ..web import server

    server.serve(store, http)
