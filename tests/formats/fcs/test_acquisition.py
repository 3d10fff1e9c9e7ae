from datetime import datetime

import pytest

from phytostream.formats import open_events
from phytostream.formats.events import Instrument


@pytest.mark.parametrize(
    "date",
    ["25-OCT-2021", "25-Oct-21", "2021-Oct-25", "25 Okt 2021", "25-10-2021", "2021-10-25", "Oct 25, 2021"],
)
def test_dates_are_read_in_every_spelling(timed_fcs, date):
    assert open_events(timed_fcs([0], DATE=date, BTIM="09:05:01")).acquisition.start == datetime(
        2021, 10, 25, 9, 5, 1
    )


@pytest.mark.parametrize(
    ("date", "clock", "problem"),
    [
        ("05//06//2024", "09:05:01", "'05/06/2024' could be 2024-05-06 or 2024-06-05"),
        ("31-FEB-2024", "09:05:01", "is not a date"),
        ("last week", "09:05:01", "is not a date"),
        ("05-JUN-2024", "25:00:00", "is not a time of day"),
    ],
)
def test_a_start_that_is_ambiguous_or_unreadable_is_not_guessed(timed_fcs, date, clock, problem):
    acquisition = open_events(timed_fcs([0], DATE=date, BTIM=clock)).acquisition
    assert acquisition.start is None
    assert problem in acquisition.start_problem
    assert "timed.fcs: " in acquisition.start_problem


@pytest.mark.parametrize("date", ["13//06//2024", "06//13//2024", "06//06//2024", "5//Jun//24", "NA", None])
def test_a_date_with_one_meaning_or_no_date_is_no_problem(timed_fcs, date):
    assert open_events(timed_fcs([0], DATE=date, BTIM="09:05:01")).acquisition.start_problem is None


@pytest.mark.parametrize(
    ("begin", "end", "seconds"),
    [
        ("10:00:00:30", "10:00:01.75", 1.25),
        ("10:00:00:509", "10:00:01", 0.491),
        ("23:59:30", "00:00:15", 45),
        ("11:59:00 AM", "12:01:00 PM", 120),
        ("10:00:00", "10:00:00", None),
        ("10:00:01", "10:00:00", None),
    ],
)
def test_duration_is_right_across_fractions_and_midnight(timed_fcs, begin, end, seconds):
    assert open_events(timed_fcs([0], BTIM=begin, ETIM=end)).acquisition.seconds == seconds


def test_fcs_32_times_keep_their_zone(timed_fcs):
    path = timed_fcs([0], BEGINDATETIME="2024-03-01T23:00:00+02:00", ENDDATETIME="2024-03-02T22:00:00Z")
    acquisition = open_events(path).acquisition
    assert (acquisition.start.isoformat(), acquisition.seconds) == ("2024-03-01T23:00:00+02:00", 25 * 3600)


def test_volume_and_losses_come_from_real_files(data):
    cytoflex = open_events(data / "fcs" / "cytoflex_s.fcs").acquisition
    assert (cytoflex.volume_ml, cytoflex.lost) == (pytest.approx(0.005062274), 43)
    assert (cytoflex.instrument.name, cytoflex.instrument.serial) == ("CytoFLEX S", "AD10019")
    assert open_events(data / "fcs" / "cytek_nl2000.fcs").acquisition.volume_ml == pytest.approx(0.0366)
    fortessa = open_events(data / "fcs" / "fortessa.fcs").acquisition
    assert (fortessa.volume_ml, fortessa.instrument.gains["FSC-A"], fortessa.ceilings["FSC-A"]) == (
        None,
        538,
        262143,
    )


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (Instrument("BD Accuri C6,2.5.1", None, {"fl1 a": 400, "FL9": 1}), None),
        (Instrument(), None),
        (Instrument("Accuri C6 Plus"), "instrument Accuri C6 Plus, not Accuri C6"),
        (Instrument("Accuri C6", "8"), "instrument serial number 8, not 7"),
        (Instrument(gains={"FL1-A": 410}), "other detector gains (FL1-A 410, not 400)"),
        (Instrument(gains={"FL2-A": 1}), None),
    ],
)
def test_instruments_differ_only_by_what_both_record_of_the_channels_in_use(other, difference):
    ours = Instrument("Accuri C6", "7", {"FL1-A": 400, "FL2-A": 500})
    assert ours.difference(other, ["FL1-A"]) == difference
