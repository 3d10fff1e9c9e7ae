import logging
import signal
from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..analysis.options import Analysis
from ..errors import InputError
from ..jobs.address import VARIABLE, Address, locate
from .analyze import add_analyses
from .console import InstrumentFile, Json, ModelFile, print_json
from .run import Fixed

if TYPE_CHECKING:
    from ..jobs.tasks import Task

log = logging.getLogger(__name__)

app, jobs, submit = typer.Typer(), typer.Typer(no_args_is_help=True), typer.Typer(no_args_is_help=True)
app.add_typer(jobs, name="jobs", help="Queue analyses and reclassifications, and run them on any machine.")
jobs.add_typer(submit, name="submit", help="Queue an analysis, or the reclassification of an archive.")

QueueName = Annotated[
    str,
    typer.Option(
        "--queue",
        metavar="DIR|URL",
        envvar=VARIABLE,
        help="A folder, such as a run's store, or a postgresql:// URL. Keep a password in the variable.",
    ),
]
IDS = typer.Argument(metavar="ID...", help="Jobs, or batches such as reclassify-1a2b3c.")
State = StrEnum("State", "queued running done failed cancelled")


def submit_analysis(
    options: Analysis,
    source: Path | None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help="The results' folder. Default: named for the job."
        ),
    ] = None,
    queue: QueueName = ".",
    as_json: Json = False,
) -> None:
    from ..jobs.submitting import analysis

    address = locate(queue)
    _submit(address, analysis(address, options, source, output), as_json)


add_analyses(submit, submit_analysis)


@submit.command()
def reclassify(
    model: ModelFile,
    archive: Annotated[list[Path], typer.Argument(metavar="FILE|DIR...", help="Event files, or folders.")],
    store: Annotated[Path, typer.Option(metavar="DIR", help="The store that gathers the counts.")],
    window: Annotated[str | None, typer.Option(help="The length of a window. Default: 60s.")] = None,
    source: Annotated[str | None, typer.Option(help="Default: the instrument that each file names.")] = None,
    time_zone: Annotated[str, typer.Option(help="Of the clocks in files that name none.")] = "UTC",
    flow_ul_per_min: Annotated[
        float | None, typer.Option(min=1e-6, max=1e6, help="For files with no volume.")
    ] = None,
    instrument: InstrumentFile = None,
    fixed: Fixed = None,
    allow_other_instrument: Annotated[bool, typer.Option("--allow-other-instrument")] = False,
    queue: QueueName = ".",
    as_json: Json = False,
) -> None:
    """Count an archive into one store, with one job for each file."""
    from ..ingest.rules import FileRules, instrument_path
    from ..jobs.submitting import reclassification

    address = locate(queue)
    rules = FileRules(
        source, time_zone, flow_ul_per_min, allow_other_instrument, instrument_path(instrument), bool(fixed)
    )
    _submit(address, reclassification(address, model, archive, store, window, rules), as_json)


def _submit(address: Address, tasks: Mapping[str, "Task"], as_json: bool) -> None:
    from ..jobs import managing

    managing.submit(address, tasks)
    _report("Queued", list(tasks), as_json)
    log.info("`phytostream jobs work` runs the queue at %s", address)


@jobs.command("list")
def list_jobs(
    status: Annotated[list[State] | None, typer.Option(help="Only jobs in this state; repeatable.")] = None,
    queue: QueueName = ".",
    as_json: Json = False,
) -> None:
    """List the jobs, oldest first."""
    from ..jobs.queue import connect

    with connect(locate(queue)) as opened:
        found = opened.jobs(*(status or ()))[::-1]
    if as_json:
        return print_json(found)
    width = max((len(job.id) for job in found), default=0)
    for job in found:
        cause = f": {job.cause}" if job.cause else ""
        print(f"{job.id:{width}}  {job.status:9}  {job.submitted:%Y-%m-%d %H:%M}Z  {job.title}{cause}")
    return print(
        ", ".join(f"{n} {state}" for state, n in Counter(job.status for job in found).items()) or "No jobs"
    )


@jobs.command()
def show(
    job_id: Annotated[str, typer.Argument(metavar="ID")], queue: QueueName = ".", as_json: Json = False
) -> None:
    """Show a job's state, its findings and its report, or why it failed."""
    from ..jobs.queue import connect

    with connect(locate(queue)) as opened:
        job = opened.job(job_id)
    if as_json:
        return print_json(job)
    for name in ("id", "title", "status", "submitted", "finished", "worker", "cause", "report"):
        if value := getattr(job, name):
            print(f"{name:10} {value}")
    return print(*job.findings, sep="\n")


@jobs.command()
def retry(
    ids: Annotated[list[str] | None, IDS] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Retry every job that failed.")] = False,
    queue: QueueName = ".",
    as_json: Json = False,
) -> None:
    """Queue jobs again: failed, cancelled, or running on a machine that is gone."""
    from ..jobs import managing

    _report("Queued", managing.retry(locate(queue), ids or [], failed), as_json)


@jobs.command()
def cancel(ids: Annotated[list[str], IDS], queue: QueueName = ".", as_json: Json = False) -> None:
    """Cancel jobs, and stop those that are running."""
    from ..jobs import managing

    _report("Cancelled", managing.cancel(locate(queue), ids), as_json)


@jobs.command()
def work(
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes, each with one job at a time.")] = 1,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Exit once nothing is left to do.")
    ] = False,
    queue: QueueName = ".",
) -> None:
    """Run jobs at low priority, until Ctrl-C or SIGTERM, which put the jobs in hand back."""
    from ..jobs import managing

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    address = locate(queue)
    log.info("Working on the queue at %s", address)
    try:
        failed = managing.work(address, workers, until_idle)
    except KeyboardInterrupt:
        return
    if failed:
        raise InputError(f"{len(failed)} of the jobs failed: `jobs list --status failed` gives the causes")


def _report(verb: str, ids: list[str], as_json: bool) -> None:
    if as_json:
        print_json({"jobs": ids})
    else:
        print(
            verb, ids[0] if len(ids) == 1 else f"{len(ids)} jobs" + (f": {ids[0]} … {ids[-1]}" if ids else "")
        )
