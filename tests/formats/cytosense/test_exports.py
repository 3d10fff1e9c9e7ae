import shutil
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from phytostream.errors import InputError
from phytostream.formats import open_events, read_events
from phytostream.formats.cytosense.companions import is_repeated_by_listmode
from phytostream.formats.registry import companions
from phytostream.formats.tables import blocks
from phytostream.ingest.finding import event_files
from tests.formats.cytosense import build

INFO = """\ufeffTrigger level (mV): 15,94\r
Smart Triggered!\r
\tFL Red Maximum > 2,5\r
\tFWS Total > 100\r
CytoUSB Block size: - (maxTimeOut: NaNs )\r
\r
Instrument: Simulated\r
Beam width: 5\r
Core speed: 2,2\r
Measurement date: 21/06/2024 06:00:00\r
Measurement duration: 60\r
Channel 1: Trigger1\r
Channel 2: FWS L\r
Channel 3: FWS R\r
Channel 4: SWS\r
  - sensitivity level: 60\r
Channel 5: FL Red  - TRIGGER\r
  - sensitivity level: 102\r
Total number of particles: 4000\r
Smart triggered number of particles: 2\r
Volume (μL): 60\r
"""
LISTMODE = "Particle ID,SWS Total,FL Red Total\n0,1.5,2.5\n1,3.5,4.5\n"
PULSES = "Particle ID,FWS,SWS\n0,1,2\n0,3,4\n0,1,1\n0,0,0\n0,0,0\n1,1,1\n1,5,5\n1,2,2\n1,1,1\n0,0,0\n0,0,0\n"
SAMPLE = "station 2024-06-21 05h59"
RESTING_ON_A_ZERO_SUM = ("Total", "Average", "Inertia", "Center of gravity", "Fill factor", "Asymmetry")


def by_id(events):
    return pl.DataFrame(events.values.astype(float), schema=events.channels, orient="row").sort("Particle ID")


def half_digit(values):
    """The most that rounding to four digits can have moved each value."""
    return 0.5 * 10 ** (np.floor(np.log10(np.abs(values) + 1e-30)) - 3)


@pytest.mark.parametrize(("sample", "particles", "channels"), [("Pond", 817, 72), ("R4", 7, 74)])
def test_features_of_real_pulses_match_their_listmode(real, tmp_path, sample, particles, channels):
    shutil.copy(real(f"{sample}*Info.txt"), tmp_path)
    ours = by_id(read_events(shutil.copy(real(f"{sample}*Pulses.csv"), tmp_path)))
    theirs = by_id(read_events(real(f"{sample}*Listmode.csv"))).drop_nans()
    ours = ours.join(theirs, "Particle ID", "semi", maintain_order="left")
    shared = [name for name in theirs.columns if name in ours.columns]
    assert (len(ours), len(shared)) == (particles, channels)
    assert set(theirs.columns) - set(shared) <= {
        "Arrival Time",
        *(f"Curvature {n}" for n in RESTING_ON_A_ZERO_SUM),
    }

    # The pulses are printed to four digits too, which can move a feature's last digit. It moves more where
    # the feature is a small difference, or where a point lies on the half maximum that a length is taken at.
    same_digits = []
    for name in shared:
        printed = theirs[name].to_numpy()
        error = np.abs(ours[name].to_numpy() - printed)
        same_digits.append(error <= 1.01 * half_digit(printed))
        assert np.mean(error <= 2e-3 * (np.abs(printed) + np.median(np.abs(printed)))) >= 0.99, name
    assert np.mean(same_digits) > 0.85


def test_a_cyz_and_its_export_have_the_same_instrument_trigger_and_time(cyz, pulses, save):
    settings = build.data_file(4000)
    settings["MeasurementInfo"]["NumberofParticles_smartTriggered"] = 2
    settings["MeasurementSettings"]["_smartTriggerSettings"] = [
        {"_channelName": "FWS", "_parameter": 1, "_minimumValue_single": 100.0},
        {"_channelName": "FL Red", "_parameter": 2, "_minimumValue_single": 2.5},
    ]
    build.write_cyz(cyz, pulses[:2], settings=settings, kind=build.SMART_TRIGGERED)
    native = open_events(cyz).acquisition
    save(INFO, f"{SAMPLE}_Info.txt")
    for content, kind in ((LISTMODE, "Listmode"), (PULSES, "Pulses")):
        export = open_events(save(content, f"{SAMPLE}_{kind}.csv")).acquisition
        assert (export.start, export.seconds, export.trigger) == (
            native.start,
            native.seconds,
            native.trigger,
        )
        assert (export.volume_ml, export.whole) == (pytest.approx(native.volume_ml), None)
        assert export.instrument.name == native.instrument.name
        assert export.instrument.gains["SWS Total"] == 60
        assert export.instrument.gains.items() <= native.instrument.gains.items()


def test_real_exports_name_their_triggers(real):
    triggers = [open_events(real(f"{name}*Listmode.csv")).acquisition.trigger for name in ("Pond", "R4")]
    assert triggers == ["Sidewards Scatter 30 mV, Fl Red Maximum > 10", "FL Red 15.94 mV"]


def test_older_info_files_name_the_trigger_on_a_line_of_its_own(save):
    save("Trigger Channel: FL Red\nTrigger level (mV): 25\n", "s_Info.txt")
    assert open_events(save(LISTMODE, "s_Listmode.csv")).acquisition.trigger == "FL Red 25 mV"


def test_a_real_export_folder_holds_one_sample_dated_by_its_name(real):
    (path,) = event_files([real("Export_*")])
    acquisition = open_events(path).acquisition
    assert (acquisition.start, acquisition.volume_ml) == (datetime(2024, 10, 11, 10, 29), None)


def test_an_export_with_no_info_takes_its_acquisition_from_the_cyz_above_it(real, tmp_path):
    original = shutil.copy(real("lexplore*.cyz"), tmp_path)
    (path,) = event_files([shutil.copytree(real("Export_*"), tmp_path / "Export")])
    export = open_events(path).acquisition
    native = open_events(original).acquisition
    assert (export.start, export.volume_ml, export.trigger) == (
        native.start,
        native.volume_ml,
        native.trigger,
    )
    assert export.instrument.gains["FL Red Total"] == 102
    assert original in map(str, companions(path))


@pytest.mark.parametrize(
    ("name", "volume_ml"), [("s", 0.1), ("s_Default (all)", 0.1), ("s_Synechococcus", None)]
)
def test_a_set_has_no_volume_even_where_the_info_gives_no_count(save, name, volume_ml):
    save("Volume (uL): 100\n", "s_Info.txt")
    assert open_events(save(LISTMODE, f"{name}_Listmode.csv")).acquisition.volume_ml == volume_ml


def test_particles_that_share_dated_arrival_times_are_one_sample(save):
    save(INFO, "s_Info.txt")
    rows = [f"{at},2024-06-21 06:00:{at // 20 * 5:02},{at}.5\n" for at in range(100)]
    file = open_events(save("Particle ID,Arrival Time,SWS Total\n" + "".join(rows), "s_Listmode.csv"))
    assert [(part.events, part.acquisition.volume_ml) for part in file.parts()] == [(100, 0.06)]


def test_pulses_are_an_event_file_unless_their_listmode_is_there(save, tmp_path):
    path = save(PULSES, "s_Pulses.csv")
    assert (event_files([tmp_path]), is_repeated_by_listmode(path)) == ([path], False)
    listmode = save(LISTMODE, "s_Listmode.csv")
    assert (is_repeated_by_listmode(path), is_repeated_by_listmode(listmode)) == (True, False)


def test_lengths_are_given_only_where_the_export_has_the_core_speed(save):
    path = save(PULSES, "s_Pulses.csv")
    assert "FWS Length" not in open_events(path).channels
    save("Beam width: 0,1 µm\nCore speed: 4m/s\n", "Settings/Parameter settings.txt")
    assert by_id(read_events(path))["FWS Length"].to_list() == pytest.approx([1.5, 35 / 24], rel=1e-3)


def test_a_particle_is_whole_across_blocks_of_the_table(save, monkeypatch):
    rows = [f"{at // 7 + 1},{at % 7 + 1},1\n" for at in range(700)]
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100)
    events = by_id(read_events(save("Particle ID,FWS,SWS\n" + "".join(rows), "s_Pulses.csv")))
    assert events["FWS Total"].to_list() == [28] * 100


@pytest.mark.parametrize("row", ["1,,5", "1,x,5", "1,5", ",5,5"])
def test_a_bad_row_makes_its_particle_invalid(save, row):
    events = by_id(read_events(save(PULSES.replace("1,5,5", row), "s_Pulses.csv")))
    np.testing.assert_array_equal(events["SWS Maximum"], [4, np.nan])


def test_pulses_with_no_particle_ids_are_refused(save):
    with pytest.raises(InputError, match="needs a column Particle ID"):
        open_events(save("FWS,SWS\n1,2\n", "s_Pulses.csv"))


def test_pulses_that_were_exported_unsmoothed_are_refused(save):
    save('<pulses export="true" output="csv" data="raw" />', "Settings/Export settings.xml")
    with pytest.raises(InputError, match="holds raw pulses; export the smoothed"):
        open_events(save(PULSES, "s_Pulses.csv"))
