"""Finding the particles in the bytes of a CytoSense file, and turning their bytes into pulses."""

import numpy as np

from .jit import inline, kernel

DIRECT, SUM, CURVATURE = range(3)  # how a signal is made from one detector, or from a left and a right one
NO_SYNC = -1
MOST_WRONG_SYNC_BYTES = 2  # in a frame that is next to a perfect one
FEWEST_FRAMES = 4  # of a particle. Fewer between two runs of sync frames are damage within one run.

# The records of MS-NRBF that a segment's particles are made of: their type bytes, and their sizes in bytes.
_OBJECT = 1
_ARRAY = 7
_REFERENCE = 9
_NULL = 10
_END = 11
_BYTES = 15
_BYTE_TYPE = 2
_ID_SIZE = 4
_REFERENCE_SIZE = 5  # type, id
_OBJECT_HEAD_SIZE = 9  # type, id, class
_PARTICLE_SIZE = 18  # a reference to its detectors, a null, its number, its time
_ARRAY_HEAD_SIZE = 16  # type, id, shape, rank, length, item type
_ARRAY_LENGTH_AT = 10
_BYTES_HEAD_SIZE = 10  # type, id, length, item type


@inline
def _unsigned(raw: np.ndarray, at: int, size: int) -> np.int64:
    """A little-endian number of `size` bytes."""
    value = np.int64(0)
    for byte in range(size):
        value |= np.int64(raw[at + byte]) << (8 * byte)
    return value


@kernel
def count_particle_records(raw: np.ndarray, first: int) -> int:
    """How many particle records follow each other, given the offset of the first one's members."""
    count = 1
    at = first + _PARTICLE_SIZE
    while at < len(raw) and raw[at] == _OBJECT:
        count += 1
        at += _OBJECT_HEAD_SIZE + _PARTICLE_SIZE
    return count


@kernel
def locate_particles(
    raw: np.ndarray, first: int, ids: np.ndarray, ticks: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> bool:
    """Walk a segment as .NET writes it: the particles, then each one's list of detectors, then their bytes.

    raw: uint8, the segment. first: the offset of the first particle's members.
    ids, ticks: int64 (particles), filled with each one's number and its time as a .NET DateTime.
    starts, lengths: int64 (particles, detectors), filled with where each detector's bytes lie.
    Returns False if any record is not the one expected.
    """
    particles, detectors = starts.shape
    particle_step = _OBJECT_HEAD_SIZE + _PARTICLE_SIZE
    array_step = _ARRAY_HEAD_SIZE + detectors * _REFERENCE_SIZE
    first_array = first + particles * particle_step - _OBJECT_HEAD_SIZE
    at = first_array + particles * array_step
    if at >= len(raw):
        return False
    for particle in range(particles):
        members = first + particle * particle_step
        array = first_array + particle * array_step
        if not _refers_to(raw, members, array, _ARRAY) or raw[members + _REFERENCE_SIZE] != _NULL:
            return False
        if _unsigned(raw, array + _ARRAY_LENGTH_AT, 4) != detectors:
            return False
        number = members + _REFERENCE_SIZE + 1
        ids[particle] = np.int32(_unsigned(raw, number, 4))
        ticks[particle] = _unsigned(raw, number + 4, 8)
        for detector in range(detectors):
            reference = array + _ARRAY_HEAD_SIZE + detector * _REFERENCE_SIZE
            start = at + _BYTES_HEAD_SIZE
            if (
                start >= len(raw)
                or not _refers_to(raw, reference, at, _BYTES)
                or raw[start - 1] != _BYTE_TYPE
            ):
                return False
            starts[particle, detector] = start
            lengths[particle, detector] = _unsigned(raw, at + 1 + _ID_SIZE, 4)
            at = start + lengths[particle, detector]
    return at < len(raw) and raw[at] == _END


@inline
def _refers_to(raw: np.ndarray, reference: int, record: int, record_type: int) -> bool:
    return (
        raw[reference] == _REFERENCE
        and raw[record] == record_type
        and _unsigned(raw, reference + 1, _ID_SIZE) == _unsigned(raw, record + 1, _ID_SIZE)
    )


@kernel
def find_sync_runs(raw: np.ndarray, syncs: np.ndarray) -> np.ndarray:
    """Where the runs of sync frames, which part the particles of a multiplexed stream, start and stop.

    raw: uint8, frames of one byte for each detector. Bytes may have been dropped, so frames start anywhere.
    syncs: int64 (detectors), each one's byte in a sync frame, or NO_SYNC.
    Returns int64 (runs, 2).
    """
    frame = len(syncs)
    tolerance = min(MOST_WRONG_SYNC_BYTES, (np.sum(syncs != NO_SYNC) - 1) // 2)
    runs = np.empty((len(raw) // frame + 1, 2), np.int64)
    count = 0
    previous_stop = 0
    at = 0
    while at + frame <= len(raw):
        if not _is_sync(raw, at, syncs, 0):
            at += 1
            continue
        start = at
        while start - frame >= previous_stop and _is_sync(raw, start - frame, syncs, tolerance):
            start -= frame
        while at + frame <= len(raw) and _is_sync(raw, at, syncs, tolerance):
            at += frame
        if count == 0 or start - previous_stop >= FEWEST_FRAMES * frame:
            runs[count, 0] = start
            count += 1
        runs[count - 1, 1] = at
        previous_stop = at
    return runs[:count]


@inline
def _is_sync(raw: np.ndarray, at: int, syncs: np.ndarray, tolerance: int) -> bool:
    wrong = 0
    for detector in range(len(syncs)):
        wrong += syncs[detector] != NO_SYNC and raw[at + detector] != syncs[detector]
        if wrong > tolerance:
            return False
    return True


@kernel
def make_pulses(
    raw: np.ndarray,
    starts: np.ndarray,
    stride: int,
    bounds: np.ndarray,
    millivolts: np.ndarray,
    syncs: np.ndarray,
    recipes: np.ndarray,
) -> np.ndarray:
    """The pulses that CytoClus shows, as float32 (signals, points) in mV.

    starts: int64 (particles, detectors), each one's first byte in `raw`. Its later bytes are `stride` apart.
    bounds: int64 (particles + 1), where each particle's points start in the result and the last one's stop.
    millivolts: float32 (detectors, 256), what each byte stands for. syncs: as for `find_sync_runs`.
    recipes: int64 (signals, 3): DIRECT, SUM or CURVATURE, and the detectors that it is made of.
    """
    pulses = np.empty((len(recipes), bounds[-1]), np.float32)
    longest = np.diff(bounds).max() if len(starts) else 0
    scratch = np.empty((2, longest), np.float32)
    for particle in range(len(starts)):
        points = bounds[particle + 1] - bounds[particle]
        if points < 2:
            continue
        left = scratch[0, :points]
        right = scratch[1, :points]
        for signal in range(len(recipes)):
            recipe = recipes[signal, 0]
            first = recipes[signal, 1]
            second = recipes[signal, 2]
            pulse = pulses[signal, bounds[particle] : bounds[particle + 1]]
            _convert(raw, starts[particle, first], stride, millivolts[first], syncs[first], left)
            if recipe != DIRECT:
                _convert(raw, starts[particle, second], stride, millivolts[second], syncs[second], right)
            if recipe == CURVATURE:
                _curvature(left, right, pulse)
                continue
            if recipe == SUM:
                for point in range(points):
                    left[point] += right[point]
            _smooth(left, pulse)
    return pulses


@inline
def _convert(
    raw: np.ndarray, start: int, stride: int, millivolts: np.ndarray, sync: int, out: np.ndarray
) -> None:
    """Look up each byte. One that was dropped, or a sync byte at either end, is taken from its neighbours."""
    last = len(out) - 1
    for point in range(1, last):
        at = start + point * stride
        byte = np.int64(raw[at])
        if byte == 0 and raw[at - stride] and raw[at + stride]:
            byte = np.int64(np.rint((np.int64(raw[at - stride]) + raw[at + stride]) / 2))
        out[point] = millivolts[byte]
    end = start + last * stride
    out[0] = millivolts[raw[start + stride] if raw[start] == sync else raw[start]]
    out[last] = millivolts[raw[end - stride] if raw[end] == sync else raw[end]]


@inline
def _smooth(values: np.ndarray, out: np.ndarray) -> None:
    last = len(values) - 1
    for point in range(last - 1):
        out[point + 1] = (values[point] + values[point + 2]) / 4 + values[point + 1] / 2
    out[0] = (2 * values[0] + values[1]) / 3
    out[last] = (2 * values[last] + values[last - 1]) / 3


@inline
def _curvature(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """How far the scattered light leans to the right, about its mean."""
    total = 0.0
    for point in range(len(out)):
        out[point] = (right[point] - left[point]) / (right[point] + left[point] + np.float32(1))
        total += out[point]
    mean = total / len(out)
    for point in range(len(out)):
        out[point] -= mean
