import csv
import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytostream.errors import InputError
from phytostream.store import export
from phytostream.store.export import long_table
from phytostream.store.reader import Store
from phytostream.store.underway import attach_log, check_overlap, join, position, read_log
from tests.store.water import T0, events, model, sample, store_files, windows

LOG = """time,lat,lon,temperature,station,count
2024-06-21T06:00:20Z,50.1,179.9,13.5,L4,1
2024-06-21T06:01:40Z,50.2,-179.9,,E1,2
"""


@pytest.fixture
def store(tmp_path):
    store_files(tmp_path / "s", [sample(tmp_path / "a.fcs", events(500), seconds=300)])
    return tmp_path / "s"


def attach(store, text, name="log.csv", **options):
    (store.parent / name).write_text(text)
    attach_log(store, store.parent / name, **options)
    return windows(store)


def test_each_window_takes_the_nearest_reading_within_the_gap(store):
    found = attach(store, LOG, max_gap=60)
    np.testing.assert_equal(found.position[1], [179.9, -179.9, -179.9, np.nan, np.nan])
    np.testing.assert_equal(found.underway["temperature"], [13.5, 13.5, np.nan, np.nan, np.nan])
    assert found.underway["station"].tolist() == ["L4", "E1", "E1", None, None]
    assert long_table(found)["underway_count"][0] == 1


@pytest.mark.parametrize("name", ["log.csv", "corrected.csv"])
def test_a_corrected_log_replaces_the_earlier_readings(store, name):
    attach(store, LOG)
    found = attach(store, LOG.replace("13.5", "").replace(",,E1", ",14.0,E1").replace("50.2", "50.3"), name)
    assert found.underway["temperature"].tolist() == [14.0] * 5
    assert found.underway["lat"].tolist() == [50.1, 50.3, 50.3, 50.3, 50.3]


def test_logs_of_different_days_add_up(store):
    attach(store, LOG)
    found = attach(store, "time,lat\n2024-06-21T06:04:30Z,51\n", "later.csv")
    assert found.underway["lat"].tolist() == [50.1, 50.2, 50.2, 51, 51]


def test_a_log_in_local_time_with_decimal_commas_gives_the_same(store):
    saved = "\ufeffDate;Time;lat\r\n21.06.2024;08:00:20;50,1\r\n21.06.2024;08:01:40;50,2\r\n"
    assert attach(store, saved, time_zone="Europe/Oslo").underway["lat"].tolist() == [50.1, *[50.2] * 4]


@pytest.mark.parametrize(
    ("latitude", "longitude"),
    [
        ("lat", "long"),
        ("gps_lat", "gps_lon"),
        ("Lat_DD", "Lon_DD"),
        ("Lat (deg N)", "Lon (deg E)"),
        ("GPSLAT", "GPSLON"),
        ("shipLat", "shipLng"),
        ("decimalLatitude", "decimalLongitude"),
    ],
)
def test_a_position_is_found_under_its_usual_names_and_held_to_its_range(latitude, longitude):
    columns = {name: np.ones(2) for name in ("plate", "latent_heat", "long_wave", "lat_error", "along")}
    assert position(columns) is None
    columns |= {latitude: np.array([50.0, 4807.0]), longitude: np.array([350.0, -999.0])}
    np.testing.assert_equal(position(columns), ([50, np.nan], [-10, np.nan]))


def test_a_log_that_joins_to_no_sample_is_refused_with_both_time_ranges(save):
    series = read_log(save(LOG), 60)
    check_overlap(series, T0 + 600, T0 + 660, "log.csv")
    ranges = "2024-06-21 06:00:20 to 2024-06-21 06:01:40 UTC.*2024-06-21 08:00:00 to 2024-06-21 08:01:00 UTC"
    with pytest.raises(InputError, match=f"log.csv: joins to no sample.*{ranges}"):
        check_overlap(series, T0 + 7200, T0 + 7260, "log.csv")


@settings(max_examples=25)
@given(st.lists(st.integers(0, 3000), min_size=1, max_size=200, unique=True))
def test_thinning_a_log_keeps_the_nearest_reading_of_every_window(tmp_path_factory, seconds):
    path = tmp_path_factory.mktemp("log") / "log.parquet"
    times = T0 + np.array(seconds)
    pl.DataFrame({"time": pl.Series(times * 1000).cast(pl.Datetime("ms", "UTC")), "at": times}).write_parquet(
        path
    )
    middles = T0 + 30 + 60.0 * np.arange(-2, 55)
    joined = join(read_log(path, 60, max_gap=1e6), middles, 60)["at"]
    assert np.abs(joined - middles).tolist() == np.abs(times - middles[:, None]).min(axis=1).tolist()


@pytest.mark.parametrize("every", [None, 120])
def test_the_table_in_parts_is_the_whole_table(store, monkeypatch, every):
    attach(store, LOG)
    monkeypatch.setattr(export, "PART_ROWS", 1)
    with Store(store) as opened:
        parts = list(export.long_tables(opened, every=every))
        assert pl.concat(parts).equals(long_table(opened.windows(every=every)))
    assert len(parts) >= 3


def test_export_writes_text_that_a_spreadsheet_will_not_run(tmp_path, cli):
    hostile = replace(model(), classes=("=1+1", *model().classes[1:]))
    store_files(tmp_path / "s", [sample(tmp_path / "a.fcs", events(500), volume_ml=None)], using=hostile)
    (tmp_path / "log.csv").write_text(LOG)
    rows = list(
        csv.DictReader(io.StringIO(cli("export", tmp_path / "s", "--underway", tmp_path / "log.csv").stdout))
    )
    assert list(rows[0])[:5] == ["window_start", "window_end", "source", "taxon", "count"]
    assert (rows[0]["window_start"], rows[0]["taxon"], rows[0]["lat"]) == (
        "2024-06-21T06:00:00Z",
        "'=1+1",
        "50.1",
    )
    assert sum(int(row["count"]) for row in rows) == 500
    assert {row["cells_per_ml"] for row in rows} == {""}
    cli("export", tmp_path / "s", "--wide", "-o", tmp_path / "wide.parquet")
    wide = pl.read_parquet(tmp_path / "wide.parquet")
    assert wide["=1+1"].to_list() == [int(rows[0]["count"])]
    assert "lat" not in wide.columns
