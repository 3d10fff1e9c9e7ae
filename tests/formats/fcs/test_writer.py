from dataclasses import replace
from datetime import UTC, datetime

import flowio
import numpy as np
import pytest

from phytostream.errors import InputError
from phytostream.formats import Events, open_events, read_events
from phytostream.formats.events import Acquisition, Instrument
from phytostream.formats.fcs.header import fcs_header
from phytostream.formats.fcs.writer import FcsWriter, write_fcs

CHANNELS = ("FSC/H", "Größe")
ACQUISITION = Acquisition(
    Instrument("Cyto/Sense", "7", {"FSC/H": 412.5}),
    datetime(2024, 2, 29, 23, 59, 59, 123456, UTC),
    seconds=90_000.25,
    volume_ml=1 / 3,
    lost=4,
    ceilings={"Größe": 1023.5},
    name="A01 Bottle 7",
    trigger="FL Red 25",
    diluted=True,
)
VALUES = np.array([[1.5, np.nan], [-np.inf, 1e30], [0, 7]], np.float32)


def test_events_and_their_acquisition_come_back_exactly(tmp_path):
    write_fcs(path := tmp_path / "a.fcs", Events(VALUES, CHANNELS, ACQUISITION), {"note": "a/b", "$P1G": "9"})
    events = read_events(path)
    assert (events.channels, events.acquisition) == (CHANNELS, ACQUISITION)
    assert np.array_equal(events.values, VALUES, equal_nan=True)
    assert open_events(path).keywords["NOTE"] == "a/b"


def test_a_file_of_no_events_is_valid(tmp_path):
    write_fcs(path := tmp_path / "a.fcs", Events(VALUES[:0], CHANNELS))
    assert (read_events(path).values.shape, read_events(path).acquisition) == ((0, 2), Acquisition())


def test_a_recording_keeps_time_to_the_last_bit(tmp_path):
    elapsed = np.array([1e-9, 59.999999999999993, 1e6 / 3])
    with FcsWriter(path := tmp_path / "a.fcs", CHANNELS, timed=True) as writer:
        writer.append(VALUES, elapsed)
        writer.append(VALUES[:2], 1e6 / 3 + 0.1)
    assert read_events(path).elapsed.tolist() == [*elapsed, 1e6 / 3 + 0.1, 1e6 / 3 + 0.1]


def test_after_a_crash_the_synced_events_remain_and_writing_resumes(tmp_path, save):
    with FcsWriter(path := tmp_path / "a.fcs", CHANNELS) as writer:
        writer.append(VALUES)
        writer.acquisition = replace(ACQUISITION, lost=9)
        writer.sync()
        crashed = save(path.read_bytes() + b"half an event", "crashed.fcs")
    assert open_events(crashed).count == 3
    with pytest.raises(InputError, match="not a recording of 9 events"):
        FcsWriter.resume(crashed, 9)
    with FcsWriter.resume(crashed, 1) as writer:
        writer.append(VALUES[2:])
    events = read_events(crashed)
    assert (events.values[:, 0].tolist(), events.acquisition.lost) == ([1.5, 0], 9)
    assert crashed.stat().st_size == writer.size


def test_offsets_past_four_gigabytes_are_written_and_read(tmp_path):
    count = 600_000_000
    with (path := tmp_path / "sparse.fcs").open("wb") as file:
        file.seek(file.write(fcs_header(CHANNELS, count, Acquisition(), None)) + 8 * count)
        file.write(b"00000000")
    assert open_events(path).count == count
    path.unlink()


def test_other_programs_find_a_recordings_time_and_not_its_sources(tmp_path):
    with FcsWriter(path := tmp_path / "a.fcs", ("FSC", "TIME"), timed=True) as writer:
        writer.append(np.array([[5, 900], [6, 901]]), np.array([0.5, 1.25]))
    theirs = flowio.FlowData(str(path))
    assert theirs.pnn_labels[:3] == ["FSC", "Source TIME", "Time"]
    assert theirs.as_array()[:, theirs.time_index].tolist() == [0.5, 1.25]
    assert theirs.text["timestep"] == "1"


def test_a_recording_of_the_first_release_keeps_its_times_and_resumes(tmp_path):
    channels = ("FSC", "Time", "Elapsed", "Elapsed 2", "Elapsed 3")
    events = np.array([[5, 900, 1, 2**-40, 0]], "<f4")
    path = tmp_path / "a.fcs"
    path.write_bytes(fcs_header(channels, 1, Acquisition(), None) + events.tobytes())
    with FcsWriter.resume(path) as writer:
        writer.append(np.array([[6, 901]]), 2.1)
    assert read_events(path).elapsed.tolist() == [1 + 2**-40, 2.1]


@pytest.mark.parametrize("odd", [0, np.nan, np.inf])
def test_each_range_is_just_above_its_channels_values_even_after_resuming(tmp_path, odd):
    values = np.full((200, 3), [3e9, 99.5, -4], np.float32)
    values[70] = odd
    values[199, 1] = 120
    with FcsWriter(path := tmp_path / "a.fcs", "ABC") as writer:
        writer.append(values)
    with FcsWriter.resume(path) as writer:
        writer.append(np.ones((1, 3)))
    assert [open_events(path).keywords[f"$P{n}R"] for n in (1, 2, 3)] == ["3000000001", "121", "2"]


def test_the_header_has_room_for_the_largest_ranges(tmp_path):
    channels = tuple(f"C{n}" for n in range(500))
    write_fcs(path := tmp_path / "a.fcs", Events(np.full((1, 500), 3e38, np.float32), channels))
    assert float(open_events(path).keywords["$P500R"]) == pytest.approx(3e38)


def test_a_name_with_a_comma_is_written_without_it_and_read_with_it(tmp_path):
    write_fcs(path := tmp_path / "a.fcs", Events(VALUES, ("FL 530,30", "FL 530_30")))
    assert flowio.FlowData(str(path)).pnn_labels == ["FL 530_30", "FL 530_30 (2)"]
    assert open_events(path).channels == ("FL 530,30", "FL 530_30")


def test_the_checksum_field_closes_a_file_and_shows_that_its_zeros_are_events(tmp_path):
    write_fcs(path := tmp_path / "a.fcs", Events(np.zeros((20, 2)), CHANNELS))
    assert path.read_bytes()[int(open_events(path).keywords["$ENDDATA"]) + 1 :] == b"00000000"


def test_a_copy_keeps_the_doubts_about_its_start_and_volume(tmp_path):
    doubtful = Acquisition(start_problem="two dates", volume_problem="a subset")
    write_fcs(path := tmp_path / "a.fcs", Events(VALUES, CHANNELS, doubtful))
    assert open_events(path).acquisition == doubtful
