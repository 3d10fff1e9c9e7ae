"""A log that grows, is rotated or is corrected, at one path."""

import sqlite3
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytostream.database.connection import DATABASE
from phytostream.database.opening import connect
from phytostream.formats import growing, underway
from phytostream.store.underway import attach_log, join, read_log, stored_series
from tests.formats.logs import fixes, stamp
from tests.store.water import T0, events, sample, store_files

START = int(T0)
HEADER = "time,record,lat,temp\n"
MIDDLES = START + 30 + 60.0 * np.arange(-300, 3000)


def rows(first, count, shift=0, every=20, spelling="%Y-%m-%d %H:%M:%S"):
    """Simulated rows from the `first` on, which number themselves from 0 as a new file's do."""
    lines = []
    for row in range(first, first + count):
        time = stamp(START + every * row + shift, spelling)
        lines.append(f"{time},{row - first},{50 + row / 1e4:.4f},{row * 37 % 101}.5\n")
    return "".join(lines)


def new_store(folder):
    store_files(folder / "s", [sample(folder / "a.fcs", events(50))])
    return folder / "s"


@pytest.fixture
def store(tmp_path):
    return new_store(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(growing, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(underway, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(growing, "_HEAD_BYTES", 1000)
    monkeypatch.setattr(growing, "_RECENT_BYTES", 4000)


def attach(store, text, name="log.csv", **options):
    (store.parent / name).write_text(text)
    attach_log(store, store.parent / name, **options)


def joined(store):
    with closing(connect(store)) as database:
        return join(stored_series(database), MIDDLES, 60)


def assert_holds(store, text, columns=("lat", "temp"), **options):
    """The store gives what one clean reading of `text` gives."""
    (path := store.parent / "clean.txt").write_text(text)
    expected = join(read_log(path, 60, **options), MIDDLES, 60)
    found = joined(store)
    for name in columns:
        np.testing.assert_array_equal(found[name], expected[name])


def execute(store, statement):
    with closing(sqlite3.connect(store / DATABASE)) as database, database:
        return database.execute(statement).fetchall()


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 5), st.booleans()), min_size=2, max_size=5))
def test_a_rotated_log_gives_what_one_long_log_gives(tmp_path_factory, files):
    store = new_store(tmp_path_factory.mktemp("ship"))
    first = 0
    for number, (seen, unseen, is_format_1) in enumerate(files):
        attach(store, HEADER + rows(first, seen), following=True)
        assert_holds(store, HEADER + rows(0, first + seen))
        if is_format_1:
            execute(store, "DELETE FROM settings WHERE name LIKE 'underway %'")
        (store.parent / f"log.csv.{number}").write_text(HEADER + rows(first, seen + unseen))
        first += seen + unseen
    assert len(execute(store, "SELECT name FROM underway")) <= 6


@pytest.mark.parametrize("next_log", ["", HEADER, None])
def test_the_last_lines_are_picked_up_before_the_next_log_has_any(store, next_log):
    attach(store, HEADER + rows(0, 10))
    (store.parent / "log-20240621.csv").write_text(HEADER + rows(0, 100))
    (path := store.parent / "log.csv").unlink()
    if next_log is not None:
        path.write_text(next_log)
    attach_log(store, path)
    assert_holds(store, HEADER + rows(0, 100))


def test_logs_that_came_and_went_while_nothing_ran_are_picked_up_but_another_instruments_is_not(store):
    attach(store, HEADER + rows(0, 10))
    (store.parent / "log.csv.2").write_text(HEADER + rows(0, 100))
    (store.parent / "log.csv.1").write_text(HEADER + rows(100, 100))
    (store.parent / "log_aft.csv").write_text(HEADER + rows(0, 300).replace(".5\n", ".9\n"))
    attach(store, HEADER + rows(200, 100))
    assert_holds(store, HEADER + rows(0, 300))


def test_a_link_that_is_turned_to_a_new_file_loses_nothing(store):
    link = store.parent / "current.csv"
    link.symlink_to("monday.csv")
    attach(store, HEADER + rows(0, 10), link.name)
    link.write_text(HEADER + rows(0, 100))
    link.unlink()
    link.symlink_to("tuesday.csv")
    attach(store, HEADER + rows(100, 100), link.name)
    assert_holds(store, HEADER + rows(0, 200))


def test_a_log_that_keeps_only_its_last_rows_loses_none_and_adds_no_rows(store):
    for first in range(0, 100, 10):
        attach(store, HEADER + rows(first, 30))
    assert_holds(store, HEADER + rows(0, 120))
    assert len(execute(store, "SELECT name FROM underway")) == 6


def test_a_row_from_a_clock_that_was_not_set_replaces_nothing(store):
    attach(store, HEADER + rows(0, 100))
    attach(store, HEADER + "1970-01-01 00:00:05,0,50,1\n" + rows(100, 100))
    assert_holds(store, HEADER + rows(0, 200))


def test_a_mooring_whose_readings_never_change_is_rotated_too(store):
    days = [f"{stamp(START + day * 86_400)},50.1\n" for day in range(2)]
    attach(store, "time,lat\n" + days[0])
    (store.parent / "log.csv").rename(store.parent / "log.csv.1")
    attach(store, "time,lat\n" + days[1])
    assert_holds(store, "time,lat\n" + "".join(days), ["lat"])


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize(("shift", "count"), [(86_400, 100), (-7200, 120), (4033, 100)])
def test_a_log_that_is_corrected_in_time_leaves_nothing_behind(store, shift, count, is_format_1):
    attach(store, HEADER + rows(0, 100))
    (store.parent / "log.csv.bak").write_text(HEADER + rows(0, 100))
    if is_format_1:
        execute(store, "DELETE FROM settings WHERE name LIKE 'underway %'")
    attach(store, HEADER + rows(0, count, shift))
    assert_holds(store, HEADER + rows(0, count, shift))


def test_another_time_zone_leaves_nothing_behind(store, small_blocks):
    attach(store, HEADER + rows(0, 600))
    attach(store, HEADER + rows(0, 610), time_zone="Europe/Oslo")
    assert_holds(store, HEADER + rows(0, 610), time_zone="Europe/Oslo")


def test_a_column_that_a_correction_renames_is_gone(store):
    attach(store, HEADER + rows(0, 10))
    attach(store, "time,sst\n" + "".join(f"{stamp(START + second)},7\n" for second in (0, 180)))
    assert list(joined(store)) == ["sst"]


def test_a_followed_log_does_not_undo_a_correction_as_it_grows(store):
    attach(store, HEADER + rows(0, 10), following=True)
    attach(store, HEADER + rows(0, 10).replace(".5\n", ".9\n"), "corrected.csv")
    attach(store, HEADER + rows(0, 30), following=True)
    assert joined(store)["temp"][[300, 309]] % 1 == pytest.approx([0.9, 0.5])
    attach(store, HEADER + rows(0, 30))
    assert_holds(store, HEADER + rows(0, 30))


@pytest.mark.parametrize(
    ("text", "columns"),
    [(HEADER + rows(0, 2000), ("lat", "temp")), (fixes(START, 500), ("latitude", "water_temperature"))],
    ids=["table", "NMEA"],
)
def test_of_a_long_log_only_what_was_added_is_parsed(store, small_blocks, monkeypatch, text, columns):
    starts = []
    blocks = growing.GrowingFile.blocks
    monkeypatch.setattr(growing.GrowingFile, "blocks", lambda file, at: starts.append(at) or blocks(file, at))
    path = store.parent / "log.csv"
    for size in (30_011, 30_500, 55_555, len(text)):
        path.write_bytes(text[:size].encode())
        attach_log(store, path, following=True)
    assert starts == [0, *(text.rindex("\n", 0, size) + 1 for size in (30_011, 30_500, 55_555))]
    monkeypatch.undo()
    assert_holds(store, text, columns)


def test_one_digit_corrected_deep_in_a_long_log_takes_effect(store, small_blocks):
    attach(store, HEADER + rows(0, 1000, every=60))
    attach(store, (HEADER + rows(0, 1001, every=60)).replace("50.0500", "51.0500"))
    assert np.nanmax(joined(store)["lat"]) == 51.05


def test_the_hour_that_comes_twice_is_told_apart_from_block_to_block(save, small_blocks):
    moments = 1_729_990_800 + 60 * np.arange(-470, 600)  # Oslo's clocks go back in the 471st minute
    local = [datetime.fromtimestamp(moment, ZoneInfo("Europe/Oslo")) for moment in moments]
    path = save("time,a,b\n" + "".join(f"{time:%F %T},1.0000000,2.0000000\n" for time in local))
    assert read_log(path, 60, time_zone="Europe/Oslo")[0].times.tolist() == moments.tolist()


def test_a_late_date_settles_the_order_for_every_block(save, small_blocks):
    june_1 = -20 * 86_400
    day_first = read_log(save(HEADER + rows(0, 1500, june_1, 900, "%d/%m/%Y %H:%M")), 60)
    assert day_first[0].times.tolist() == [START + june_1 + 900 * row for row in range(1500)]
