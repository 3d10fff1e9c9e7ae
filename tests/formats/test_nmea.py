"""Logs of NMEA sentences."""

import numpy as np
import pynmea2
import pytest

from phytostream.errors import InputError
from phytostream.store.underway import join, read_log
from tests.formats.logs import fixes, read, sentence

NOON = 1_715_688_000  # of 14 May 2024
PLACE = "4807.038,N,01131.000,W"


def gga(clock, place=PLACE, quality=1):
    return sentence(f"GPGGA,{clock},{place},{quality},10,0.8,36.1,M,41.5,M,,")


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("GPS_20121104_134730.log", ("2012-11-04 13:47:30", 55.672033, 12.521430)),
        ("GPS_GERALD_2023-04-28 23h59.log", ("2023-04-29 00:01:48", 40.993567, 4.584717)),
    ],
)
def test_a_real_log_gives_each_window_the_fix_that_parsing_every_line_gives(data, name, first):
    path = data / "nmea" / name
    assert read(path).select("at", "latitude", "longitude").row(0) == pytest.approx(first)
    lines = [line for line in path.read_text().splitlines() if line[3:6] in ("GGA", "RMC")]
    every = [pynmea2.parse(line) for line in lines]
    clocks = np.array(
        [3600 * fix.timestamp.hour + 60 * fix.timestamp.minute + fix.timestamp.second for fix in every]
    )
    clocks = clocks + [fix.timestamp.microsecond / 1e6 for fix in every]
    series = read_log(path, 60)
    middles = np.arange(series[0].first // 60, series[0].last // 60) * 60 + 30
    nearest = np.abs(clocks - middles[:, None] % 86_400).argmin(axis=1)
    assert join(series, middles, 60)["latitude"] == pytest.approx(
        [every[at].latitude for at in nearest], abs=1e-9
    )


def test_a_sentence_with_no_time_takes_that_of_the_fix_before_it(save):
    joined = join(read_log(save(fixes(NOON, 120)), 60), np.array([NOON + 30, NOON + 90]), 60)
    assert joined["water_temperature"].tolist() == [(NOON + 30) % 997 / 100, (NOON + 90) % 997 / 100]


def test_the_date_carries_back_to_the_first_fix_and_on_across_midnight(save):
    content = gga("235800") + sentence("GPZDA,235900,31,12,2023,00,00") + gga("000100")
    assert read(save(content)).drop_nulls()["at"].to_list() == ["2023-12-31 23:58:00", "2024-01-01 00:01:00"]


def test_a_fix_after_a_long_silence_takes_the_date_that_follows_it(save):
    days = [gga("120000") + sentence(f"GPZDA,120000,{day},05,2024,00,00") for day in (14, 15)]
    content = "".join(days) + gga("130000") + sentence("GPZDA,130100,19,05,2024,00,00")
    frame = read(save(content))
    assert {at[:10] for at in frame["at"]} == {"2024-05-14", "2024-05-15", "2024-05-19"}
    assert frame.drop_nulls()["at"][-1] == "2024-05-19 13:00:00"


def test_a_loggers_stamp_gives_only_the_day(save):
    content = "05/15/2024,01:30:07.123," + gga("233000")
    assert read(save(content))["at"].to_list() == ["2024-05-14 23:30:00"]


@pytest.mark.parametrize(
    "bad",
    [
        gga("120031", quality=0),
        gga("120031", place=",,,"),
        gga("120031", place="9907.038,N,01131.000,W"),
        gga("990031"),
        gga("120031").replace("4807", "4907"),
        gga("120031")[:-9] + "\n",
        gga("120031")[:30],
        sentence(f"GPRMC,120031,V,{PLACE},0,0,060180,,"),
        sentence("GPZDA,120031,,,,,"),
        "\xff\x00 noise\n",
    ],
)
def test_a_void_or_damaged_sentence_is_left_out(save, bad):
    good = fixes(NOON, 3)
    assert read(save((good + bad).encode("latin-1"))).equals(read(save(good, "good.log")))


def test_sentences_with_no_date_are_refused_with_the_remedy(save):
    with pytest.raises(InputError, match="have no date; log RMC or ZDA"):
        read(save(gga("120000")))
