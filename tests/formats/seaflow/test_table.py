from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from phytostream.errors import InputError
from phytostream.formats import open_datasets, read_events
from tests.formats.seaflow.cruise import FIRST, LOG_HEADER, ML_PER_MINUTE, THIRD, log_line, write_database

CHANNELS = ("D1", "D2", "fsc_small", "pe", "chl_small")
STARTS = [datetime(2020, 3, 1, 10, minute, tzinfo=UTC) for minute in (0, 6)]
KEPT = [True, False, True, False, True]
TABLE = pl.DataFrame(
    {
        "date": [STARTS[0]] * 3 + [STARTS[1]] * 2,
        "file_id": [f"2020_061/{name}" for name in [FIRST] * 3 + [THIRD] * 2],
        **{name: np.arange(5) + 1.5 for name in CHANNELS},
        "q50": KEPT,
        "diam_mid_q50": [0.5, None, 0.7, None, 0.9],
    }
)


@pytest.fixture
def table(tmp_path):
    def write(frame=TABLE, name="hour.vct.parquet"):
        path = tmp_path / name
        if path.suffix == ".xlsx":
            frame.with_columns(pl.col("date").dt.replace_time_zone(None)).write_excel(path)
        elif path.suffix == ".csv":
            frame.write_csv(path)
        else:
            frame.write_parquet(path)
        return path

    return write


@pytest.fixture
def database(tmp_path):
    files = {f"2020_061/{FIRST}": 2, f"2020_061/{THIRD}": 1}
    opp = [
        {"file": file, "filter_id": "a", "quantile": 50, "opp_count": in_focus, "evt_count": 5}
        for file, in_focus in files.items()
    ]
    sfl = [{"file": file, "file_duration": 60, "stream_pressure": 10} for file in files]
    return write_database(tmp_path / "cruise.db", opp=opp, sfl=sfl)


def parts_of(path, instrument_file=None):
    return open_datasets(path, instrument_file)[0].parts()


@pytest.mark.parametrize("name", ["hour.vct.parquet", "renamed.parquet", "saved.csv", "saved.xlsx"])
def test_a_table_keeps_its_q50_rows_and_has_a_part_for_each_file(table, database, name):
    (file,) = open_datasets(table(name=name), database)
    parts = file.parts()
    assert file.channels == CHANNELS
    assert np.concatenate([chunk.kept for chunk in file.chunks(2, timed=True)]).tolist() == KEPT
    assert [(events, found.start) for events, found in parts] == [(3, STARTS[0]), (2, STARTS[1])]
    volumes = [part.acquisition.volume_ml for part in parts]
    assert volumes == pytest.approx([ML_PER_MINUTE, ML_PER_MINUTE / 2], rel=1e-4)


@pytest.mark.parametrize("dropped", ["file_id", "date", "q50"])
def test_a_filtered_table_that_lost_a_column_has_the_same_volumes(table, database, dropped):
    parts = parts_of(table(TABLE.filter("q50").drop(dropped)), database)
    assert [part.acquisition.start for part in parts] == STARTS
    volumes = [part.acquisition.volume_ml for part in parts]
    assert volumes == pytest.approx([ML_PER_MINUTE, ML_PER_MINUTE / 2], rel=1e-4)


def test_the_gaps_between_files_give_no_duration_and_no_volume(table):
    for _, acquisition in parts_of(table()):
        assert (acquisition.seconds, acquisition.volume_ml) == (None, None)
        assert "give --instrument" in acquisition.volume_problem


def test_a_log_beside_a_table_gives_durations_but_no_volume(table, save):
    save(LOG_HEADER + log_line(FIRST, seconds=170), "day.sfl")
    found = [(part.acquisition.seconds, part.acquisition.volume_ml) for part in parts_of(table())]
    assert found == [(170, None), (None, None)]


def test_some_of_a_file_s_rows_do_not_get_the_volume_of_all(table, database):
    thinned, whole = (part.acquisition for part in parts_of(table(TABLE[1:]), database))
    assert thinned.volume_ml is None
    assert "where the database records 2" in thinned.volume_problem
    assert whole.volume_ml > 0


def test_mixed_rows_and_an_unclear_q50_are_refused(table):
    with pytest.raises(InputError, match="the rows of its files are mixed"):
        parts_of(table(TABLE[[0, 3, 1]]))
    with pytest.raises(InputError, match="column q50 has 'wahr'"):
        read_events(table(TABLE.with_columns(q50=pl.lit("WAHR"))))


def test_rows_of_no_file_are_held_back_and_the_others_keep_their_dates(table):
    stray = TABLE[0].with_columns(date=None, file_id=None)
    undated, *others = parts_of(table(pl.concat([stray, TABLE], how="vertical_relaxed")))
    assert "fill in their date and file_id" in undated.acquisition.start_problem
    assert [part.acquisition.start for part in others] == STARTS


def test_an_empty_table_has_no_events(table):
    assert [part.events for part in parts_of(table(TABLE.clear()))] == [0]


def test_real_tables_give_the_authors_counts_volumes_and_flags(data):
    cruise = data / "seaflow-raw" / "2016"
    reference = pl.read_csv(cruise / "reference.csv").group_by("file", maintain_order=True)
    expected = reference.agg(pl.sum("count"), pl.first("volume_ml"), pl.first("flag"))
    acquisitions = []
    in_focus = []
    for path in sorted((data / "seaflow").glob("*.parquet")):
        (file,) = open_datasets(path, cruise / "SCOPE_19.db")
        parts = file.parts()
        ends = np.cumsum([part.events for part in parts])
        in_focus += [kept.sum() for kept in np.split(file.read().kept, ends[:-1])]
        acquisitions += [part.acquisition for part in parts]
    assert [found.name for found in acquisitions] == expected["file"].to_list()
    assert in_focus == expected["count"].to_list()
    assert [found.volume_ml for found in acquisitions] == pytest.approx(
        expected["volume_ml"].to_list(), rel=1e-3
    )
    assert [found.rejected for found in acquisitions] == (expected["flag"] != 0).to_list()
