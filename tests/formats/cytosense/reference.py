"""Slow, plain versions of the pulses and their features, in float64."""

import numpy as np

from tests.formats.cytosense.build import NAMES, SYNCS


def millivolts(pulse, sync):
    mended = pulse.astype(int)
    for at in range(1, len(pulse) - 1):
        if pulse[at] == 0 and pulse[at - 1] and pulse[at + 1]:
            mended[at] = round((int(pulse[at - 1]) + int(pulse[at + 1])) / 2)
    for end, neighbour in ((0, 1), (-1, -2)):
        if pulse[end] == sync:
            mended[end] = pulse[neighbour]
    return 0.5 * 10 ** (mended / 63.75)


def smooth(values):
    inner = np.convolve(values, [0.25, 0.5, 0.25], "valid")
    return np.array([(2 * values[0] + values[1]) / 3, *inner, (2 * values[-1] + values[-2]) / 3])


def signals(particle):
    """The pulses of a particle of the simulated instrument, by name."""
    detectors = {
        name: millivolts(pulse, sync)
        for name, pulse, sync in zip(NAMES, particle, SYNCS, strict=True)
        if sync
    }
    left = detectors.pop("FWS L")
    right = detectors.pop("FWS R")
    lean = (right - left) / (right + left + 1)
    smoothed = {name: smooth(values) for name, values in {"FWS": left + right, **detectors}.items()}
    return smoothed | {"Curvature": lean - lean.mean()}


def length(pulse, step_um, beam_um):
    level = pulse.max() / 2
    rise, fall = np.flatnonzero(pulse > level)[[0, -1]]
    begin = np.interp(level, pulse[[rise - 1, rise]], [rise - 1, rise]) if rise else 0
    end = np.interp(level, pulse[[fall + 1, fall]], [fall + 1, fall]) if fall + 1 < len(pulse) else fall
    measured = (end - begin) * step_um
    blur = (beam_um / measured) ** 2
    return max(measured * 70 / (70 + blur + 0.5 * blur**2 + 1.5 * blur**4), 0.2)


def sharpen(pulse):
    period = max(size for size in (2, 4, 8, 16, 32, 64) if size < len(pulse))
    points = period // 2 + 1
    delay = period - points
    resampled = np.interp(np.arange(points) * len(pulse) / points, np.arange(len(pulse)), pulse)
    spectrum = np.fft.fft(np.pad(resampled, (delay, 0)))
    blur = np.fft.fft(1.65 / np.sqrt(10 * np.pi) * np.exp(-((np.arange(points) - delay) ** 2) / 5), period)
    inverse = np.where(20 * np.abs(blur) > 1, 1, 20 * np.abs(blur)) / blur
    power = np.abs(spectrum / points) ** 2
    restored = period * np.fft.ifft(power / (power + 0.25**2) * inverse * spectrum).real
    return restored[: period // 2].clip(0)


def features(pulse, side_scatter, step_um=0.55, beam_um=5.0):
    count = len(pulse)
    body = pulse[:-1]
    places = np.arange(count - 1)
    centre = places @ body / body.sum()
    hump = -2 * np.mean(pulse * np.cos(2 * np.pi * np.arange(count) / count))
    covariance = np.cov(sharpen(pulse), sharpen(side_scatter), ddof=0)[0, 1]
    return {
        "Length": length(pulse, step_um, beam_um),
        "Length(50%)": length(pulse, step_um, beam_um),
        "Total": pulse.sum(),
        "Maximum": pulse.max(),
        "Average": body.mean(),
        "Inertia": abs(places**2 @ body - centre**2 * pulse.sum())
        / (pulse.sum() * (count - 1) ** 2 / 12 or 1),
        "Center of gravity": centre,
        "Fill factor": pulse.mean() ** 2 / np.mean(pulse**2),
        "Asymmetry": abs(2 * centre / (count - 1) - 1),
        "Number of cells": count / (2 * np.pi) * np.sqrt(np.sum(np.diff(pulse) ** 2) / (count * pulse.var())),
        "First": pulse[0],
        "Last": pulse[-1],
        "Minimum": pulse.min(),
        "SWS covariance": max(hump, 0) if pulse is side_scatter else covariance,
    }
