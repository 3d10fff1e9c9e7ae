import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from phytostream import simulation
from phytostream.counting.tally import PREVIEW_EVENTS
from phytostream.database.connection import DATABASE, FORMAT_VERSION
from phytostream.database.writer import Writer
from phytostream.errors import InputError
from phytostream.formats import read_events
from phytostream.ingest.rules import FileRules
from phytostream.model.derive import without_channels
from phytostream.store.export import long_table, wide_table
from phytostream.store.quality import Thresholds
from phytostream.store.reader import Store
from phytostream.store.underway import attach_log
from phytostream.store.unknowns import write_clusters
from tests.store.water import CHANNELS, EXAMPLE, T0, events, model, sample, store_files, windows

TROUBLE = ("rate_low", "rate_high", "saturated", "invalid", "unknown", "drift")


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """Eight quiet minutes, one with each kind of trouble, and a bloom."""
    folder = tmp_path_factory.mktemp("troubled")
    saturated, invalid, drifted = events(1000, 20), events(1000, 21), events(1000, 22)
    saturated[:100, 1], invalid[:50, 0] = 1e9, np.inf
    drifted[:, 3] *= 2
    bloom = events(8000, 26)
    bloom = bloom[model().classify(bloom).labels == 2][:1000]
    minutes = [events(1000, seed) for seed in range(8)]
    minutes += [
        events(100, 23),
        events(9000, 24),
        saturated,
        invalid,
        events(1000, 25, novel=0.3),
        drifted,
        bloom,
    ]
    ceilings = dict.fromkeys(CHANNELS, 1e9)
    files = [
        sample(folder / f"{n}.fcs", values, 60 * n, ceilings=ceilings) for n, values in enumerate(minutes)
    ]
    store_files(folder / "store", files)
    return folder / "store"


def test_each_kind_of_trouble_raises_its_flag_and_a_bloom_raises_none(troubled):
    flags = windows(troubled).flags
    assert all(flags[name][8 + minute] for minute, name in enumerate(TROUBLE))
    assert not any(raised[:8].any() or raised[-1] for raised in flags.values())


def test_a_window_reads_the_same_in_any_range(troubled):
    whole = long_table(windows(troubled))
    part = long_table(windows(troubled, None, T0 + 8 * 60, T0 + 10 * 60))
    assert part.equals(whole[8 * 7 : 10 * 7])


def test_longer_bins_add_up_counts_volumes_and_flags(troubled):
    minutes, bins = windows(troubled), windows(troubled, every=300)
    assert bins.counts.tolist() == minutes.counts.reshape(3, 5, -1).sum(axis=1).tolist()
    assert bins.volume_ml == pytest.approx([1.5] * 3)
    assert bins.flags["rate_low"].tolist() == [False, True, False]
    with pytest.raises(InputError, match="no multiple"):
        windows(troubled, every=90)


def test_a_longer_bin_takes_its_concentration_from_the_windows_with_a_volume(tmp_path):
    files = [
        sample(tmp_path / "a.fcs", events(500)),
        sample(tmp_path / "b.fcs", events(900), 60, volume_ml=None),
    ]
    minutes = store_files(tmp_path / "s", files)
    assert windows(tmp_path / "s", every=120).per_ml.estimate[0] == pytest.approx(minutes.per_ml.estimate[0])


def test_the_sample_is_bounded_and_fair_and_keeps_more_unknowns(tmp_path):
    values = events(20_000, novel=0.1)
    found = store_files(tmp_path / "s", [sample(tmp_path / "a.fcs", values)])
    with Store(tmp_path / "s") as store:
        fair, rejected = store.sample(), store.sample(unknown_only=True)
    assert len(fair.labels) == len(rejected.labels) == PREVIEW_EVENTS
    assert np.array_equal(model().classify(fair.values).labels, fair.labels)
    assert (fair.labels == -1).mean() == pytest.approx(found.unknown[0] / 20_000, abs=0.07)
    assert (model().classify(rejected.values).labels == -1).all()


def test_a_window_of_two_models_names_both_and_omits_no_event(tmp_path):
    other = replace(model(), classes=("Novel", *model().classes[1:]))
    store_files(tmp_path / "s", [sample(tmp_path / "a.fcs", events(900), seconds=90, volume_ml=0.9)])
    found = store_files(tmp_path / "s", [sample(tmp_path / "b.fcs", events(300, 1), 90, 30)], using=other)
    assert found.model[0] == model().fingerprint
    assert set(found.model[1].split("+")) == {model().fingerprint, other.fingerprint}
    table = long_table(found)
    assert table["count"].sum() == 1200
    assert table.filter(taxon="Novel")["window_start"].dt.epoch("s").to_list() == [T0 + 60]
    assert wide_table(found)["Novel"][0] is None
    novel = found.taxa.index("Novel")
    assert found.per_ml.estimate[1, novel] == pytest.approx(found.abundance.estimate[1, novel] / 0.3)


def test_new_limits_change_the_flags_and_the_revision(tmp_path):
    found = store_files(tmp_path / "s", [sample(tmp_path / "a.fcs", events(500, novel=0.3))])
    with Store(tmp_path / "s") as store, Writer(tmp_path / "s") as writer:
        before = store.revision()
        writer.judge_by(Thresholds(unknown=0.9))
        assert store.revision() > before
        assert (found.flags["unknown"][0], store.windows().flags["unknown"][0]) == (True, False)


def test_sources_are_kept_apart(tmp_path):
    for seed, name in enumerate(("bow", "aft")):
        store_files(
            tmp_path / "s", [sample(tmp_path / f"{name}.fcs", events(100 + seed, seed))], FileRules(name)
        )
    with Store(tmp_path / "s") as store:
        assert store.sources() == [("aft", T0, T0 + 60, 1, 101), ("bow", T0, T0 + 60, 1, 100)]
        assert store.windows("bow").events.tolist() == [100]


def test_an_empty_store_reads_as_empty_tables(tmp_path):
    with Writer(tmp_path) as writer:
        writer.use(model())
        assert long_table(windows(tmp_path)).is_empty()
        assert model().classes[0] in wide_table(windows(tmp_path), "cells_per_ml").columns


def test_the_novel_taxon_is_the_largest_cluster_of_unknowns(tmp_path):
    mixtures = [simulation.mixture(1500, np.ones(5), novel=0.1, seed=seed) for seed in range(4)]
    store_files(
        tmp_path / "s", [sample(tmp_path / f"{n}.fcs", m.values, 60 * n) for n, m in enumerate(mixtures)]
    )
    with Store(tmp_path / "s") as store:
        found = write_clusters(store, tmp_path / "clusters", None, None, None)
        with pytest.raises(InputError, match="has clusters already"):
            write_clusters(store, tmp_path / "clusters", None, None, None)
    novel = {row.tobytes() for m in mixtures for row in m.values[m.labels == 6]}
    largest = read_events(found.clusters[0].file).values.astype(np.float32)
    hits = sum(row.tobytes() in novel for row in largest)
    assert hits > 0.95 * len(largest)
    assert hits > 0.6 * len(novel)


def test_the_kept_store_of_format_1_opens(tmp_path):
    found = windows(shutil.copytree(EXAMPLE, tmp_path / "s"))
    counted = dict(long_table(found).select("taxon", "count").group_by("taxon").sum().iter_rows())
    assert counted == json.loads((EXAMPLE / "counts.json").read_text())
    assert found.volume_ml == pytest.approx([0.3] * 3)
    assert np.isfinite([*found.position, found.underway["temperature"]]).all()


@pytest.mark.parametrize("opening", [Store, Writer])
def test_a_newer_or_damaged_store_is_refused(tmp_path, opening):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / DATABASE)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(InputError, match="upgrade phytostream"):
        opening(tmp_path)
    (tmp_path / DATABASE).write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="cannot be used"):
        opening(tmp_path)


def test_a_store_has_one_writer_and_one_window_length(tmp_path):
    with Writer(tmp_path, 30), pytest.raises(InputError, match="in use"):
        Writer(tmp_path)
    with pytest.raises(InputError, match="windows of 30s, not 60s"):
        Writer(tmp_path, 60)
    with Writer(tmp_path) as writer:
        assert writer.window == 30


def test_a_range_that_misses_every_window_is_told_where_they_are(tmp_path):
    store_files(tmp_path / "s", [sample(tmp_path / "a.fcs", events(50))])
    with Store(tmp_path / "s") as store:
        store.check_range(None, T0, None)
        with pytest.raises(InputError, match="from 2024-06-21T06:00:00 to 2024-06-21T06:01:00"):
            store.check_range(None, T0, T0)


def test_shares_are_of_taxa_alone_and_stay_within_the_whole(tmp_path):
    names = ("1 µm beads", "debris", *model().classes[2:])
    values = events(3000)
    values = values[np.isin(model().classify(values).labels, [0, 1, 2])]
    found = store_files(
        tmp_path / "s", [sample(tmp_path / "a.fcs", values)], using=replace(model(), classes=names)
    )
    assert found.roles == ("bead", "debris", "taxon", "taxon", "taxon")
    assert np.isnan(found.shares.estimate[0, :2]).all()
    assert found.shares.estimate[0, 2] == pytest.approx(1, abs=0.01)
    assert np.nanmax(found.shares.high) <= 1


def test_a_wide_table_has_one_unit_and_a_column_for_every_name(tmp_path):
    clashing = replace(model(), classes=("source", "taxon_source", *model().classes[2:]))
    found = store_files(tmp_path / "s", [sample(tmp_path / "a.fcs", events(900, novel=0.2))], using=clashing)
    wide = wide_table(found, "cells_per_ml")
    assert wide.columns[2:5] == ["source", "taxon_taxon_source", "taxon_source"]
    assert wide["unknown"][0] == pytest.approx(found.unknown[0] / 0.3)


def test_a_long_bin_has_the_mean_of_the_log_over_the_time_that_was_sampled(tmp_path, save):
    files = [sample(tmp_path / f"{n}.fcs", events(100, n), 60 * n) for n in range(2)]
    store_files(tmp_path / "s", files)
    log = "time,lat,lon,temperature\n2024-06-21T06:00:30Z,50,179.8,10\n2024-06-21T06:01:30Z,51,-179.6,12\n"
    attach_log(tmp_path / "s", save(log + "2024-06-21T06:30:00Z,55,-170,20\n"))
    hour = windows(tmp_path / "s", every=3600).underway
    assert [hour[name][0] for name in ("lat", "lon", "temperature")] == pytest.approx([50.5, -179.9, 11])


def test_unknowns_of_an_earlier_model_are_found_after_one_that_needs_more_channels(tmp_path):
    earlier = without_channels(model(), [CHANNELS[0]])
    store_files(tmp_path / "s", [sample(tmp_path / "a.fcs", events(1500, novel=0.5))], using=earlier)
    store_files(tmp_path / "s", [sample(tmp_path / "b.fcs", events(100, 1), 3600)])
    with Store(tmp_path / "s") as store:
        assert write_clusters(store, tmp_path / "clusters", None, None, T0 + 60).events == PREVIEW_EVENTS
