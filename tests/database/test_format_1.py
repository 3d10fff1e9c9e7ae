"""What version 0.1.0 wrote opens whole. `make_format_1.py` says what the kept example holds."""

import io
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from filelock import FileLock

from phytostream import Model, Sender
from phytostream.database.connection import DATABASE, LOCK
from phytostream.ingest.rules import FileRules
from phytostream.pipeline.recount import recount
from phytostream.store.correcting import choose_samples
from phytostream.store.export import long_table
from phytostream.store.reader import Store
from phytostream.transport.send_files import send_files
from tests.store.water import CHANNELS, T0, samples, table, windows

KEPT = ["window_start", "source", "taxon", "count", "volume_ml", "model"]
THEN = {"time_zone": "Europe/Oslo", "flow_ul_per_min": 50}


@pytest.fixture
def old(ship):
    """The ship, with the example as its store, model and files."""
    shutil.copytree(Path(__file__).with_name("format-1"), ship.folder, dirs_exist_ok=True)
    os.utime(ship.folder / "files" / "undated.csv", (T0 + 1800, T0 + 1800))
    with closing(sqlite3.connect(ship.store / DATABASE, isolation_level=None)) as database:
        for name in ("streams", "files"):
            database.execute(f"UPDATE {name} SET path = replace(path, 'EXAMPLE', ?)", (str(ship.folder),))
    return ship


def format_of(store):
    with closing(sqlite3.connect(store / DATABASE)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def counted(store, columns=KEPT):
    return pl.read_csv(io.StringIO(long_table(windows(store), as_text=True).write_csv()))[columns]


def counted_then(ship, name="export.csv", columns=KEPT):
    return pl.read_csv(ship.folder / name)[columns]


def test_a_store_gives_the_same_counts_volumes_and_previews(old):
    assert counted(old.store).equals(counted_then(old))
    assert format_of(old.store) == 2
    assert windows(old.store, "bow").flags["lost"].tolist() == [True]
    with Store(old.store) as store:
        assert len(store.sample().labels) == 420
        assert store.model().fingerprint == Model.load(old.model).fingerprint == counted_then(old)["model"][0]


def test_a_store_that_an_older_run_is_using_is_read_and_left_as_it_is(old):
    with FileLock(old.store / LOCK):
        assert counted(old.store).equals(counted_then(old))
    assert format_of(old.store) == 1


def test_its_files_and_recordings_are_not_counted_again(old):
    shutil.copytree(old.folder / "files", old.folder / "copies")
    shutil.copytree(old.store / "recordings", old.folder / "copies" / "leg 1")
    summary = old.replay(old.folder / "files", old.folder / "copies", **THEN)
    assert (summary.events, summary.failed) == (0, [])
    with old.running():
        assert not send_files(old.endpoint, sorted(old.folder.glob("files/*")), FileRules()).failed
    assert counted(old.store).equals(counted_then(old))


def test_a_file_that_has_grown_since_adds_only_its_new_events_and_water(old):
    (old.folder / "grown.fcs").replace(old.folder / "files" / "growing.fcs")
    assert [old.replay(old.folder / "files", **THEN).events for _ in range(2)] == [60, 0]
    found = windows(old.store, "cytometer", T0 + 1200, T0 + 1500)
    assert (found.events.tolist(), found.volume_ml.tolist()) == ([60, 60], [0.6, 0.6])


def test_a_file_that_was_edited_since_is_refused_with_the_remedy(old):
    path = old.folder / "files" / "undated.csv"
    table(path, np.delete(pl.read_csv(path).to_numpy(), 30, axis=0))
    assert "recount" in old.replay(path).failed[0]
    assert counted(old.store).equals(counted_then(old))


def test_a_wrong_window_can_be_excluded(old):
    choose_samples(old.store, ["bow@2024-06-21T06:00:00"])
    assert counted(old.store).equals(counted_then(old).filter(source="cytometer"))


def test_a_recount_turns_its_files_into_samples_with_the_same_time_and_water(old):
    (old.folder / "files" / "second.fcs").unlink()  # and it shares a window with the first
    stricter = Model.load(old.model).with_theta(0.9)
    before = windows(old.store)
    result = recount(old.store, stricter, {}, 1)
    assert result.kept == [f"cytometer@2024-06-21T06:0{minute}:00" for minute in range(3)]
    assert {"by flow", "growing", "undated"} < set(samples(old.store).name)
    after = windows(old.store)
    for name in ("start", "source", "events", "volume_ml"):
        np.testing.assert_equal(getattr(after, name), getattr(before, name))
    assert (after.model == stricter.fingerprint).tolist() == [True, False, False, False, True, True, True]


def test_a_spool_is_delivered(old):
    with old.running(), Sender(old.endpoint, CHANNELS, "bow", spool=old.folder / "spool"):
        pass
    found = windows(old.store, "bow")
    assert (found.events.tolist(), found.volume_ml[1]) == ([60, 40], 0.4)


def test_queued_jobs_run(old, cli):
    cli("jobs", "work", "--until-idle", "--queue", old.folder)
    assert counted(old.folder / "queued").equals(counted_then(old, "export-of-jobs.csv"))


KILLED_MIGRATION = """
import os, signal, sys
from pathlib import Path
from phytostream.database.connection import connect_as_it_is
from phytostream.database.migration import migrate

database = connect_as_it_is(Path(sys.argv[1]), write=True)
database.execute("PRAGMA cache_size = 1")  # so that what is not committed reaches the file
database.set_trace_callback(lambda sql: sql.startswith(sys.argv[2]) and os.kill(os.getpid(), signal.SIGKILL))
migrate(database)
"""


def test_a_kill_at_any_stage_of_the_migration_loses_nothing(old):
    for statement in ("INSERT INTO streams", "INSERT INTO placed", "DROP TABLE old_samples", "COMMIT"):
        killed = subprocess.run([sys.executable, "-c", KILLED_MIGRATION, old.store, statement])
        assert (killed.returncode, format_of(old.store)) == (-signal.SIGKILL, 1)
    assert counted(old.store).equals(counted_then(old))
