import os
from datetime import UTC, datetime

import pytest

from phytostream.errors import Unfinished
from phytostream.formats.registry import companions
from tests.formats.seaflow.cruise import (
    FIRST,
    LOG_HEADER,
    ML_PER_MINUTE,
    NOISE,
    OFF_AXIS,
    SECOND,
    THIRD,
    evt_bytes,
    log_line,
    write_database,
)


def test_the_log_beside_a_file_gives_its_duration_volume_and_position(save, evt, acquisition_of):
    save(LOG_HEADER + log_line(FIRST, seconds=180) + log_line(SECOND), "day.sfl")
    acquisition = acquisition_of(evt)
    assert acquisition.seconds == 180
    assert acquisition.volume_ml == pytest.approx(3 * ML_PER_MINUTE, rel=1e-4)
    assert acquisition.readings == {
        "latitude": 21.5,
        "longitude": -158.25,
        "ocean_tmp": 25.5,
        "stream_pressure": 10,
        "par": 900,
    }


def test_a_new_file_waits_until_its_whole_row_is_there(save, acquisition_of):
    path = save(evt_bytes(), SECOND)
    earlier = LOG_HEADER + log_line(FIRST)
    for unfinished in (
        "",
        LOG_HEADER[:9],
        LOG_HEADER,
        earlier + log_line("Total"),
        earlier + log_line(SECOND)[:-5],
    ):
        save(unfinished, "day.sfl")
        with pytest.raises(Unfinished, match=r"has no row in an \.sfl log yet"):
            acquisition_of(path)
    save(earlier + log_line(SECOND), "day.sfl")
    assert acquisition_of(path).volume_ml == pytest.approx(ML_PER_MINUTE, rel=1e-4)


def test_a_file_acquired_just_now_waits_for_the_first_log_of_its_folder(save, acquisition_of):
    with pytest.raises(Unfinished):
        acquisition_of(save(evt_bytes(), f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S}+00-00"))


def test_a_new_row_does_not_make_earlier_files_count_again(save, evt):
    save(LOG_HEADER + log_line(FIRST), "day.sfl")
    assert companions(evt) == []


@pytest.mark.parametrize(
    ("log", "is_old"),
    [
        (None, False),
        (log_line(FIRST) + log_line(THIRD), False),
        (log_line(FIRST), True),
        (log_line(SECOND, pressure="NaN"), False),
        (log_line(SECOND, pressure=0), False),
        (log_line(SECOND, seconds=-5), False),
        (log_line(SECOND, seconds=60) + log_line(SECOND, seconds=90), False),
    ],
    ids=["no log", "passed over", "old", "no pressure", "zero", "negative", "rows that disagree"],
)
def test_a_file_that_will_get_no_usable_row_has_no_volume(save, acquisition_of, log, is_old):
    path = save(evt_bytes(), SECOND)
    if log:
        save(LOG_HEADER + log, "day.sfl")
    if is_old:
        os.utime(path, (0, 0))
    acquisition = acquisition_of(path)
    assert acquisition.volume_ml is None
    assert "no log gives its duration and stream pressure" in acquisition.volume_problem


def test_a_file_with_nothing_in_focus_has_no_volume(save, acquisition_of):
    save(LOG_HEADER + log_line(FIRST), "day.sfl")
    acquisition = acquisition_of(save(evt_bytes([OFF_AXIS, NOISE]), FIRST))
    assert acquisition.volume_ml is None
    assert "none of its events is in focus" in acquisition.volume_problem


def test_a_damaged_log_is_named_once_and_the_others_are_used(save, evt, acquisition_of, caplog):
    save(b"\xff\xfe\x00\x01\n", "a.sfl")
    save(LOG_HEADER + log_line(FIRST), "b.sfl")
    assert acquisition_of(evt).seconds == acquisition_of(evt).seconds == 60
    assert caplog.text.count("a.sfl") == 1


@pytest.mark.parametrize(
    ("cells", "position"),
    [
        ("2130.00\t-15815.00", (21.5, -158.25)),
        ("0030.00\t-15815.00", (0.5, -158.25)),
        ("21.5\t201.75", (21.5, -158.25)),
        ("-999\t-999", (None, None)),
        ("21.5\t", (None, None)),
        ("95.5\t-158.25", (None, None)),
    ],
)
def test_positions_are_in_decimal_degrees_or_missing(save, evt, acquisition_of, cells, position):
    save(LOG_HEADER + log_line(FIRST, position=cells), "day.sfl")
    readings = acquisition_of(evt).readings
    assert (readings.get("latitude"), readings.get("longitude")) == position


def test_the_database_fills_the_gaps_in_the_log(save, evt, acquisition_of, tmp_path):
    save(LOG_HEADER + log_line(FIRST, position="\t"), "day.sfl")
    row = {"file": f"2020_061/{FIRST}", "file_duration": 90, "lat": 1.5, "lon": 2.5}
    acquisition = acquisition_of(evt, write_database(tmp_path / "cruise.db", sfl=[row]))
    assert (acquisition.seconds, acquisition.readings["latitude"]) == (60, 1.5)


@pytest.mark.parametrize("logged", ["2012_123/7.evt", "7.evt"])
def test_a_numbered_file_takes_its_date_from_the_log(save, acquisition_of, logged):
    path = save(evt_bytes(), "2012_123/7.evt")
    assert "neither its name nor a log gives its date" in acquisition_of(path).start_problem
    save(f"FILE\tDATE\tFILE DURATION\n{logged}\t2012-05-02T06:00:00+00:00\t180\n", "2012_123/day.sfl")
    assert acquisition_of(path).start == datetime(2012, 5, 2, 6, tzinfo=UTC)
