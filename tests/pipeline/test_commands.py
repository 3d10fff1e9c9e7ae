import json
import subprocess
import sys

import numpy as np

from phytostream import Model
from tests.store.water import events, sample, windows


def test_a_cluster_of_unknowns_becomes_a_taxon_of_the_model(ship, cli):
    ship.replay(*(sample(ship.folder / f"{n}.fcs", events(1000, n, novel=0.2), 60 * n) for n in range(3)))
    found = json.loads(cli("unknowns", ship.store, "-o", ship.folder / "clusters", "--json").stdout)
    named = (ship.folder / "clusters" / "cluster-1.fcs").rename(ship.folder / "Mesodinium.fcs")
    assert found["clusters"][0]["events"] > 300
    cli("add-class", ship.model, named, "-o", ship.folder / "new.model")
    (ship.folder / "new.model").replace(ship.model)
    ship.replay(sample(ship.folder / "later.fcs", events(1000, 9, novel=0.2), 180))
    stored = windows(ship.store)
    assert stored.model[-1] == Model.load(ship.model).fingerprint != stored.model[0]
    assert stored.counts[-1, stored.taxa.index("Mesodinium")] > 150
    assert stored.flags["unknown"].tolist() == [True, True, True, False]


def test_the_underway_command_says_how_many_windows_it_reached(ship, cli):
    ship.replay(sample(ship.folder / "a.fcs", events(300), seconds=300))
    (ship.folder / "log.csv").write_text("time,salinity\n2024-06-21 06:00:10,35.1\n")
    report = json.loads(
        cli("underway", ship.store, ship.folder / "log.csv", "--max-gap", "1m", "--json").stdout
    )
    assert report == {"windows": 5, "joined": {"salinity": 2}}
    assert np.nansum(windows(ship.store).underway["salinity"]) == 70.2


def test_a_replay_of_fcs_imports_no_library_that_it_does_not_use(ship):
    arguments = ("run", "--model", ship.model, "--store", ship.store, "--replay")
    path = sample(ship.folder / "a.fcs", events(10))
    command = [sys.executable, "-X", "importtime", "-m", "phytostream", *arguments, path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "zmq" in imported
    assert imported.isdisjoint({"polars", "sklearn", "plotly", "dbos", "starlette", "prometheus_client"})
