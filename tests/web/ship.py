"""A small simulated ship: a model with a hostile taxon, its cruise, and a real `run` to look at."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from phytostream.formats.fcs.writer import write_fcs
from phytostream.model.recipe import Recipe
from phytostream.model.training import train
from phytostream.simulation import cultures
from phytostream.simulation.cruise import Cruise
from tests.report.browser import HOSTILE

CRUISE = Cruise(samples=12, rate=20.0, species=6)
START = int(CRUISE.start.timestamp())


@cache
def model():
    labelled = cultures(CRUISE.species, 150)
    return train(replace(labelled, classes=(HOSTILE, *labelled.classes[1:])), Recipe(nodes=1, descent="none"))


def write_samples(folder, indices, cruise=CRUISE):
    paths = [folder / f"{index:03}.fcs" for index in indices]
    for index, path in zip(indices, paths, strict=True):
        write_fcs(path, cruise.sample(index).events)
    return paths


def fetch(url, method="GET", **headers):
    """The response, whatever its status, and never through a proxy."""
    try:
        return build_opener(ProxyHandler({})).open(Request(url, headers=headers, method=method), timeout=90)
    except HTTPError as response:
        return response


def get_json(url):
    with fetch(url) as response:
        return json.load(response)


def wait_for(condition, seconds=150):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return found


@contextmanager
def started(folder, *arguments):
    """Run a command that serves the dashboard on a free port. Yields its process and its URL."""
    log = folder / "log.txt"
    command = [sys.executable, "-m", "phytostream", *map(str, arguments), "--http", "127.0.0.1:0"]
    with log.open("w") as stderr, subprocess.Popen(command, stderr=stderr) as process:

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"dashboard at (\S+)\n", log.read_text())

        try:
            yield process, wait_for(address)[1]
        finally:
            process.kill()
