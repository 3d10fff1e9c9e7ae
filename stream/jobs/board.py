"""A job as people see it, and a store's list of them, which the dashboard reads without the queue."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from ..formats.atomic import atomic
from .address import shorten

Status = Literal["queued", "running", "done", "failed", "cancelled"]
LENGTH = 200


class Job(msgspec.Struct, frozen=True):
    id: str
    title: str
    status: Status
    submitted: datetime
    finished: datetime | None = None
    cause: str | None = None  # of failure
    findings: list[str] = []
    report: str | None = None  # on a board, relative to the store if it is inside it
    worker: str | None = None


class _Board(msgspec.Struct):
    format: Literal[1]
    jobs: list[Job]


def read_board(store: Path) -> list[Job]:
    """The store's latest jobs, newest first."""
    try:
        return msgspec.json.decode(_path(store).read_bytes(), type=_Board).jobs
    except (FileNotFoundError, msgspec.DecodeError):  # only a copy: the next worker writes it afresh
        return []


def write_board(store: Path, jobs: Sequence[Job]) -> None:
    shown = [
        msgspec.structs.replace(job, report=job.report and shorten(Path(job.report), store)) for job in jobs
    ]
    if shown != read_board(store):
        with atomic(_path(store)) as temporary:
            temporary.write_bytes(msgspec.json.encode(_Board(1, shown)))


def _path(store: Path) -> Path:
    return store / "jobs" / "board.json"
