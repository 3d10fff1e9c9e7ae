import logging
import os
import shutil
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytostream.counting.archive import count_file
from phytostream.counting.tally import merge, tally_batch, thinned
from phytostream.database.writer import Writer
from phytostream.errors import InputError
from phytostream.formats import open_events
from phytostream.formats.events import Acquisition, Events, Instrument
from phytostream.formats.fcs.writer import write_fcs
from phytostream.ingest.batch import DAY, SECOND, Span
from phytostream.ingest.files import AlreadyCounted, file_batches
from phytostream.ingest.finding import event_files
from phytostream.ingest.ledger import Ledger
from phytostream.ingest.rules import FileRules
from tests.store.water import CHANNELS, START, T0, counts, events, model, sample, store_files, totals


def batches(path, ledger, **cuts):
    return file_batches(open_events(path), FileRules(), ledger, **cuts)


def tallied(some_batches):
    total, columns = {}, np.arange(len(CHANNELS))
    for batch in some_batches:
        labels = model().classify(batch.values, columns=columns).labels
        merge(total, tally_batch(batch, labels, model(), columns, 60))
    return {
        key: vars(tally) | {"counts": tally.counts.tolist(), "sample": thinned(tally.sample).tobytes()}
        for key, tally in total.items()
    }


def table(path, values, **more):
    pl.DataFrame(values, schema=CHANNELS).with_columns(**more).write_csv(path)
    return path


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    values = events(5000, novel=0.3)
    values[::97, 2] = np.nan
    return sample(tmp_path_factory.mktemp("long") / "a.fcs", values, at=17.3, seconds=200, lost=41)


@settings(max_examples=25)
@given(st.integers(50, 6000), st.integers(SECOND, 300 * SECOND), st.integers(0, 30))
def test_tallies_are_the_same_however_a_file_is_cut_or_interrupted(long_file, size, longest, stop):
    ledger = Ledger()
    first = [
        batch
        for _, batch in zip(range(stop), batches(long_file, ledger, size=size, longest=longest), strict=False)
    ]
    rest = [] if first and first[-1].position.done else batches(long_file, ledger, longest=DAY)
    assert tallied([*first, *rest]) == tallied(batches(long_file, Ledger()))


@given(st.integers(0, 10**15), st.integers(1, 10**10), st.integers(0, 10**14), st.integers(1, 4000))
def test_the_shares_of_a_volume_add_up_exactly(start, length, volume, window):
    shares = list(Span(start, start + length, length, volume, 7).shares(window * SECOND))
    assert [sum(column) for column in zip(*shares, strict=True)][1:] == [length, volume, 7]


def test_volume_is_shared_among_windows_by_time(tmp_path):
    found = store_files(
        tmp_path / "s", [sample(tmp_path / "a.fcs", events(1200), at=30, seconds=120, volume_ml=1)]
    )
    assert found.start.tolist() == [T0, T0 + 60, T0 + 120]
    assert found.events.tolist() == [300, 600, 300]
    assert found.volume_ml == pytest.approx([0.25, 0.5, 0.25])
    assert found.per_ml.estimate == pytest.approx(found.abundance.estimate / found.volume_ml[:, None])


def test_lost_events_reduce_the_volume(tmp_path):
    found = store_files(tmp_path / "s", [sample(tmp_path / "a.fcs", events(900), volume_ml=1, lost=100)])
    assert found.volume_ml == pytest.approx([0.9])
    assert found.flags["lost"].all()


def test_concentration_is_missing_unless_every_event_has_a_volume(tmp_path):
    metered = sample(tmp_path / "a.fcs", events(200), seconds=90)
    unmetered = sample(tmp_path / "b.fcs", events(200, 1), at=90, seconds=90, volume_ml=None)
    found = store_files(tmp_path / "s", [metered, unmetered])
    assert np.isnan(found.volume_ml).tolist() == [False, True, True]
    assert np.isnan(found.per_ml.estimate).all(axis=1).tolist() == [False, True, True]


def test_a_stated_flow_gives_the_volume_only_where_the_file_does_not(tmp_path):
    files = [
        sample(tmp_path / "a.fcs", events(99), volume_ml=None),
        sample(tmp_path / "b.fcs", events(99), at=60),
    ]
    assert store_files(tmp_path / "s", files, FileRules(flow_ul_per_min=15)).volume_ml == pytest.approx(
        [0.015, 0.3]
    )


def test_a_blank_sample_is_a_true_zero(tmp_path):
    found = store_files(tmp_path / "s", [sample(tmp_path / "a.fcs", events(5)[:0])])
    assert found.events.tolist() == [0]
    assert (found.per_ml.estimate == 0).all()


def test_a_local_clock_is_read_in_the_stated_zone_across_midnight(tmp_path):
    path = sample(tmp_path / "a.fcs", events(120), seconds=120, start=datetime(2024, 6, 21, 23, 59))
    found = store_files(tmp_path / "s", [path], FileRules(time_zone="Europe/Oslo"))
    assert found.start.tolist() == [T0 + 16 * 3600 - 60, T0 + 16 * 3600]
    assert found.events.tolist() == [60, 60]


def test_events_without_times_are_spread_over_the_file(tmp_path, caplog):
    write_fcs(tmp_path / "a.fcs", Events(events(300), CHANNELS, Acquisition(start=START, seconds=180)))
    with caplog.at_level(logging.INFO):
        assert store_files(tmp_path / "s", [tmp_path / "a.fcs"]).events.tolist() == [100, 100, 100]
    assert "spread evenly" in caplog.text


def test_a_file_without_a_date_takes_its_time_of_modification(tmp_path, caplog):
    path = table(tmp_path / "a.csv", events(50))
    os.utime(path, (T0 + 130, T0 + 130))
    assert store_files(tmp_path / "s", [path]).start.tolist() == [T0 + 120]
    assert "last modified" in caplog.text


def test_a_table_that_dates_whole_samples_has_no_false_empty_windows(tmp_path):
    dates = pl.Series([START + timedelta(minutes=3 * (row // 100)) for row in range(300)])
    path = table(tmp_path / "a.csv", events(300), date=dates)
    found = store_files(tmp_path / "s", [path], FileRules(flow_ul_per_min=10))
    assert found.start.tolist() == [T0, T0 + 180, T0 + 360]
    assert found.volume_ml == pytest.approx([0.03] * 3)


def test_a_copy_under_another_name_is_known(long_file, tmp_path):
    ledger = Ledger()
    list(batches(long_file, ledger))
    with pytest.raises(AlreadyCounted, match=r"a\.fcs"):
        list(batches(shutil.copy(long_file, tmp_path / "b.fcs"), ledger))


def test_files_that_differ_in_one_value_or_only_in_length_are_all_counted(tmp_path):
    values, ledger = events(1000), Ledger()
    changed = values.copy()
    changed[500, 3] += 1
    for number, rows in enumerate((values, changed, values[:600], np.tile(values, (2, 1)))):
        assert sum(map(len, batches(table(tmp_path / f"{number}.csv", rows), ledger))) == len(rows)


def test_a_file_that_grew_adds_only_its_new_events(tmp_path):
    values, ledger = events(1000), Ledger()
    list(batches(table(tmp_path / "a.csv", values[:400]), ledger))
    (added,) = batches(table(tmp_path / "a.csv", values), ledger)
    assert np.array_equal(added.values, values[400:])


def test_a_file_that_was_edited_is_refused_rather_than_counted_twice(tmp_path):
    values, ledger = events(100), Ledger()
    list(batches(table(tmp_path / "a.csv", values), ledger))
    with pytest.raises(InputError, match="edited after it was counted"):
        list(batches(table(tmp_path / "a.csv", np.delete(values, 50, axis=0)), ledger))


def test_a_shortened_or_edited_copy_of_a_dated_file_is_refused(tmp_path):
    values, ledger = events(100), Ledger()
    list(batches(sample(tmp_path / "a.fcs", values), ledger))
    for rows in (values[:60], np.delete(values, 50, axis=0)):
        with pytest.raises(InputError, match=r"b\.fcs.*a\.fcs.*edited copy"):
            list(batches(sample(tmp_path / "b.fcs", rows, seconds=0.6 * len(rows)), ledger))


def test_another_instrument_is_refused_unless_allowed(tmp_path):
    path = sample(tmp_path / "a.fcs", events(10), instrument=Instrument("Another"))
    with pytest.raises(InputError, match=r"a\.fcs.*Another.*--allow-other-instrument"):
        count_file(path, model())
    assert count_file(path, model(), rules=FileRules(allow_other_instrument=True)).events == 10


def test_tallies_made_elsewhere_are_added_once(tmp_path):
    values = events(700)
    counted = count_file(sample(tmp_path / "a.fcs", values, seconds=150), model())
    with Writer(tmp_path / "s") as writer:
        assert [writer.add_file(counted, model()) for _ in range(2)] == [True, False]
    assert totals(tmp_path / "s") == counts(values)


def test_a_folder_gives_its_event_files_by_name(tmp_path):
    for name in ("b/2.fcs", "a.fcs", "notes.pdf", ".sync/3.fcs"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert event_files([tmp_path]) == [tmp_path / "a.fcs", tmp_path / "b/2.fcs"]
    with pytest.raises(InputError, match="absent"):
        event_files([tmp_path / "absent"])
