"""Simulated events, files and stores that the tests of the store and of the pipeline share."""

import shutil
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np

from phytostream import simulation
from phytostream.counting.archive import count_file
from phytostream.database.writer import Writer
from phytostream.formats.events import Acquisition, Events
from phytostream.formats.fcs.writer import write_fcs
from phytostream.store.export import long_table
from phytostream.store.reader import Store

EXAMPLE = Path(__file__).with_name("example-v1")
START = datetime(2024, 6, 21, 6, tzinfo=UTC)
T0 = int(START.timestamp())
CHANNELS = simulation.CHANNELS


@cache
def model():
    """The five-species model in the kept store, which saves training one."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
        with Store(folder) as store:
            return store.model()


def events(count, seed=0, **shares):
    return simulation.mixture(count, np.ones(5), seed=seed, **shares).values


def counts(values):
    return model().count(model().classify(values).labels).tolist()


def sample(path, values, at=0.0, seconds=60.0, volume_ml=0.3, **acquisition):
    """An FCS file of evenly spaced events, which starts `at` seconds after `START`."""
    fields = {"instrument": model().instrument, "start": START + timedelta(seconds=at), **acquisition}
    elapsed = (np.arange(len(values)) + 0.5) * seconds / max(len(values), 1)
    write_fcs(
        path, Events(values, CHANNELS, Acquisition(seconds=seconds, volume_ml=volume_ml, **fields), elapsed)
    )
    return path


def store_files(directory, paths, rules=None, window=60, using=None):
    with Writer(directory, window) as writer:
        for path in paths:
            writer.add_file(count_file(path, using or model(), window, rules), using or model())
    return windows(directory)


def windows(directory, *arguments, **options):
    with Store(directory) as store:
        return store.windows(*arguments, **options)


def totals(directory, source=None):
    """In the order of `Model.count`."""
    found = windows(directory, source)
    return [*found.counts.sum(axis=0).tolist(), int(found.invalid.sum()), int(found.unknown.sum())]


def exported(directory):
    return long_table(windows(directory)).write_csv()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result
