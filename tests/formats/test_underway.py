"""Logs that are tables, in the layouts that ships' loggers write."""

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from phytostream.errors import InputError
from tests.formats.logs import read

ROWS = [(11.75, "2024-05-14 09:59:30"), (12.0, "2024-05-14 10:00:30")]
CLEAN = "time,temp\n2024-05-14 09:59:30,11.75\n2024-05-14 10:00:30,12.0\n"
LAYOUTS = {
    "clean": CLEAN,
    "no last newline": CLEAN[:-1],
    "decimal commas": "Date;Time;temp\n14.05.2024;09:59:30;11,75\n14.05.2024;10:00:30;12,0\n",
    "hhmmss": "date,time,temp\n2024-05-14,095930,11.75\n2024-05-14,100030,12.0\n",
    "hhmmss with no zero": "date,time,temp\n20240514,95930.00,11.75\n20240514,100030.00,12.0\n",
    "yyyymmdd": "date,time,temp\n20240514,09:59:30,11.75\n20240514,10:00:30,12.0\n",
    "ddmmyy": "utc,date,temp\n095930,140524,11.75\n100030,140524,12.0\n",
    "yymmdd": "yymmdd,hhmmss,temp\n240514,095930,11.75\n240514,100030,12.0\n",
    "fourteen digits": "time,temp\n20240514095930,11.75\n20240514100030,12.0\n",
    "Unix time": "time,temp\n1715680770,11.75\n1715680830,12.0\n17156",
    "a spreadsheet's days": "time,temp\n45426.416319,11.75\n45426.417014,12.0\n",
    "six columns": "year,month,day,hour,min,sec,temp\n2024,5,14,9,59,30,11.75\n2024,5,14,10,0,30,12.0\n",
    "SeaFlow's names": "FILE\ttemp\n2024-05-14T09-59-30+00-00\t11.75\n2024-05-14T10-00-30+00-00\t12.0\n",
    "days and a clock": "date,time,temp\n45426,09:59:30,11.75\n45426,10:00:30,12.0\n",
    "an offset in the name": "time (UTC-3),temp\n2024-05-14 06:59:30,11.75\n2024-05-14 07:00:30,12.0\n",
    "cut in the time": CLEAN + "2024-05-14 10:0",
    "cut in the reading": CLEAN + "2024-05-14 10:01:30,1",
    "a header after a restart": CLEAN.replace("75\n", "75\ntime,temp\n"),
    "two lines run together": CLEAN + "2024-05-14 10:01:30,12024-05-14 10:09:30,12.5\n",
    "a line cut in its date": CLEAN.replace("75\n", "75\n2024-05-1\n"),
    "a power cut": CLEAN.replace("75\n", "75\n\0\0\0\0\0\0\0\0"),
    "Campbell": CLEAN.replace(
        "time,temp", '"TOA5","ship","CR1000","1"\n"TIMESTAMP","temp"\n"TS","C"\n"","Avg"'
    ),
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_readings(save, content):
    assert read(save(content)).rows() == ROWS


def test_a_log_may_be_a_workbook_or_parquet(save, tmp_path):
    frame = pl.read_csv(save(CLEAN), try_parse_dates=True)
    frame.write_parquet(tmp_path / "log.parquet")
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        frame.write_excel(book)
    assert read(tmp_path / "log.parquet").rows() == read(tmp_path / "log.xlsx").rows() == ROWS


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("time_local,time_utc", ["2024-05-14 23:30,2024-05-14 21:30", "2024-05-15 00:30,2024-05-14 22:30"]),
        ("time,stamp", ["2024-05-14 20:30,2024-05-14T21:30Z", "2024-05-14 21:30,2024-05-14T22:30Z"]),
        ("datetime,utc", ["2024-05-14 23:30,21:30", "2024-05-15 00:30,22:30"]),
        ("date,time,time_utc", ["2024-05-14,23:30,21:30", "2024-05-15,00:30,22:30"]),
        ("date,time,time_utc", ["2024-05-14,23:30,21:30", "2024-05-14,00:30,22:30"]),
    ],
)
def test_utc_wins_over_a_local_clock_and_over_the_zone_that_was_given(save, header, rows):
    content = "".join(
        f"{line},{reading}\n" for line, reading in zip([header, *rows], ["temp", 1, 2], strict=True)
    )
    assert read(save(content), "Europe/Oslo")["at"].to_list() == [
        "2024-05-14 21:30:00",
        "2024-05-14 22:30:00",
    ]


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("lat,lon", "50.102,-4.14"),
        ("lat,lon", "5.0102E+01,-4.14E+00"),
        ("lat,lon", "50.102N,4.14W"),
        ("lat,lon", "50 06.12 N,004 08.40 W"),
        ("lat,lon", "N 50°06.12',W 4°08.40'"),
        ("lat,lon", "50°06'07.2''N,4°08'24''W"),
        ("lat,lon", "50:06:07.2,-4:08:24"),
        ("lat,lon", "5006.12N,00408.40W"),
        ("gps_lat,gps_lon", "5006.12,-408.4"),
        ("lat,ns,lon,ew", "5006.120,N,00408.400,W"),
        ("Lat,Lat_dir,Lon,Lon_dir", "50.102,N,4.14,W"),
        ("lat,lon,N/S,E/W", "50.102,4.14,North,West"),
        ("lat_deg,lat_min,ns,lon_deg,lon_min,ew", "50,6.12,N,4,8.4,W"),
        ("Lat (deg N),Lon (deg W)", "50.102,4.14"),
    ],
)
def test_every_form_of_a_position_gives_decimal_degrees(save, names, cells):
    frame = read(save(f"time,{names}\n2026-05-04T12:35:00Z,{cells}\n")).drop("at")
    assert frame.rows() == [pytest.approx((50.102, -4.14))]


def test_each_pair_of_position_columns_has_its_own_form(save):
    header = "time,lat,lon,lat_dd,lon_dd,long_counts\n"
    rows = "2026-05-04 12:35,5006.12,-8.4,50.102,-0.14,1234\n2026-05-04 12:36,0,0,0,0,1235\n"
    frame = read(save(header + rows)).drop("at")
    assert frame.rows() == [(50.102, -0.14, 50.102, -0.14, 1234), (None, None, None, None, 1235)]


@pytest.mark.parametrize("latitude", ["-158.1", "33 06.12 Z", "33 61 N", "33.1 W", "33.1-"])
def test_what_could_be_another_place_is_no_position(save, latitude):
    assert read(save(f"time,lat,lon\n2026-05-04 12:35,{latitude},22.5\n")).row(0)[:2] == (None, 22.5)


def test_what_is_no_reading_is_a_gap_and_is_reported(save, caplog):
    rows = ["-158.1,22.5,33.5,-3000", "-999,95,-999,-9999", "-158.2,22.6,ERR,-3100", "-158.3,22.7,33.6,-3200"]
    content = "".join(f"2024-05-01 10:0{minute},{row}\n" for minute, row in enumerate(rows))
    frame = read(save("time,lon,lat,salinity,floor\n" + content + "2024-05-01 10:0"))
    assert frame.drop("at").rows()[1:3] == [(None, None, None, None), (-158.2, 22.6, None, -3100)]
    for note in ("last line is unfinished", "'95' are no position", "'ERR'", "-9999 is taken for a gap"):
        assert note in caplog.text


def test_a_byte_that_is_not_utf8_costs_only_its_own_character(save):
    frame = read(save(CLEAN.replace("temp", "temp (°C)").encode("cp1252")))
    assert (frame.columns[0], frame.rows()) == ("temp (\ufffdC)", ROWS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("time,temp\n35970,1\n36030,2\n", "no column of dates and times"),
        (
            "date,time,temp\n2024-05-14,9.5,1\n2024-05-14,10.5,2\n",
            "none of time, temp reads as a time of day",
        ),
        ("date,time,temp\n" + "2024-05-14,35970,1\n" * 4, "write it as 2024-03-31 14:05:00"),
        ("date,time,temp\n2024-05-14,1000,1\n2024-05-15,1001,2\n", "has dates with no times"),
        ("time,temp\n03/04/2024 10:00,1\n", "day first or month first"),
        ("time,temp\n", "has no rows yet"),
    ],
)
def test_a_log_whose_times_are_in_doubt_is_refused_with_the_cause(save, content, cause):
    with pytest.raises(InputError, match=f"table.csv: .*{cause}"):
        read(save(content))


CELLS = [
    "",
    "N",
    "1",
    "-999",
    "095930",
    "140524",
    "4807.038",
    "45426.5",
    "10:00",
    "2024-05-14",
    "2024-05-14 10:00",
]
NAMES = ["date", "time", "utc", "time_utc", "lat", "lat_min", "lon", "temp"]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(NAMES), min_size=1, max_size=4),
    st.lists(st.lists(st.sampled_from(CELLS), min_size=3, max_size=4), max_size=3),
)
def test_any_log_gives_readings_or_an_input_error(tmp_path_factory, names, rows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(",".join(row) for row in [names, *rows]))
    try:
        assert len(read(path)) <= len(rows)
    except InputError as error:
        assert "any.csv" in str(error)  # noqa: PT017
