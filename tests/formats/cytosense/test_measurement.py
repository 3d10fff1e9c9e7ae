import json
from datetime import datetime

import numpy as np
import pytest

from phytostream.formats import open_events
from tests.formats.cytosense import build
from tests.formats.cytosense.build import data_file, enum, net_list, ticks, write_cyz

PUMPED_ML = build.FLOW * build.SECONDS / 1000
RED_RULE = {"_channelName": "FL Red", "_parameter": enum(2), "_minimumValue_single": 2.5}
SIZE_RULE = {"_channelName": "FWS", "_parameter": enum(1), "_minimumValue": 100}


@pytest.fixture
def acquire(cyz, pulses):
    """The acquisition of a file of 40 particles with these settings."""

    def read(settings, kind=build.ALL_PARTICLES):
        write_cyz(cyz, pulses, settings=settings, kind=kind)
        return open_events(cyz).acquisition

    return read


def test_inspect_shows_the_lakes_measurement(real, cli):
    report = json.loads(cli("inspect", real("lexplore*.cyz"), "--json").stdout)
    assert (report["events"], report["start"], report["seconds"]) == (589, "2024-10-11T10:29:30", 155)
    assert report["instrument"] == "Geneve"
    gains = {channel["name"]: channel["gain"] for channel in report["statistics"]}
    assert (gains["FWS Total"], gains["SWS Total"], gains["FL Red Length"]) == (None, 60, 102)


def test_a_real_set_knows_the_volume_that_the_makers_give_for_its_whole(real):
    acquisition = open_events(real("* 2017-*.cyz")).acquisition
    assert acquisition.volume_ml is None
    assert acquisition.whole == (36_851, pytest.approx(0.0238877, abs=1e-7))
    assert acquisition.instrument.gains["SWS HS Total"] != acquisition.instrument.gains["SWS LS Total"]


def test_only_the_water_that_passed_while_the_instrument_was_free_is_analysed(acquire):
    acquisition = acquire(data_file(40))
    assert acquisition.volume_ml == pytest.approx(PUMPED_ML / 2)
    assert (acquisition.start, acquisition.seconds) == (datetime(2024, 6, 21, 6), 60)
    assert (acquisition.trigger, acquisition.lost, acquisition.whole) == ("FL Red 15.94 mV", 0, None)


def test_the_newer_electronics_count_their_own_triggers(acquire):
    settings = data_file(40)
    settings["CytoSenseSetting"] |= {"hasFJDataElectronics": True, "triggerlevelConstant": 0.125}
    settings["MeasurementSettings"] |= {
        "_TriggerLevelsFJ": np.full(len(build.NAMES), 201, np.int32),
        "_actualSamplePumpSpeedSetting": 40,
    }
    settings["MeasurementInfo"]["MeasurementCounters"] = {"ValidTriggerCount": 50}
    acquisition = acquire(settings)
    assert acquisition.volume_ml == pytest.approx(2 * PUMPED_ML * 40 / 50)
    assert acquisition.trigger == "FL Red 25.13 mV"


@pytest.mark.parametrize(
    ("rules", "combination", "words"),
    [
        ([RED_RULE], 0, "FL Red Maximum > 2.5"),
        ([SIZE_RULE, RED_RULE], 0, "FL Red Maximum > 2.5 and FWS Total > 100"),
        ([SIZE_RULE, RED_RULE], 1, "FL Red Maximum > 2.5 or FWS Total > 100"),
    ],
)
def test_a_smart_trigger_keeps_the_whole_volume_and_is_a_series_of_its_own(
    acquire, rules, combination, words
):
    settings = data_file(4000)
    settings["MeasurementInfo"]["NumberofParticles_smartTriggered"] = 40
    settings["MeasurementSettings"]["_smartTriggerSettings"] = rules
    settings["MeasurementSettings"]["_smartTriggerCombinationType"] = enum(combination)
    acquisition = acquire(settings, build.SMART_TRIGGERED)
    assert acquisition.volume_ml == pytest.approx(PUMPED_ML / 2)
    assert (acquisition.lost, acquisition.whole, acquisition.trigger) == (
        0,
        None,
        f"FL Red 15.94 mV, {words}",
    )


def test_a_file_that_lacks_recorded_particles_has_no_volume_of_its_own(acquire):
    acquisition = acquire(data_file(80))
    assert (acquisition.volume_ml, acquisition.whole) == (None, (80, pytest.approx(PUMPED_ML / 2)))


def test_a_measurement_of_the_bead_reservoir_is_not_pooled_with_water(real):
    assert open_events(real("beads reservoir*")).acquisition.trigger == "SWS 30 mV, bead reservoir"


@pytest.mark.parametrize(
    ("part", "missing"),
    [("CytoSenseSetting", "DCSamplePump"), ("CytoSenseSetting", "PIC"), ("MeasurementInfo", "sensorLogs")],
)
def test_without_a_calibrated_pump_or_a_counter_there_is_no_volume(acquire, part, missing):
    settings = data_file(40)
    del settings[part][missing]
    acquisition = acquire(settings)
    assert acquisition.volume_ml is None
    assert "no analysed volume" in acquisition.volume_problem


def test_the_position_is_the_valid_fix_nearest_to_the_middle(acquire):
    sentences = {
        0: "GPGGA,060000,1000.000,N,01000.000,E,1,08,0.9,5.4,M,46.9,M,,",
        25: "INGGA,060025,4807.038,S,01131.000,W,1,08,0.9,5.4,M,46.9,M,,",
        29: "GPGGA,060029,0000.000,N,00000.000,E,0,00,,,M,,M,,",
        30: "GPGGA,060030,2000.000,N,02000.000,E,1,08,0.9,5.4,M,46.9,M,,*00",
        31: "GPGGA,0600",
    }
    settings = data_file(40)
    fixes = [{"_string": sentence, "_timestamp": ticks(seconds)} for seconds, sentence in sentences.items()]
    settings["MeasurementInfo"]["_GPSData"] = net_list(fixes)
    assert acquire(settings).readings == pytest.approx({"latitude": -48.1173, "longitude": -11.516667})


def test_a_counter_that_saw_far_fewer_particles_than_were_recorded_gives_no_volume(acquire):
    settings = data_file(40)
    settings["MeasurementInfo"]["sensorLogs"]["PICConcentration"] = build.sensor_log([30], [0.1])
    assert acquire(settings).volume_ml is None


@pytest.mark.parametrize(
    "odd", [None, "text", True, -1, 1e308, np.uint64(2**64 - 1), np.full(300, 1e308), [None]]
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_settings_of_the_wrong_type_or_size_give_no_gain_and_no_volume(acquire, odd):
    settings = data_file(40)
    settings["CytoSenseSetting"]["DCSamplePump"]["_byteToSpeed"] = odd
    settings["CytoSenseSetting"]["channels"][3]["_PMT_id"] = odd
    settings["MeasurementSettings"]["_PMTlevels"] = np.zeros(8, np.uint8)
    acquisition = acquire(settings)
    assert (acquisition.volume_ml, acquisition.instrument.gains) == (None, {})
