"""The kinds of damage that fuzzing found, each in its smallest form."""

import numpy as np
import pytest

from phytostream.errors import InputError
from phytostream.formats import Events, open_events, read_events
from phytostream.formats.fcs.writer import FcsWriter, write_fcs

pytestmark = pytest.mark.filterwarnings("error")
SIGNALLING_NAN = np.array(0x7FA00000, "<u4").view("<f4")


@pytest.fixture
def float_fcs(fcs_bytes, save):
    def write(values, keywords, channel="Time"):
        data = np.array(values, "<f4").tobytes()
        return save(fcs_bytes(data, [(channel, 32, 65536)], {"$DATATYPE": "F", **keywords}), "a.fcs")

    return write


@pytest.mark.parametrize("junk", [(3e9, 3e36), (-3e9, -3e36), (SIGNALLING_NAN, np.inf)])
def test_junk_in_the_time_channel_moves_no_event(float_fcs, junk):
    path = float_fcs([0, 1, 2, *junk, 3, 4], {"$TIMESTEP": 1})
    assert read_events(path).elapsed.tolist() == [0, 1, 2, 2, 2, 3, 4]


@pytest.mark.parametrize("absurd", ["1e38", "1e308", "1e-320"])
def test_absurd_numbers_are_missing(float_fcs, absurd):
    keywords = dict.fromkeys(("$VOL", "$LOST", "#ACQUISITIONTIMEMILLI"), absurd)
    events = read_events(float_fcs([0, 1, 2], keywords))
    assert (events.acquisition.volume_ml, events.acquisition.seconds, events.acquisition.lost) == (
        None,
        None,
        0,
    )
    assert events.elapsed is None


def test_a_vanishing_gain_is_no_gain(float_fcs):
    events = read_events(float_fcs([5], {"$P1G": "1e-320"}, "FSC"))
    assert (events.values.item(), events.acquisition.ceilings) == (5, {"FSC": 65535})


@pytest.mark.parametrize("key", ["$P1B", "$TOT"])
def test_a_huge_number_does_not_flood_the_message(float_fcs, key):
    path = float_fcs([5], {key: "1e308", "$ENDDATA": 0})
    path.write_bytes(path.read_bytes().replace(b"    1004", b"       0"))
    with pytest.raises(InputError) as raised:
        open_events(path)
    assert len(str(raised.value)) < len(str(path)) + 150


def test_a_value_beyond_float32_is_written_as_infinite(tmp_path):
    write_fcs(path := tmp_path / "a.fcs", Events(np.array([[1e300]]), ("FSC",)))
    assert read_events(path).values.item() == np.inf


def test_a_damaged_recordings_times_stay_finite_and_in_order(tmp_path):
    with FcsWriter(path := tmp_path / "a.fcs", ("FSC",), timed=True) as writer:
        writer.append(np.ones((6, 1)), np.array([0, np.nan, 8, 9, 1e-19, 1e-10]))
    assert read_events(path).elapsed == pytest.approx([0, 0, 8, 9, 9, 9])


def test_control_characters_in_a_keyword_do_not_reach_the_message(float_fcs):
    with pytest.raises(InputError, match="no DATA offsets fit") as raised:
        open_events(float_fcs([5], {"$TOT": "\f\n\f12"}))
    assert str(raised.value).isprintable()
