"""Keeps a worker process alive, so that a job that exhausts memory or is cancelled harms nothing else.

The worker's standard input is its lifeline. The first line holds its orders, which keeps passwords out of
its arguments. A second line asks it to finish the queue and exit. The pipe's end, which also comes when
this process is killed, makes it put its job back and exit at once.
"""

import contextlib
import logging
import os
import subprocess
import sys
import threading
from types import TracebackType
from typing import Self

import msgspec

from .address import Address
from .allowance import Allowance
from .schedule import Schedule

log = logging.getLogger(__name__)

REPLACE_ME = 75  # a worker's exit status when it wants a fresh process
_GRACE = 10.0  # seconds for a worker to put its job back
_AFTER_ERROR = 30.0  # seconds before trying a queue that was out of reach again


class Orders(msgspec.Struct, frozen=True):
    queue: Address
    store: str | None = None  # a live store, whose `schedule` this worker also forwards
    schedule: Schedule | None = None
    allowance: Allowance = Allowance()


class Supervisor:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._lock = threading.Lock()  # over the process and the two flags
        self._finishing = self._stopping = False
        self._changed, self._ended = threading.Event(), threading.Event()
        self._process = self._start()
        threading.Thread(target=self._supervise, name="job supervisor", daemon=True).start()

    def finish(self) -> None:
        """Ask the worker to exit once this machine has nothing left to do."""
        with self._lock:
            self._finishing = True
            _tell(self._process, b"finish")
        self._changed.set()

    def wait(self) -> bool:
        """Block until the worker has finished, and say whether it could."""
        self._ended.wait()
        return self._process.returncode == 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._lock:
            self._stopping = True
            _hang_up(self._process)
        self._changed.set()
        if not self._ended.wait(_GRACE):
            self._process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            # These would override its settings, and could point it at DBOS's cloud service.
            env={name: value for name, value in os.environ.items() if not name.startswith("DBOS_")},
            process_group=None if sys.platform == "win32" else 0,  # Ctrl-C is for us to handle
        )
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, process.pid, min(os.nice(0) + 10, 19))
        _tell(process, msgspec.json.encode(self._orders))
        if self._finishing:
            _tell(process, b"finish")
        return process

    def _supervise(self) -> None:
        try:
            while (status := self._process.wait()) and not self._stopping:
                if status < 0:
                    log.warning("The job worker was killed by signal %d; starting another", -status)
                elif status != REPLACE_ME:
                    if self._finishing:
                        return
                    self._changed.wait(_AFTER_ERROR)
                with self._lock:
                    if self._stopping:
                        return
                    _hang_up(self._process)
                    self._process = self._start()
        finally:
            self._ended.set()


def _tell(process: subprocess.Popen[bytes], line: bytes) -> None:
    assert process.stdin
    # It has died, and its successor will be told. That is EPIPE on Unix and EINVAL on Windows.
    with contextlib.suppress(OSError):
        process.stdin.write(line + b"\n")


def _hang_up(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    process.stdin.close()
