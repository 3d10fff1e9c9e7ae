"""The routes. All are read-only, and no part of a URL ever becomes part of a path."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from ..errors import InputError
from ..formats.json_text import to_json
from ..jobs.board import Job, read_board
from ..report.look import ASSETS, COLOURS
from ..store.reader import Store
from . import views
from .guard import Guard

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

Query = TypeVar("Query")

HERE = Path(__file__).parent
PALETTE = f":root {{ --taxa: {' '.join(COLOURS)}; }}".encode()
STYLE = PALETTE + (ASSETS / "look.css").read_bytes() + (HERE / "dashboard.css").read_bytes()
PAGES = {
    "/": ((HERE / "index.html").read_bytes(), "text/html"),
    "/icon.svg": ((HERE / "icon.svg").read_bytes(), "image/svg+xml"),
    "/dashboard.css": (STYLE, "text/css"),
    **{f"/{script.name}": (script.read_bytes(), "text/javascript") for script in HERE.glob("*.js")},
}
REPORT_FILES = ("report.html", "result.json")
# A report sets its own policy. The sandbox also takes it out of the dashboard's origin.
REPORT_HEADERS = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads; frame-ancestors 'none'"}


def create_app(directory: Path, host: str, registry: "CollectorRegistry | None" = None) -> ASGIApp:
    def api(view: Callable[[Store, Request], Any]) -> Callable[[Request], Response]:
        def answer(request: Request) -> Response:
            with Store(directory) as store:
                return _json(view(store, request))

        return answer

    def jobs(request: Request) -> Response:
        return _json([_shown(job) for job in read_board(directory)])

    def report(request: Request) -> Response:
        wanted, name = request.path_params["job"], request.path_params["name"]
        job = next((job for job in read_board(directory) if job.id == wanted), None)
        path = _report_file(directory, job, name) if job and name in REPORT_FILES else None
        if path is None:
            raise HTTPException(404, "no such report in this store")
        return FileResponse(path, headers=REPORT_HEADERS)

    def export(request: Request) -> Response:
        with Store(directory) as store:
            chosen = _query(request, views.Selection).resolve(store)
        headers = {"Content-Disposition": 'attachment; filename="phytostream.csv"'}
        return StreamingResponse(views.export(directory, *chosen), media_type="text/csv", headers=headers)

    def metrics(request: Request) -> Response:
        from prometheus_client.exposition import choose_encoder

        if registry is None:
            raise HTTPException(404, "only `run` has metrics")
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), headers={"Content-Type": media_type})

    routes = [
        *(Route(url, _page) for url in PAGES),
        Route("/api/status", api(lambda store, _: views.status(store))),
        Route("/api/sources", api(lambda store, _: [source._asdict() for source in views.sources(store)])),
        Route("/api/series", api(lambda store, asked: views.series(store, _query(asked, views.SeriesQuery)))),
        Route("/api/events", api(lambda store, asked: views.events(store, _query(asked, views.EventsQuery)))),
        Route("/api/jobs", jobs),
        Route("/api/export.csv", export),
        Route("/reports/{job:path}/{name}", report),
        Route("/metrics", metrics),
    ]
    return Guard(
        Starlette(routes=routes, exception_handlers={InputError: _error, HTTPException: _error}), host
    )


async def _page(request: Request) -> Response:
    content, media_type = PAGES[request.scope["path"]]
    return Response(content, media_type=media_type)


def _query(request: Request, kind: type[Query]) -> Query:
    try:
        return msgspec.convert(dict(request.query_params), kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None


def _report_file(directory: Path, job: Job, name: str) -> Path | None:
    """A job's file, unless it is outside the store, by its own path or through a link."""
    if job.report is None:
        return None
    path = (directory / job.report).with_name(name).resolve()
    return path if path.is_relative_to(directory.resolve()) and path.name == name and path.is_file() else None


def _shown(job: Job) -> dict[str, Any]:
    inside = job.report is not None and not Path(job.report).is_absolute()
    url = f"reports/{quote(job.id, safe='')}/report.html" if inside else None
    return msgspec.structs.asdict(job) | {"url": url}


def _json(answer: Any, status: int = 200) -> Response:
    return Response(to_json(answer), status, media_type="application/json")


def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    return _json({"error": str(error)}, 400)
