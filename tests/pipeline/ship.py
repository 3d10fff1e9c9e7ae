"""A model, a store and a loopback port, and ways to run the pipeline on them."""

import json
import random
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress

import zmq

from phytostream.errors import InputError
from phytostream.pipeline.config import load_config
from phytostream.pipeline.run import run
from phytostream.store.reader import Store
from tests.store.water import CHANNELS, T0, model, until


def free_endpoint():
    """Below the ports that the system hands out, so that none is taken while a run restarts."""
    while True:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port := random.SystemRandom().randrange(15_000, 32_000)))
            return f"tcp://127.0.0.1:{port}"


class Ship:
    """Its model is `fixed` unless told otherwise, so that the counts are those of `Model.classify`."""

    def __init__(self, folder, fixed=True):
        self.fixed = fixed
        folder.mkdir(exist_ok=True)
        self.folder, self.store, self.model = folder, folder / "store", folder / "ship.model"
        self.endpoint = free_endpoint()
        self.registry = None
        self._processes = []
        model().save(self.model)

    def sister(self, name):
        """Another ship with the same settings."""
        return Ship(self.folder / name, self.fixed)

    def config(self, **settings):
        return load_config(
            None,
            {"model": self.model, "store": self.store, "min_free_gb": 0, "fixed": self.fixed, **settings},
        )

    def replay(self, *paths, **settings):
        return run(self.config(replay=list(paths), **settings))

    @contextmanager
    def running(self, **settings):
        """A listening run in a thread. It yields a future of the summary."""
        stop, before = threading.Event(), self.status()

        def serve(registry):
            self.registry = registry
            return nullcontext()

        with ThreadPoolExecutor(1) as pool:
            summary = pool.submit(run, self.config(listen=self.endpoint, **settings), stop, serve)
            try:
                until(lambda: summary.done() or self._beats_after(before))
                yield summary
            finally:
                stop.set()
            summary.result()

    def spawn(self, *arguments, **options):
        command = [sys.executable, "-m", "phytostream", *map(str, arguments)]
        with (self.folder / "log").open("a") as log:
            self._processes.append(subprocess.Popen(command, **{"stdout": log, "stderr": log, **options}))
        return self._processes[-1]

    def start(self, *arguments, **options):
        """A run in a process of its own, once it is counting."""
        before = self.status()
        process = self.spawn(
            "run",
            "--model",
            self.model,
            "--store",
            self.store,
            "--http",
            "off",
            "--fixed" if self.fixed else "--adapt",
            *arguments,
            **options,
        )
        until(lambda: process.poll() is not None or self._beats_after(before))
        return process

    def kill_all(self):
        for process in self._processes:
            process.kill()
            process.wait()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def status(self):
        with suppress(InputError), Store(self.store) as store:
            return store.status()
        return None

    def alarms(self):
        return " ".join(alarm.message for alarm in self.status().alarms)

    def stored(self):
        with Store(self.store) as store:
            return sum(source.events for source in store.sources())

    def metric(self, name, **labels):
        return self.registry.get_sample_value(f"phytostream_{name}", labels)

    @contextmanager
    def dealer(self):
        with zmq.Context.instance().socket(zmq.DEALER) as dealer:
            dealer.linger, dealer.rcvtimeo = 0, 60_000
            dealer.connect(self.endpoint)
            yield dealer

    def _beats_after(self, before):
        now = self.status()
        return now and now.running and now.heartbeat != (before and before.heartbeat)


def message(values, seq=0, **header):
    fields = {"version": 1, "stream": "s", "seq": seq, "time": T0 + seq, "seconds": 1, "channels": CHANNELS}
    return [json.dumps(fields | header).encode(), values.tobytes()]


def ask(dealer, frames):
    dealer.send_multipart(frames)
    return dealer.recv_json()
