from datetime import UTC, datetime

import polars as pl
import pytest

from phytostream.errors import InputError
from phytostream.formats.tables.times import parse_times, row_times, time_columns

INSTANT = datetime(2024, 3, 25, 14, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25T14:05:00Z", "2024-03-25T09:05:00-05:00", "2024-03-25 14:05:00 UTC", "2024-03-25 15:05",
        "2024/03/25 15:05:00.000", "25/03/2024 15:05", "3/25/24 3:05:00 PM", "25.03.2024 15:05",
        "25-Mar-2024 15:05", "March 25, 2024 3:05 pm", "Mon, 25 Mar 2024 14:05:00 GMT",
        "20240325T150500", 1711375500, 1711375500000,
        45376 + 905 / 1440, datetime(2024, 3, 25, 15, 5), INSTANT,
    ],
)  # fmt: skip
def test_every_spelling_gives_the_same_instant(spelling):
    assert parse_times(pl.Series([spelling, None]), "Europe/Paris").to_list() == [INSTANT, None]


def test_one_plain_date_settles_the_order_of_the_column():
    assert parse_times(pl.Series(["03/04/2024", "13/04/2024"])).dt.month().to_list() == [4, 4]
    assert parse_times(pl.Series(["03/04/2024", "03/13/2024"])).dt.month().to_list() == [3, 3]


def test_the_hour_that_comes_twice_follows_the_order_of_the_rows():
    times = [
        f"2024-10-27 {clock}" for clock in ("01:40", "02:10", "02:40", "02:10", "02:40", "02:55", "03:10")
    ]
    assert (
        parse_times(pl.Series(times), "Europe/Paris").diff().dt.total_minutes()[1:].to_list()
        == [30] * 4 + [15] * 2
    )


@pytest.mark.parametrize(
    ("text", "zone", "cause"),
    [
        ("03/04/2024", "UTC", "day first or month first"),
        ("2024-02-30", "UTC", "'2024-02-30' in row 1"),
        ("2024-03-31 02:30", "Europe/Paris", "which the clocks skip"),
        ("2024-03-31", "Europe/Atlantis", "is no time zone"),
    ],
)
def test_a_doubtful_time_is_refused_with_the_cause(text, zone, cause):
    with pytest.raises(InputError, match=cause):
        parse_times(pl.Series([text]), zone)


@pytest.mark.parametrize(
    "columns",
    [
        {"time_local": "2024-03-25 16:05", "time_utc": "2024-03-25 14:05"},
        {"ship time": "2024-03-25 16:05", "stamp": "2024-03-25 14:05"},
        {"datetime": "2024-03-25 16:05", "Date (GMT)": "2024-03-25", "Time (GMT)": "14:05"},
        {"date": 45376, "time": "14:05"},
    ],
)
def test_the_time_is_taken_from_the_columns_that_give_it_best(columns):
    frame = pl.DataFrame([columns])
    assert row_times(frame, time_columns(frame), "UTC", "table.csv").to_list() == [INSTANT]
