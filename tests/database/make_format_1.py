"""How `format-1/` was written, from simulated data. It runs only under version 0.1.0, in an empty folder."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from phytostream import Sender, simulation
from phytostream.formats.events import Acquisition, Events
from phytostream.formats.fcs_writer import write_fcs
from phytostream.model.recipe import Recipe
from phytostream.model.training import train
from phytostream.pipeline.config import Config
from phytostream.pipeline.run import run

START = datetime(2024, 6, 21, 8)
T0 = 1_718_949_600
ENDPOINT = f"ipc://{Path.cwd()}/socket"


def events(count, seed):
    return simulation.mixture(count, np.ones(3), seed=seed).values


def write(name, values, at, seconds, volume_ml=None):
    acquisition = Acquisition(start=START + timedelta(seconds=at), seconds=seconds, volume_ml=volume_ml)
    elapsed = (np.arange(len(values)) + 0.5) * seconds / len(values)
    write_fcs(name, Events(values, simulation.CHANNELS, acquisition, elapsed))


def command(*arguments):
    return subprocess.check_output([sys.executable, "-m", "phytostream", *arguments])


train(simulation.cultures(species=3, events=60), Recipe(nodes=1)).save("ship.model")
write("files/first.fcs", events(90, 1), 0, 90, volume_ml=0.9)
write("files/second.fcs", events(90, 2), 90, 90, volume_ml=0.9)
write("files/by flow.fcs", events(60, 3), 600, 60)
write("files/growing.fcs", events(120, 4)[:60], 1200, 60, volume_ml=0.6)
write("grown.fcs", events(120, 4), 1200, 120, volume_ml=1.2)
header = ",".join(simulation.CHANNELS)
np.savetxt("files/undated.csv", events(60, 5), "%.7g", ",", header=header, comments="")
os.utime("files/undated.csv", (T0 + 1800, T0 + 1800))
common = {"model": Path("ship.model"), "store": Path("store"), "min_free_gb": 0}
run(Config(**common, replay=[Path("files")], time_zone="Europe/Oslo", flow_ul_per_min=50))

stop = threading.Event()
listening = threading.Thread(target=run, args=(Config(**common, listen=ENDPOINT), stop))
listening.start()
with closing(Sender(ENDPOINT, simulation.CHANNELS, "bow", spool="spool")) as sender:
    sender.send(events(60, 6), time=T0, seconds=60, volume_ml=0.6, lost=3)
    sender.flush()
    stop.set()
    listening.join()
    sender.send(events(40, 7), time=T0 + 60, seconds=60, volume_ml=0.4)
Path("export.csv").write_bytes(command("export", "store"))

command("jobs", "submit", "reclassify", "ship.model", "files", "--store", "queued")
shutil.copytree(".", "../worked", ignore=shutil.ignore_patterns("socket"))
subprocess.run(
    [sys.executable, "-m", "phytostream", "jobs", "work", "--until-idle"], cwd="../worked", check=True
)
Path("export-of-jobs.csv").write_bytes(command("export", "../worked/queued"))

with closing(sqlite3.connect("store/store.sqlite", isolation_level=None)) as database:
    for name in ("streams", "files"):
        database.execute(f"UPDATE {name} SET path = replace(path, ?, 'EXAMPLE')", (str(Path.cwd()),))
    database.execute("VACUUM")
