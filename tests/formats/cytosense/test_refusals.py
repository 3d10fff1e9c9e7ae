import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytostream.errors import InputError, Unfinished
from phytostream.formats import open_events, read_events
from tests.formats.cytosense import build
from tests.formats.cytosense.build import STREAM_START, data_file, enum, write_cyz


def array(length, items=b""):
    return struct.pack("<BiI", 16, 1, length) + items


@pytest.mark.parametrize("spoil", ["empty", "cut in the header", "cut", "blank header", "blank end", "hole"])
def test_a_file_that_is_still_being_written_or_copied_is_unfinished(cyz, pulses, spoil):
    write_cyz(cyz, pulses)
    whole = cyz.read_bytes()
    particles = build.HEADER_BYTES
    spoilt = {
        "empty": b"",
        "cut in the header": whole[:100],
        "cut": whole[:-10],
        "blank header": bytes(particles) + whole[particles:],
        "blank end": whole[: particles + 5000].ljust(len(whole), b"\0"),
        "hole": whole[: particles + 5000] + bytes(4096) + whole[particles + 9096 :],
    }
    cyz.write_bytes(spoilt[spoil])
    with pytest.raises(Unfinished, match=r"station.*not a whole \.cyz file.*copy it again"):
        open_events(cyz)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Particle ID,FWS\n1,2\n", "damaged or no .cyz file"),
        (
            build.stream(build.Object("CytoSense.Next\nHeader", {"a": 1})),
            r"unknown layout 'CytoSense.Next\\nH",
        ),
        (build.stream(build.Object("System.Diagnostics.Process", {"a": 1})), "unknown layout"),
        (STREAM_START + array(2**31 - 1, b"\x0e\xff\xff\xff\x7f"), "over 500,000 values"),
        (STREAM_START + array(1) * 100, "nested over 40 deep"),
        (STREAM_START + b"\x06\x01\0\0\0\xff\xff\xff\xff\x07", "MB of text"),
        (STREAM_START + array(1, b"\x09\x07\0\0\0") + b"\x0b", "object 7 is missing"),
        (STREAM_START + array(1, b"\x09\x01\0\0\0") + b"\x0b", "unknown layout"),
        (STREAM_START + b"\x15\x01\0\0\0", "unknown type 21"),
    ],
    ids=["text", "newer", "foreign", "nulls", "deep", "long text", "dangling", "cycle", "method call"],
)
def test_a_stream_that_is_foreign_or_past_a_limit_is_refused_by_name(cyz, content, cause):
    cyz.write_bytes(content)
    with pytest.raises(InputError, match=cause) as refusal:
        open_events(cyz)
    assert not isinstance(refusal.value, Unfinished)


def test_an_unknown_scale_is_refused(cyz, pulses):
    measurement = data_file(40)
    measurement["CytoSenseSetting"]["hasFJDataElectronics"] = True
    measurement["MeasurementSettings"]["_channelDataConversion"] = [enum(3)] * len(build.NAMES)
    write_cyz(cyz, pulses, settings=measurement)
    with pytest.raises(InputError, match="unknown scale 3; export its listmode"):
        open_events(cyz)


def test_multiplexed_bytes_with_no_sync_frames_are_refused(cyz):
    measurement = data_file(1)
    build.write_multiplexed(cyz, bytes(3 << 20), measurement)
    with pytest.raises(InputError, match="no end of a particle"):
        open_events(cyz)
    for detector in measurement["CytoSenseSetting"]["channels"]:
        detector["SyncPulseValue"] = -1
    build.write_multiplexed(cyz, bytes(100), measurement)
    with pytest.raises(InputError, match="multiplexed layout without sync frames"):
        open_events(cyz)


def test_particles_with_other_detectors_than_the_settings_are_refused(cyz, pulses):
    write_cyz(cyz, [particle[:-1] for particle in pulses])
    with pytest.raises(InputError, match="one pulse for each detector"):
        open_events(cyz)


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    pulses = [particle[:, :8] for particle in build.simulate_pulses(3)]
    write_cyz(folder / "segmented", pulses)
    build.write_multiplexed(folder / "multiplexed", build.multiplex(pulses), data_file(3))
    return folder


@settings(max_examples=300)
@given(st.sampled_from(["segmented", "multiplexed"]), st.integers(1, 6000), st.binary(min_size=1, max_size=8))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damage_anywhere_gives_events_or_one_line(small_files, layout, from_end, noise):
    content = bytearray((small_files / layout).read_bytes())
    at = -from_end % (len(content) - len(noise))
    content[at : at + len(noise)] = noise
    path = small_files / "damaged.cyz"
    path.write_bytes(content)
    try:
        events = read_events(path)
    except InputError as error:
        assert "\n" not in str(error)  # noqa: PT017
    else:
        assert len(events) <= 3
