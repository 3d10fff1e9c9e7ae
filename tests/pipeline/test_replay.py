import csv
import io
import json
import logging
import shutil
import time
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from phytostream import read_events
from phytostream.errors import InputError
from phytostream.formats.channels import is_feature
from phytostream.formats.events import Instrument
from phytostream.ingest.watch import PATIENCE_SECONDS, Folder
from phytostream.labelling.reading import read_labelled
from phytostream.model.recipe import Recipe
from phytostream.model.training import train
from phytostream.pipeline import classifiers
from phytostream.pipeline.config import load_config
from phytostream.pipeline.run import run
from phytostream.store.export import long_table
from tests.store.water import counts, events, exported, model, sample, totals, until, windows

QUICK = Recipe(nodes=1, centres="kmeans", descent="none")


@pytest.mark.usefixtures("adapting")
def test_real_files_give_the_counts_of_classify_by_replay_and_by_socket(ship, data, cli):
    labelled = read_labelled([data / "gut" / "train.csv"])
    train(labelled.take(np.arange(0, len(labelled), 40)), QUICK).save(ship.model)
    files = [data / "gut" / name for name in pl.read_csv(data / "gut" / "test.csv")["file"]]
    expected = Counter()
    for file in json.loads(cli("classify", ship.model, *files, "--json").stdout):
        expected.update(file["counts"], unknown=file["unknown"], invalid=file["invalid"])

    cli("run", "--model", ship.model, "--store", ship.folder / "replayed", "--replay", *files)
    with ship.running():
        cli("send", ship.endpoint, *files)
    table = cli("export", ship.folder / "replayed").stdout
    counted = Counter()
    for row in csv.DictReader(io.StringIO(table)):
        counted[row["taxon"]] += int(row["count"])
    assert counted == expected
    assert exported(ship.store) == exported(ship.folder / "replayed")


def test_the_seaflow_hours_replay_into_windows_with_position_and_temperature(ship, data):
    hours, channels = (
        sorted((data / "seaflow").glob("*.parquet")),
        ["D1", "D2", "fsc_small", "pe", "chl_small"],
    )
    table = pl.read_parquet(hours[0]).filter("q50").gather_every(10)
    table.select(*channels, "pop_q50").write_parquet(ship.folder / "labelled.parquet")
    train(read_labelled([ship.folder / "labelled.parquet"], "pop_q50"), QUICK).save(ship.model)
    ship.replay(data / "seaflow", window="3m", underway=data / "seaflow" / "underway.csv")
    found, dates = windows(ship.store), pl.read_parquet(hours)["date"]
    assert found.events.tolist() == dates.dt.truncate("3m").value_counts().sort("date")["count"].to_list()
    rows = long_table(found)
    assert rows["lat"].is_between(22.7, 22.8).fill_null(False).all()
    assert rows["ocean_tmp"].is_between(26, 27).fill_null(False).all()


def test_a_cytoclus_export_that_was_cut_short_brings_its_time_and_no_volume(ship, data):
    (path,) = (data / "cytoclus").glob("R4*Listmode.csv")
    found = read_events(path)
    replace(model(), channels=tuple(filter(is_feature, found.channels))[:11], instrument=Instrument()).save(
        ship.model
    )
    ship.replay(path, window="1h")
    stored = windows(ship.store)
    assert stored.events.tolist() == [len(found)]
    assert stored.start[0] == datetime(2022, 9, 14, 12, tzinfo=UTC).timestamp()
    assert np.isnan(stored.volume_ml[0])
    assert stored.flags["partial"][0]


def test_a_paced_replay_keeps_its_pace_and_gives_the_same_table(ship):
    path = sample(ship.folder / "a.fcs", events(20_000), at=11, seconds=200)
    fast = ship.sister("fast")
    fast.replay(path)
    began = time.monotonic()
    ship.replay(path, speed=200, workers=3)
    assert time.monotonic() - began >= 1
    assert exported(ship.store) == exported(fast.store)


def test_a_file_given_twice_is_counted_once_and_the_log_says_so(ship, caplog):
    path = sample(ship.folder / "a.fcs", events(500))
    with caplog.at_level(logging.INFO):
        summary = ship.replay(path, shutil.copy(path, ship.folder / "copy.fcs"), path)
    assert (summary.events, summary.duplicates) == (500, 2)
    assert f"copy.fcs: skipped as a duplicate: its events were already counted as {path}" in caplog.text
    assert (ship.replay(ship.folder / "copy.fcs").events, ship.stored()) == (0, 500)


def test_a_bad_file_fails_the_replay_but_the_others_are_counted(ship, cli):
    good, bad = (sample(ship.folder / name, events(500, len(name))) for name in ("good.fcs", "bad.fcs"))
    bad.write_bytes(bad.read_bytes()[:-999])
    done = cli(
        "run",
        "--model",
        ship.model,
        "--store",
        ship.store,
        "--replay",
        bad,
        "--replay",
        good,
        "--json",
        status=1,
    )
    assert "bad.fcs" in json.loads(done.stdout)["failed"][0]
    assert "Traceback" not in done.stderr
    assert ship.stored() == 500


def test_a_second_run_on_a_store_is_refused(ship):
    with ship.running(), pytest.raises(InputError, match="in use by another run"):
        ship.replay(sample(ship.folder / "a.fcs", events(5)))


@pytest.mark.parametrize("death", [MemoryError, SystemExit])
def test_a_dead_worker_stops_the_run_loudly_and_the_next_run_finishes(ship, monkeypatch, death):
    values, calls, tally = events(3000), iter(range(10**6)), classifiers.count_batch
    files = [sample(ship.folder / f"{n}.fcs", part, 60 * n) for n, part in enumerate(np.split(values, 60))]

    def dying(*arguments):
        if next(calls) >= 5:
            raise death
        return tally(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(classifiers, "count_batch", dying)
        with pytest.raises(RuntimeError, match="classifier"):
            ship.replay(*files)
    ship.replay(*files)
    assert totals(ship.store) == counts(values)


def test_a_watched_folder_gives_old_new_and_growing_files_and_is_left_untouched(ship):
    folder, values = ship.folder, events(4000)  # it also holds the store and the underway log
    (folder / "day 2").mkdir()
    (folder / "log.csv").write_text("time,lat\n2024-06-21T06:00:30Z,50\n")
    sample(folder / "old.fcs", values[:1000])
    whole = sample(folder / "hidden.tmp", values[2000:], 120).read_bytes()
    with ship.running(watch=[folder], settle="0.1s", underway=folder / "log.csv"):
        (folder / "broken.fcs").write_bytes(b"FCS3.1    nonsense")
        (folder / "growing.fcs").write_bytes(whole[:30_000])
        sample(folder / "day 2" / "new.fcs", values[1000:2000], 60)
        until(lambda: ship.stored() == 2000 and "broken.fcs" in ship.alarms() and "growing" in ship.alarms())
        (folder / "growing.fcs").write_bytes(whole)
        (folder / "log.csv").write_text("time,lat\n2024-06-21T06:00:30Z,51.5\n")
        before = {path: path.stat().st_mtime_ns for path in folder.glob("*.fcs")}
        until(lambda: ship.stored() == 4000 and windows(ship.store).underway["lat"][0] == 51.5)
    assert totals(ship.store) == counts(values)
    assert len(ship.status().alarms) == 1
    assert {path: path.stat().st_mtime_ns for path in folder.glob("*.fcs")} == before


def test_a_file_is_given_only_once_it_has_settled_and_looks_whole(tmp_path):
    now = 0.0
    folder = Folder(tmp_path, 2, lambda: now)

    def after(seconds, **written):
        nonlocal now
        for name, text in written.items():
            (tmp_path / name.replace("__", ".")).write_text(text)
        early = folder.settled()
        now += seconds
        return {path.name for path in early + folder.settled()}

    assert after(1.5, a__csv="A\n1\n") == set()
    assert after(1.5, a__csv="A\n1\n2\n") == set()
    assert after(1) == {"a.csv"}
    assert after(9, b__csv="A\n1.2", c_Listmode__csv="A\n1\n") == set()
    assert after(2, c_Info__txt="Volume: 1") == {"c_Listmode.csv"}
    assert after(PATIENCE_SECONDS) == {"b.csv"}
    assert after(3, a__csv="A\n1\n2\n3\n") == {"a.csv"}


def test_a_set_up_file_is_relative_to_itself_and_options_override_it(tmp_path):
    (tmp_path / "ship.toml").write_text(
        '\ufeffmodel = "m"\r\nstore = "s"\nwindow = 30\nwatch = ["a", {folder = "b", source = "aft"}]\n'
        '[quality]\ndrift = 2\n[[analyses]]\nname = "pca"\n'
    )
    config = load_config(tmp_path / "ship.toml", {"window": "5m", "store": None})
    assert (config.store, config.window, config.quality.drift) == (tmp_path / "s", "5m", 2)
    assert [(one.folder, one.source) for one in config.watch] == [
        (tmp_path / "a", None),
        (tmp_path / "b", "aft"),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("wnidow = 60", "ship.toml: unknown key `wnidow`; did you mean `window`"),
        ("[quality]\ndrfit = 1", "`drfit` in quality; did you mean `drift`"),
        ("speed = 0", "`speed`: expected a number > 0"),
        ("record = 'no'", "`record`: expected true or false, got text"),
        ("[quality]\nwatch = 'here'", "move it above the first"),
        ("[[analyses]]\nname = 'PCA'", "no analysis is named 'PCA'; choose from pca, "),
        ("analyze_every = 5", "no analysis is named"),
        ("window = ", "ship.toml: not TOML"),
        ("window = '1.5s'", "whole number of seconds"),
        ("time_zone = 'Mars'", "no such time zone"),
        ("listen = 'udp://x'", "not an endpoint"),
        ("watch = 'absent'", "no such folder"),
        ("[bloom_cells_per_ml]\nEmilia = 5", "has no taxon Emilia"),
    ],
)
def test_a_mistake_in_the_set_up_is_named_before_a_store_is_made(ship, line, message):
    sample(ship.folder / "a.fcs", events(5))
    (ship.folder / "ship.toml").write_text(f"model = 'ship.model'\nstore = 'store'\nreplay = 'a.fcs'\n{line}")
    with pytest.raises(InputError, match=message):
        run(load_config(ship.folder / "ship.toml"))
    assert not ship.store.exists()
