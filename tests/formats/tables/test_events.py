import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from phytostream.errors import InputError
from phytostream.formats import open_events, read_events
from phytostream.formats.tables import blocks

INFO = """\ufeffInstrument: Sense\r
Measurement date: 05/06/2023 09:26:01\r
Measurement duration: 180\r
Channel 1: FWS\r
Channel 2: Fl Red  - TRIGGER\r
  - sensitivity level: 85\r
Total number of particles: 2\r
Volume (μL): 902,5\r
"""
LISTMODE = "Particle ID;Arrival Time;FWS Total;Fl Red Total\n1;0,5;1,5E+03;2\n2;90;3;4\n"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_chunks_have_the_size_asked_for_whatever_the_blocks(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 3000)
    frame = pl.DataFrame({"Time (ms)": np.arange(1000) * 10, "note": "x", "FSC": np.arange(1000) / 4})
    getattr(frame, f"write_{suffix}")(path := tmp_path / f"a.{suffix}")
    file = open_events(path)
    chunks = list(file.chunks(300, timed=True))
    assert (file.count, list(map(len, chunks))) == (1000, [300, 300, 300, 100])
    assert all(
        c.values.dtype == np.float32 and c.values.flags.c_contiguous and c.values.flags.writeable
        for c in chunks
    )
    assert np.array_equal(np.vstack([chunk.values for chunk in chunks]), frame.drop("note").to_numpy())
    assert np.concatenate([chunk.elapsed for chunk in chunks]) == pytest.approx(np.arange(1000) / 100)


def test_a_bad_cell_or_a_ragged_row_is_an_invalid_event(save):
    rows = ["1,2,3"] * 6 + ["1,#DIV/0!,3", "1,2,", "NA,NA,NA", "1,2", "1,2,3,4", "1,2,3"]
    invalid = np.isnan(read_events(save("\n".join(["a,b,c", *rows]))).values[6:])
    assert invalid.astype(int).tolist() == [[0, 1, 0], [0, 0, 1], [1, 1, 1], [1, 1, 1], [1, 1, 1], [0, 0, 0]]


def test_a_table_of_bare_numbers_is_refused(save):
    with pytest.raises(InputError, match="no header row"):
        open_events(save("1.5,2\n3,4\n"))


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (("03/04/2024 10:00", "03/04/2024 10:01"), "day first"),
        (("2024-04-03 10:01", "2024-04-03 10:00"), "order"),
    ],
)
def test_doubtful_dates_are_refused_only_when_time_is_asked_for(save, dates, cause):
    file = open_events(save("date,FSC\n" + "".join(f"{date},1\n" for date in dates)))
    assert len(next(file.chunks())) == 2
    with pytest.raises(InputError, match=cause):
        next(file.chunks(timed=True))


def test_seaflow_events_take_the_time_of_their_three_minute_file(data):
    events = read_events(data / "seaflow" / "2016-08-08T19-00-00+00-00.1H.vct.parquet")
    assert events.acquisition.start == datetime(2016, 8, 8, 19, 33, 41, tzinfo=UTC)
    assert (len(events), np.unique(events.elapsed)[:2].tolist()) == (65_158, [0, 180])


@pytest.mark.parametrize(("day", "start"), [("06-05", datetime(2023, 6, 5)), ("05-06", datetime(2023, 5, 6))])
def test_cytoclus_info_gives_the_acquisition_and_its_name_settles_the_date(save, day, start):
    save(INFO, f"Pond_A 2023-{day} 09h23_Info.txt")
    events = read_events(save(LISTMODE, f"Pond_A 2023-{day} 09h23_Default (all)_Listmode.csv"))
    acquisition = events.acquisition
    assert acquisition.start == start.replace(hour=9, minute=26, second=1)
    assert (acquisition.seconds, acquisition.volume_ml, events.elapsed.tolist()) == (180, 0.9025, [0.5, 90])
    assert (acquisition.instrument.name, acquisition.instrument.gains) == ("Sense", {"Fl Red Total": 85})


def test_real_cytoclus_exports_are_read_and_one_of_a_set_has_no_volume(data):
    imaged, whole = map(read_events, sorted((data / "cytoclus").glob("*_Listmode.csv")))
    assert (imaged.values.shape, imaged.acquisition.volume_ml) == ((817, 73), None)
    assert imaged.acquisition.start == datetime(2023, 5, 24, 9, 26, 1)
    assert whole.acquisition.volume_ml == pytest.approx(1.159238)
    assert whole.values[0, :4].tolist() == [0, 20, 5.351, 3.072]
    assert np.isnan(whole.values).any(axis=1).tolist() == [False] * 7 + [True] * 2  # two rows run together


def test_inspect_reports_a_file_as_text_and_as_json(cli, save):
    save(INFO, "Pond 2023-06-05_Info.txt")
    path = save(LISTMODE.replace(";4", ";"), "Pond 2023-06-05_Listmode.csv")
    report = json.loads(cli("inspect", path, "--json").stdout)
    assert (report["events"], report["invalid"], report["start"]) == (2, 1, "2023-06-05T09:26:01")
    assert [(c["feature"], c["mean"]) for c in report["statistics"][1:]] == [
        (False, 45.25),
        (True, 751.5),
        (True, 2),
    ]
    assert [c["invalid"] for c in report["statistics"]] == [0, 0, 0, 1]
    assert "0.9025 mL" in cli("inspect", path).stdout


@pytest.mark.parametrize("note", ['5" sieve', '"5 sieve'])
@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize("before", [1, 400])
def test_a_stray_quote_never_swallows_events(save, note, times, before):
    rows = ["1,2,x"] * before + [f"1,2,{note}", "1,2,x", "1,2,x"] * times
    try:
        count = len(read_events(save("\n".join(["a,b,note", *rows, ""]))))
    except InputError as error:
        assert "quote" in str(error)  # noqa: PT017
    else:
        assert count == len(rows)
