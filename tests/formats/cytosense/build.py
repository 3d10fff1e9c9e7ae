"""Simulated `.cyz` files of any size, with the classes and members that the instrument's software writes."""

import struct
from datetime import datetime, timedelta
from itertools import count

import numpy as np

START = datetime(2024, 6, 21, 6, 0, 0, 250_000)
SECONDS = 60
FLOW = 2.0  # µL/s
SEGMENT_PARTICLES = 1000
HEADER_BYTES = 65_535
NAMES = (
    "Trigger1",
    "FWS L",
    "FWS R",
    "SWS",
    "FL Yellow",
    "FL Orange",
    "FL Red",
    "DSP",
    "Trigger2",
    "FL Green",
)
SYNCS = (0, 130, 132, 134, 136, 138, 140, 0, 0, 146)
SENSITIVITIES = {"SWS": 60, "FL Yellow": 78, "FL Orange": 82, "FL Red": 102, "FL Green": 87}
ALL_PARTICLES = 2
SMART_TRIGGERED = 3

_PRIMITIVES = {"?": 1, "B": 2, "d": 6, "i": 8, "q": 9, "l": 9, "L": 13}  # an unsigned long is a DateTime
_LIBRARY = struct.pack("<i", 2)


class Object(dict):
    """The members of a .NET object of the class `name`."""

    def __init__(self, name, members):
        super().__init__(members)
        self.name = name


def text(words):
    """A string after its length, which has seven bits a byte."""
    data = words.encode()
    length = len(data)
    prefix = b""
    while length >= 0x80:
        prefix += bytes([length % 0x80 + 0x80])
        length >>= 7
    return prefix + bytes([length]) + data


STREAM_START = struct.pack("<Biiii", 0, 1, -1, 1, 0) + b"\x0c" + _LIBRARY + text("CytoSense, Version=1.0.0.0")
STREAM_END = b"\x0b"


def ticks(seconds):
    """The local .NET DateTime of a moment after START."""
    since_year_one = (START - datetime.min) // timedelta(microseconds=1) * 10
    return np.uint64(2**63 + since_year_one) + np.rint(np.multiply(seconds, 1e7)).astype(np.uint64)


def stream(root):
    """An NRBF stream of objects, dictionaries, lists, arrays, text and numbers."""
    return STREAM_START + _record(root, count(1)) + STREAM_END


def _bare(value):
    """A member that is stored without a record, as an array of no dimensions; or else None."""
    if isinstance(value, bool | float | np.generic):
        return np.asarray(value)
    return np.asarray(value, np.int32) if isinstance(value, int) else None


def _record(value, ids):
    if value is None:
        return b"\x0a"
    object_id = struct.pack("<i", next(ids))
    if isinstance(value, str):
        return b"\x06" + object_id + text(value)
    if isinstance(value, np.ndarray):
        return (
            b"\x0f"
            + object_id
            + struct.pack("<iB", len(value), _PRIMITIVES[value.dtype.char])
            + value.tobytes()
        )
    if isinstance(value, list):
        return (
            b"\x10"
            + object_id
            + struct.pack("<i", len(value))
            + b"".join(_record(item, ids) for item in value)
        )
    bare = [_bare(member) for member in value.values()]
    parts = [
        b"\x05",
        object_id,
        text(getattr(value, "name", "CytoSense.Thing")),
        struct.pack("<i", len(value)),
    ]
    parts += map(text, value)
    parts.append(bytes(2 if number is None else 0 for number in bare))
    parts.append(bytes(_PRIMITIVES[number.dtype.char] for number in bare if number is not None))
    parts.append(_LIBRARY)
    for member, number in zip(value.values(), bare, strict=True):
        parts.append(_record(member, ids) if number is None else number.tobytes())
    return b"".join(parts)


def enum(value):
    return {"value__": value}


def net_list(items):
    return {"_items": [*items, None], "_size": len(items)}


def sensor_log(seconds, values):
    return {"data": np.array(values, float), "d": ticks(seconds), "count": len(values)}


def simulate_pulses(particles, seed=0, brightness=(60, 200)):
    """For each particle, uint8 (detectors, points): noisy humps about as long as those of lake water."""
    random = np.random.default_rng(seed)
    pulses = []
    for points in random.integers(16, 80, particles):
        hump = 1 - np.linspace(-0.9, 0.9, points) ** 2
        heights = random.uniform(*brightness, (len(NAMES), 1))
        pulses.append((heights * hump + random.uniform(1, 6, (len(NAMES), points))).astype(np.uint8))
    return pulses


def data_file(particles):
    """The settings and logs of a measurement in which the instrument was free for half of the time."""
    channels = [
        {"name": name, "visible": bool(sync), "SyncPulseValue": sync}
        | {"hasI2CPMTLevel": name in SENSITIVITIES, "_PMT_id": [*SENSITIVITIES, name].index(name)}
        for name, sync in zip(NAMES, SYNCS, strict=True)
    ]
    instrument = {
        "name": "Simulated",
        "SerNr": "CS-2000-01",
        "hasCurvature": True,
        "hasFJDataElectronics": False,
        "hasDCSamplePump": True,
        "DCSamplePump": {"_byteToSpeed": np.arange(256) * FLOW / 20},
        "PIC": {"hasConcentrationCounter": True},
        "triggerlevelConstant": 1.06,
        "triggerlevelOffset": -4.2,
        "Corespeed": 2.2,
        "BeamWidth": 5.0,
        "channels": channels,
    }
    settings = {
        "_SamplePompSpeed": 256 - 20,
        "_TriggerLevel1e": 19,
        "_TriggerChannelArray": np.array([name == "FL Red" for name in NAMES]),
        "_PMTlevels": np.array(list(SENSITIVITIES.values()), np.uint8),
    }
    tasks = [
        {"task": enum(6), "BeginorEnd": enum(0), "time": ticks(0)},
        {"task": enum(6), "BeginorEnd": enum(1), "time": ticks(SECONDS + 0.4)},
    ]
    rate = 2 * particles / SECONDS
    results = {
        "NumberofParticles": particles,
        "_NumberofParticles": 0,
        "NumberofParticles_smartTriggered": particles,
        "log": {"tasklog": net_list(tasks)},
        "sensorLogs": {"PICConcentration": sensor_log([10, 50, SECONDS + 5], [rate, rate, 0])},
        "BlockInfo": sensor_log([SECONDS], [particles]),
    }
    members = {"CytoSenseSetting": instrument, "MeasurementSettings": settings, "MeasurementInfo": results}
    return Object("CytoSense.Data.Data+DataFile", members)


class Segment:
    """Particles as .NET writes them: all of them, then their lists of detectors, then their bytes."""

    _PARTICLE = np.dtype(
        [
            ("head", "u1", 9),
            ("refers", "u1"),
            ("pulses", "<i4"),
            ("null", "u1"),
            ("id", "<i4"),
            ("time", "<u8"),
        ]
    )

    def __init__(self, pulses):
        particles = len(pulses)
        first_particle = 10
        first_list = first_particle + particles
        array_ids = count(first_list + particles)
        lists = []
        arrays = []
        for at, particle in enumerate(pulses):
            lists.append(struct.pack("<BiBiiBB", 7, first_list + at, 1, 1, len(particle), 7, 2))
            for pulse in particle:
                array_id = next(array_ids)
                lists.append(struct.pack("<Bi", 9, array_id))
                arrays.append(struct.pack("<BiiB", 15, array_id, len(pulse), 2) + pulse.tobytes())
        self._tail = b"".join([*lists, *arrays, STREAM_END])

        self._records = np.zeros(particles, self._PARTICLE)
        heads = b"".join(
            struct.pack("<Bii", 1, first_particle + at, first_particle) for at in range(particles)
        )
        self._records["head"] = np.frombuffer(heads, np.uint8).reshape(particles, -1)
        self._records["refers"] = 9
        self._records["pulses"] = first_list + np.arange(particles)
        self._records["null"] = 10

        holder = Object("CytoSense.Data.SegmentedData.ParticleDataSegment", {"_particles": None})
        references = b"".join(struct.pack("<Bi", 9, first_particle + at) for at in range(particles))
        self._head = b"".join(
            [
                stream(holder)[:-2] + struct.pack("<Bi", 9, 3),
                b"\x04" + struct.pack("<i", 3) + text("System.Collections.Generic.List`1"),
                struct.pack("<i", 2) + text("_items") + text("_size") + b"\x05\x00\x08",
                struct.pack("<Bii", 9, 4, particles),
                struct.pack("<Bii", 16, 4, particles) + references,
                b"\x05"
                + struct.pack("<i", first_particle)
                + text("CytoSense.Data.SegmentedData.RawParticle"),
                struct.pack("<i", 4)
                + b"".join(map(text, ("_chdata", "_clusterInfo", "_ID", "_timeOfArrival"))),
                b"\x03\x04\x00\x00"
                + text("System.Byte[][]")
                + text("CytoSense.Data.Data+Cluster")
                + _LIBRARY,
                b"\x08\x0d" + _LIBRARY,
            ]
        )

    def to_bytes(self, ids, seconds):
        self._records["id"] = ids
        self._records["time"] = ticks(seconds)
        return self._head + self._records.tobytes()[9:] + self._tail  # the first has the declaration


def write_segments(path, segments, settings, kind=ALL_PARTICLES):
    """A file of today's layout from its segments' bytes. Returns the offset and size of each."""
    places = []
    with path.open("wb") as file:
        file.seek(HEADER_BYTES)
        for segment in segments:
            places.append((file.tell(), file.write(segment)))
        info = {"_offset": np.int64(file.tell()), "_count": np.int64(file.write(stream(settings)))}
        entries = [
            Object("S", {"_offset": np.int64(offset), "_count": np.int64(size), "_type": kind})
            for offset, size in places
        ]
        name = "CytoSense.Data.SegmentedData.SegmentedDataFileHeader"
        header = stream(Object(name, {"_df_info": info, "_segments": net_list(entries)}))
        assert len(header) <= HEADER_BYTES
        file.seek(0)
        file.write(header)
    return places


def write_cyz(path, pulses, particles=None, settings=None, kind=ALL_PARTICLES):
    """A file of `particles`, which arrive evenly. Each segment holds the first of `pulses` again."""
    particles = len(pulses) if particles is None else particles
    size = min(len(pulses), SEGMENT_PARTICLES)
    full = Segment(pulses[:size])

    def segments():
        for first in range(0, particles, size):
            ids = np.arange(first, min(first + size, particles))
            segment = full if len(ids) == size else Segment(pulses[: len(ids)])
            yield segment.to_bytes(ids, (ids + 1) * SECONDS / particles)

    return write_segments(path, segments(), settings or data_file(particles), kind)


def multiplex(pulses):
    """The bytes that the instrument sends for these particles."""
    run = bytes(SYNCS) * 5
    return run + b"".join(particle.T.tobytes() + run for particle in pulses)


def write_multiplexed(path, data, settings):
    settings["Data"] = np.frombuffer(data, np.uint8)
    path.write_bytes(stream(settings))
