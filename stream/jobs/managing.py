"""What the `jobs` commands do to a queue."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from ..errors import InputError
from .address import Address
from .board import Job, Status
from .queue import Queue, connect
from .supervisor import Orders, Supervisor
from .tasks import Task


def submit(address: Address, tasks: Mapping[str, Task]) -> None:
    with connect(address, create=True) as queue:
        queue.submit(tasks)
        queue.publish()


def retry(address: Address, names: Sequence[str], failed: bool) -> list[str]:
    """Queue again the jobs named, the unfinished ones of the batches named and, if `failed`, all failures."""
    if not names and not failed:
        raise InputError("name the jobs to retry, or give --failed")
    with connect(address) as queue:
        jobs = _select(queue, names, "running", "failed", "cancelled") + (
            queue.jobs("failed") if failed else []
        )
        unique = {job.id: job for job in jobs}
        for job in unique.values():
            queue.retry(job)
        queue.publish()
    return list(unique)


def cancel(address: Address, names: Sequence[str]) -> list[str]:
    with connect(address) as queue:
        jobs = _select(queue, names, "queued", "running")
        for job in jobs:
            queue.cancel(job)
        queue.publish()
    return [job.id for job in jobs]


def work(address: Address, workers: int, until_idle: bool) -> list[Job]:
    """Run workers until interrupted or, `until_idle`, out of work. Returns the jobs that failed meanwhile."""
    with connect(address, create=True) as queue, ExitStack() as stack:
        earlier = {(job.id, job.finished) for job in queue.jobs("failed")}
        supervisors = [stack.enter_context(Supervisor(Orders(address))) for _ in range(workers)]
        if until_idle:
            for supervisor in supervisors:
                supervisor.finish()
        if not all(supervisor.wait() for supervisor in supervisors):
            raise InputError(f"a worker of {address} stopped before the queue was empty; its reason is above")
        return [job for job in queue.jobs("failed") if (job.id, job.finished) not in earlier]


def _select(queue: Queue, names: Sequence[str], *statuses: Status) -> list[Job]:
    """A name is a job's id, or the part that the ids of a batch share: of a batch, those in `statuses`."""
    selected = []
    for name in names:
        batch = queue.jobs(prefix=f"{name}-")
        selected += [job for job in batch if job.status in statuses] if batch else [queue.job(name)]
    return selected
