"""The worker's half of forwarding: from a live store's schedule to jobs in the queue."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..store.reader import Store
from . import board
from .allowance import Allowance
from .queue import Queue
from .schedule import Due, Schedule, due
from .tasks import Analyse


class Forwarder:
    def __init__(self, queue: Queue, store: str, schedule: Schedule, allowance: Allowance) -> None:
        self._allowance = allowance
        self._queue, self._directory, self._schedule = queue, Path(store), schedule
        self._shared = queue.address.folder != self._directory
        self.prefix = f"{schedule.tag}-" if self._shared else ""
        self._sent = {job.id for job in queue.jobs(prefix=self.prefix)}
        self._not_before = 0.0

    def forward(self, ended: bool) -> None:
        if not ended and (not self._schedule.every or time.monotonic() < self._not_before):
            return
        began = time.thread_time()
        with Store(self._directory) as store:
            jobs = {self.prefix + job.name: job for job in due(self._schedule, store, ended)}
        self._not_before = time.monotonic() + 50 * (time.thread_time() - began)  # at most 2% of a core
        if tasks := {job_id: self._task(job) for job_id, job in jobs.items() if job_id not in self._sent}:
            self._queue.submit(tasks)
            self._sent.update(tasks)

    def publish(self) -> None:
        if self._shared:  # otherwise the queue's own board is the store's
            board.write_board(self._directory, self._queue.jobs(prefix=self.prefix, limit=board.LENGTH))

    def _task(self, job: Due) -> Analyse:
        portable, output = self._queue.address.portable, self._directory / "analyses" / job.name
        analyse = partial(Analyse, job.title, job.options, output=portable(output), allowance=self._allowance)
        if not self._queue.address.folder:
            from .snapshot import write_snapshot

            snapshot = output / "windows.parquet"
            with suppress(InputError):  # the job below meets the same error, and keeps it as its cause
                self._allowance.check(self._directory)
                write_snapshot(self._directory, job.options, job.until, snapshot)
                return analyse(portable(snapshot), snapshot=True)
        return analyse(portable(self._directory), until=job.until)
