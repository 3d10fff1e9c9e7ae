"""CytoClus's features of pulse shapes.

A pulse is one signal of one particle: millivolts at even steps along the particle.
"""

import math
from functools import cache

import numpy as np

from .jit import fast_kernel, inline
from .lanes import LANES, fma, item, load, maximum, splat, store

LENGTH, TOTAL, MAXIMUM, AVERAGE, INERTIA, CENTRE, FILL, ASYMMETRY, CELLS = range(9)
FIRST, LAST, MINIMUM, COVARIANCE = range(9, 13)
FEATURES = 13

FEWEST_POINTS = 3  # a shorter pulse has no features
SHORTEST_UM = 0.2
FLAT = 1e-12  # a pulse whose variation is this share of its energy varies only by rounding

# The covariance is of pulses that are resampled, and freed of the beam's blur by a Wiener filter.
SHARPENED_POINTS = (2, 4, 8, 16, 32)  # a pulse gets the most that are under half of its own
ROWS = SHARPENED_POINTS[-1] // LANES + 1  # of lanes, for the longest resampled pulse or spectrum
ROOM = ROWS * LANES
BLUR_HEIGHT = 1.65
BLUR_SPREAD = 5.0  # in points squared
MOST_GAIN = 20.0
NOISE_POWER = 0.25**2


def pulse_features(
    pulses: np.ndarray, bounds: np.ndarray, side_scatter: int, step_um: float, beam_um: float
) -> np.ndarray:
    """The features of each particle and signal, as float32 (particles, signals, FEATURES).

    pulses: float32 (signals, points), in mV: every particle's points, one particle after another.
    bounds: int64 (particles + 1), where each particle's points start and the last one's stop.
    side_scatter: the signal that covariances are taken with.
    step_um, beam_um: how far a particle moves between two points, and the width of the laser's beam.
    """
    features = np.full((len(bounds) - 1, len(pulses), FEATURES), np.nan, np.float32)
    _fill_features(pulses, bounds, side_scatter, step_um, beam_um, *_fourier_matrices(), features)
    return features


@cache
def _fourier_matrices() -> tuple[np.ndarray, np.ndarray]:
    """For each of SHARPENED_POINTS, the transform to a spectrum, and the one back that also undoes the blur.

    Each is flat, from (input, row of outputs, real or imaginary, lane).
    """
    forward, backward = np.zeros((2, len(SHARPENED_POINTS), ROOM, ROOM), complex)
    for size, points in enumerate(SHARPENED_POINTS):
        period = 2 * points
        steps = np.arange(points + 1)  # of both place and frequency
        delay = points - 1
        blur = np.exp(-((steps - delay) ** 2) / BLUR_SPREAD)
        response = np.fft.rfft(BLUR_HEIGHT / math.sqrt(math.tau * BLUR_SPREAD) * blur, period)
        gain = np.minimum(MOST_GAIN * np.abs(response), 1) / response
        gain[1:-1] *= 2  # each of these frequencies stands for its negative too
        there = np.exp(-1j * math.tau * np.outer(steps + delay, steps) / period)
        back = np.exp(1j * math.tau * np.outer(steps, steps[:-1]) / period)
        forward[size, : points + 1, : points + 1] = there
        backward[size, : points + 1, :points] = gain[:, None] * back
    return _in_rows(forward), _in_rows(backward)


def _in_rows(matrices: np.ndarray) -> np.ndarray:
    rows = matrices.reshape(len(matrices), ROOM, ROWS, LANES)
    return np.stack([rows.real, rows.imag], axis=3).reshape(len(matrices), -1).astype(np.float32)


@fast_kernel
def _fill_features(
    pulses: np.ndarray,
    bounds: np.ndarray,
    side_scatter: int,
    step_um: float,
    beam_um: float,
    forward: np.ndarray,
    backward: np.ndarray,
    features: np.ndarray,
) -> None:
    sharpened = np.empty((len(pulses), ROOM), np.float32)
    real = np.empty(ROOM, np.float32)
    imaginary = np.empty(ROOM, np.float32)
    for particle in range(len(features)):
        start = bounds[particle]
        stop = bounds[particle + 1]
        if stop - start < FEWEST_POINTS:
            continue
        size = 0
        while size + 1 < len(SHARPENED_POINTS) and 2 * SHARPENED_POINTS[size + 1] < stop - start:
            size += 1
        points = SHARPENED_POINTS[size]
        for signal in range(len(pulses)):
            pulse = pulses[signal, start:stop]
            row = features[particle, signal]
            _fill_moments(pulse, row)
            row[LENGTH] = _length_um(pulse, row[MAXIMUM] / 2, step_um, beam_um)
            _resample(pulse, points + 1, sharpened[signal])
        for signal in range(len(pulses)):
            _filtered_spectrum(sharpened[signal], points + 1, forward[size], real, imaginary)
            _from_spectrum(real, imaginary, points, backward[size], sharpened[signal])
        for signal in range(len(pulses)):
            covariance = _covariance(sharpened[signal], sharpened[side_scatter], points)
            features[particle, signal, COVARIANCE] = covariance if stop - start > 2 * points else 0
        # CytoClus puts another measure in the place of the side scatter's covariance with itself.
        features[particle, side_scatter, COVARIANCE] = _single_hump(pulses[side_scatter, start:stop])


@inline
def _fill_moments(pulse: np.ndarray, row: np.ndarray) -> None:
    """All the features that are sums over a pulse. Several leave out its last point, as CytoClus does."""
    steps = len(pulse) - 1
    last = np.float64(pulse[steps])
    mass = 0.0
    moment = 0.0
    second_moment = 0.0
    energy = last * last
    roughness = 0.0
    for at in range(steps):
        value = np.float64(item(pulse, at))
        mass += value
        moment += value * at
        second_moment += value * at * at
        energy += value * value
        roughness += (item(pulse, at + 1) - value) ** 2
    lowest = pulse[0]
    highest = pulse[0]
    for at in range(len(pulse)):  # on its own, as it would keep the sums from being vectorised
        lowest = min(lowest, item(pulse, at))
        highest = max(highest, item(pulse, at))
    total = mass + last
    centre = moment / mass
    even_inertia = abs(total) * steps * steps / 12
    variation = energy - total * total / len(pulse)

    row[TOTAL] = total
    row[MAXIMUM] = highest
    row[MINIMUM] = lowest
    row[FIRST] = pulse[0]
    row[LAST] = last
    row[AVERAGE] = mass / steps
    row[CENTRE] = centre
    row[ASYMMETRY] = abs(2 * centre / steps - 1)
    row[INERTIA] = abs(second_moment - centre * centre * total) / even_inertia if total else second_moment
    row[FILL] = total * total / (len(pulse) * energy) if energy else 0
    row[CELLS] = len(pulse) / math.tau * math.sqrt(roughness / variation) if variation > FLAT * energy else 0
    for feature in (CENTRE, ASYMMETRY, INERTIA):
        if math.isinf(row[feature]):
            row[feature] = 0


@inline
def _length_um(pulse: np.ndarray, level: float, step_um: float, beam_um: float) -> float:
    """The distance between the first and last crossings of `level`, less the beam's share of it."""
    rise = 0
    while rise < len(pulse) and pulse[rise] <= level:
        rise += 1
    fall = len(pulse) - 1
    while fall >= 0 and pulse[fall] <= level:
        fall -= 1
    begin = 0.0
    if 0 < rise < len(pulse):
        begin = rise - (pulse[rise] - level) / (pulse[rise] - pulse[rise - 1])
    end = len(pulse) - 1.0
    if 0 <= fall < len(pulse) - 1:
        end = fall + (pulse[fall] - level) / (pulse[fall] - pulse[fall + 1])
    measured = (end - begin) * step_um
    blur = (beam_um / measured) ** 2
    length = measured * 70 / (70 + blur + blur**2 / 2 + 1.5 * blur**4)  # the makers' fit for a hemisphere
    return SHORTEST_UM if length <= SHORTEST_UM else length


@inline
def _resample(pulse: np.ndarray, points: int, out: np.ndarray) -> None:
    step = len(pulse) / points
    for point in range(points):
        place = point * step
        below = min(int(place), len(pulse) - 2)
        lower = item(pulse, below)
        out[point] = lower + (place - below) * (item(pulse, below + 1) - lower)


@inline
def _filtered_spectrum(
    pulse: np.ndarray, points: int, forward: np.ndarray, real: np.ndarray, imaginary: np.ndarray
) -> None:
    """The spectrum of a resampled pulse, with each frequency scaled by the share of it that is not noise."""
    for row in range((points + LANES - 1) // LANES):
        cosines = splat(0.0)
        sines = splat(0.0)
        for point in range(points):
            at = 2 * (point * ROWS + row)
            cosines = fma(item(pulse, point), load(forward, at), cosines)
            sines = fma(item(pulse, point), load(forward, at + 1), sines)
        power = cosines * cosines + sines * sines
        share = power / (power + NOISE_POWER * points * points)
        store(real, row, cosines * share)
        store(imaginary, row, sines * share)


@inline
def _from_spectrum(
    real: np.ndarray, imaginary: np.ndarray, points: int, backward: np.ndarray, out: np.ndarray
) -> None:
    for row in range((points + LANES - 1) // LANES):
        cosines = splat(0.0)
        sines = splat(0.0)
        for frequency in range(points + 1):
            at = 2 * (frequency * ROWS + row)
            cosines = fma(item(real, frequency), load(backward, at), cosines)
            sines = fma(item(imaginary, frequency), load(backward, at + 1), sines)
        store(out, row, maximum(cosines - sines, 0.0))


@inline
def _covariance(first: np.ndarray, second: np.ndarray, points: int) -> float:
    products = 0.0
    first_sum = 0.0
    second_sum = 0.0
    for at in range(points):
        products += np.float64(first[at]) * second[at]
        first_sum += first[at]
        second_sum += second[at]
    return products / points - first_sum * second_sum / points**2


@inline
def _single_hump(pulse: np.ndarray) -> float:
    """The amplitude of the cosine that has one crest, in the middle of the pulse."""
    twice_cosine = 2 * math.cos(math.tau / len(pulse))
    cosine = 1.0
    previous = twice_cosine / 2
    projection = 0.0
    for value in pulse:
        projection += value * cosine
        following = twice_cosine * cosine - previous  # cos(a + b) = 2 cos(a) cos(b) − cos(a − b)
        previous = cosine
        cosine = following
    return max(-2 * projection / len(pulse), 0.0)
