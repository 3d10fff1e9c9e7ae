import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from phytostream.formats import open_events, read_events
from phytostream.formats.cytosense import multiplexed
from tests.formats.cytosense import build, reference
from tests.formats.cytosense.build import (
    data_file,
    enum,
    net_list,
    write_cyz,
    write_multiplexed,
    write_segments,
)


def column(events, name):
    return events.values[:, events.channels.index(name)]


def test_the_lakes_file_gives_its_exports_ids_and_totals(real):
    native = read_events(real("lexplore*.cyz"))
    export = read_events(real("lexplore*Listmode.csv"))
    assert (len(native), len(export.channels)) == (589, 7)
    assert column(native, "Particle ID").tolist() == column(export, "Particle ID").tolist()
    for name in export.channels[1:]:
        np.testing.assert_allclose(column(native, name), column(export, name), rtol=1e-3)
    assert np.isfinite(native.values).all()


@pytest.mark.parametrize(("year", "count"), [(2010, 0), (2012, 169), (2017, 535), (2021, 0)])
def test_real_files_of_every_layout_give_their_recorded_counts(real, year, count):
    file = open_events(real(f"* {year}-*.cyz"))
    assert (file.count, len(file.read()), file.acquisition.start.year) == (count, count, year)


def test_the_sectioned_layout_is_named_and_gives_no_values(real, caplog):
    events = read_events(real("* 2012-*.cyz"))
    assert np.isnan(events.values[:, 1:]).all()
    assert "sectioned layout" in events.acquisition.volume_problem
    assert "sectioned layout" in caplog.text


def test_real_beads_in_the_multiplexed_layout_are_alike(real):
    beads = read_events(real("* 2017-*.cyz"))
    low, middle, high = np.percentile(column(beads, "FL Orange HS Total"), [25, 50, 75])
    assert high - low < 0.3 * middle
    assert 55 < beads.elapsed[-1] < 61


def test_features_equal_the_plain_reference_at_every_length(cyz):
    random = np.random.default_rng(0)
    lengths = (3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 700)
    pulses = [random.choice([0, *range(120, 150)], (len(build.NAMES), n)).astype(np.uint8) for n in lengths]
    pulses += build.simulate_pulses(20)
    write_cyz(cyz, pulses)
    events = read_events(cyz)
    assert len(events.channels) == 3 + 6 * 14 + 8
    for particle, row in zip(pulses, events.values, strict=True):
        signals = reference.signals(particle)
        expected = {
            f"{signal} {name}": value
            for signal, pulse in signals.items()
            for name, value in reference.features(pulse, signals["SWS"]).items()
        }
        assert row[1] == particle.shape[1]
        for name, value in zip(events.channels[3:], row[3:], strict=True):
            assert value == pytest.approx(expected[name], rel=1e-3, abs=1e-5), name


@pytest.mark.parametrize(
    ("packing", "byte", "millivolts"),
    [
        (1, 0x3F, 1.875),
        (1, 0xFF, 7936),
        (2, 0x3F, 7.875),
        (2, 0x40, 8.25),
        (2, 0xB0, 1040),
        (2, 0xFF, 8128),
        (10, 9, 4.5),
    ],
)
def test_the_newer_electronics_have_scales_of_their_own(cyz, packing, byte, millivolts):
    settings = data_file(1)
    settings["CytoSenseSetting"]["hasFJDataElectronics"] = True
    settings["MeasurementSettings"]["_channelDataConversion"] = [enum(packing)] * len(build.NAMES)
    write_cyz(cyz, [np.full((len(build.NAMES), 10), byte, np.uint8)], settings=settings)
    events = read_events(cyz)
    assert column(events, "SWS Maximum") == millivolts
    assert column(events, "SWS Number of cells") == 0


def test_chunks_of_any_size_hold_the_same_events_and_times(cyz, pulses):
    write_cyz(cyz, pulses, particles=100)
    whole = read_events(cyz)
    chunks = list(open_events(cyz).chunks(33, timed=True))
    assert [len(chunk) for chunk in chunks] == [33, 33, 33, 1]
    np.testing.assert_array_equal(np.vstack([chunk.values for chunk in chunks]), whole.values)
    np.testing.assert_allclose(np.hstack([chunk.elapsed for chunk in chunks]), np.arange(1, 101) * 0.6, 1e-6)
    assert column(whole, "Particle ID").tolist() == list(range(100))


def test_a_clock_that_steps_back_gives_no_elapsed_time(cyz, pulses):
    write_segments(cyz, [build.Segment(pulses[:3]).to_bytes([0, 1, 2], [30, 40, 10])], data_file(3))
    events = read_events(cyz)
    assert (events.elapsed, events.disordered_span) == (None, 30)


def test_a_segment_whose_particles_have_clusters_gives_the_same_events(cyz, pulses):
    write_cyz(cyz, pulses)
    plain = read_events(cyz)
    particles = [
        {
            "_chdata": list(pulse),
            "_clusterInfo": {"name": "a"},
            "_ID": at,
            "_timeOfArrival": build.ticks(time),
        }
        for at, (pulse, time) in enumerate(zip(pulses, plain.elapsed, strict=True))
    ]
    write_segments(cyz, [build.stream({"_particles": net_list(particles)})], data_file(len(pulses)))
    np.testing.assert_array_equal(read_events(cyz).values, plain.values)


def test_segments_that_were_written_twice_are_read_once(cyz, pulses):
    segments = [build.Segment(pulses[:2]).to_bytes(ids, ids) for ids in ([0, 1], [0, 1], [2, 3], [2, 3])]
    write_segments(cyz, segments, data_file(4))
    assert column(read_events(cyz), "Particle ID").tolist() == [0, 1, 2, 3]


def test_a_particle_with_pulses_too_short_or_uneven_is_invalid(cyz, pulses):
    uneven = [*pulses[0][:-1], pulses[0][-1][:5]]
    write_cyz(cyz, [pulses[0][:, :1], pulses[0][:, :2], uneven, pulses[0]])
    assert np.isnan(column(read_events(cyz), "SWS Total")).tolist() == [True, True, True, False]


@pytest.mark.parametrize("block_bytes", [2000, 2111, 1 << 20])
def test_the_multiplexed_layout_gives_the_same_events_as_segments(cyz, pulses, monkeypatch, block_bytes):
    monkeypatch.setattr(multiplexed, "BLOCK_BYTES", block_bytes)
    write_cyz(cyz, pulses)
    segmented = read_events(cyz)
    write_multiplexed(cyz, b"\x01\x02\x03" + build.multiplex(pulses) + b"\x07" * 25, data_file(len(pulses)))
    np.testing.assert_array_equal(read_events(cyz).values, segmented.values)


def test_a_dropped_byte_spoils_one_particle_and_damaged_sync_frames_none(cyz, pulses):
    data = bytearray(build.multiplex(pulses[:3]))
    write_multiplexed(cyz, bytes(data), data_file(3))
    intact = column(read_events(cyz), "SWS Total")
    data[-49] = 0
    data[-20:-10] = bytes(10)
    del data[70]
    write_multiplexed(cyz, bytes(data), data_file(3))
    np.testing.assert_array_equal(column(read_events(cyz), "SWS Total"), [np.nan, *intact[1:]])


def test_memory_does_not_grow_with_the_file(cyz):
    pulses = build.simulate_pulses(1000)
    peaks = []
    for particles in (1000, 10_000, 100_000):  # the first loads the kernels
        write_cyz(cyz, pulses, particles)
        tracemalloc.start()
        assert sum(map(len, open_events(cyz).chunks(2000, timed=True))) == particles
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_reading_a_cyz_imports_no_table_library(cyz, pulses):
    write_cyz(cyz, pulses)
    script = (
        "import sys, phytostream; phytostream.read_events(sys.argv[1]); sys.exit('polars' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, cyz], check=True)
