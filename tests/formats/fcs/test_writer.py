from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from phytostream.errors import InputError
from phytostream.formats import Events, open_events, read_events
from phytostream.formats.events import Acquisition, Instrument
from phytostream.formats.fcs.writer import FcsWriter, fcs_header, write_fcs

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
        file.truncate(file.write(fcs_header(CHANNELS, count, Acquisition(), None)) + 8 * count)
    assert open_events(path).count == count
    path.unlink()
