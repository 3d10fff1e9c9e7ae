"""Matching peaks across chromatograms by their retention times (Jurs et al. 1985).

Marker peaks, which every sample has, divide the run into intervals. Times are stretched linearly inside
each interval to fit the other samples, and the peaks that then coincide share a window.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MARKERS = 13  # as in the paper
MARKER_OCCURRENCE = 0.7
DOMINANCE = 1.5  # a marker is this many times the area of any peak that could be mistaken for it


@dataclass(frozen=True)
class Matching:
    markers: np.ndarray
    found: np.ndarray  # samples × markers: whether the sample has it
    corrected: np.ndarray  # each peak's time on the common scale
    window: np.ndarray  # each peak's window, of which a sample has at most one peak
    centres: np.ndarray  # of the windows, in rising order
    drift: float
    tolerance: float


def match_peaks(
    sample: np.ndarray,
    time: np.ndarray,
    area: np.ndarray,
    markers: Sequence[float] = (),
    drift: float | None = None,
    tolerance: float | None = None,
) -> Matching:
    """Match peaks, each given by its sample, retention time and area.

    A marker moves by at most `drift`, and a corrected peak lies within `tolerance` of its window's centre.
    """
    sample, time, area = np.unique(sample, return_inverse=True)[1], np.asarray(time, float), np.asarray(area)
    order = np.lexsort((time, sample))
    runs = np.split(order, np.flatnonzero(np.diff(sample[order])) + 1)
    gaps = np.concatenate([np.diff(time[run]) for run in runs])
    span = float(np.ptp(time)) or 1.0
    tolerance = tolerance or (float(np.median(gaps[gaps > 0])) / 4 if gaps.any() else span / 1000)
    drift = drift or max(span / 100, 2 * tolerance)

    def locate(expected: np.ndarray, dominance: float) -> np.ndarray:
        return np.array([_largest_near(time[run], area[run], expected, drift, dominance) for run in runs])

    if len(markers):
        knots = np.unique(np.asarray(markers, float))
        located = locate(knots, 1.0)
    else:
        candidates = np.concatenate([time[run] for run in sorted(runs, key=len)[-3:]])
        located = _best_markers(locate(candidates, DOMINANCE), time.min(), span, drift)
        knots = np.nanmedian(located, axis=0) if located.size else np.empty(0)

    corrected = time.copy()
    for run, own in zip(runs, located, strict=True):
        if (has := ~np.isnan(own)).any():
            corrected[run] += np.interp(time[run], own[has], knots[has] - own[has])
    if len(knots):
        _refine(corrected, sample, runs, np.unique([time.min(), *knots, time.max()]), tolerance)
    window, centres = windows(sample, corrected, tolerance)
    return Matching(knots, ~np.isnan(located), corrected, window, centres, drift, tolerance)


def windows(sample: np.ndarray, time: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Each peak's window, and the windows' centres, which start from the modes of all samples' times.

    A window takes each sample's nearest peak. Those left over make further windows among themselves.
    """
    window, count = np.full(len(time), -1), 0
    while len(free := np.flatnonzero(window < 0)):
        modes = _modes(time[free], tolerance)
        nearest = np.searchsorted((modes[1:] + modes[:-1]) / 2, time[free])
        distance = np.abs(time[free] - modes[nearest])
        closest = np.argsort(distance, kind="stable")[: (distance <= tolerance).sum()]
        first = np.unique(sample[free][closest] * len(modes) + nearest[closest], return_index=True)[1]
        window[free[closest[first]]] = count + nearest[closest[first]]
        count += len(modes)
    window = np.unique(window, return_inverse=True)[1]
    centres = np.bincount(window, time) / np.bincount(window)
    return np.argsort(np.argsort(centres))[window], np.sort(centres)


def _modes(time: np.ndarray, tolerance: float) -> np.ndarray:
    """The times at which a triangular kernel density is higher than at any other within `tolerance`."""
    time = np.sort(time)
    offset, sums = time - time[0], np.append(0, np.cumsum(time - time[0]))
    low, high = np.searchsorted(time, time - tolerance), np.searchsorted(time, time + tolerance, "right")
    own = np.arange(len(time))
    away = offset * (2 * own - low - high) - (2 * sums[own] - sums[low] - sums[high])
    density = np.argsort(np.argsort(high - low - away / tolerance))  # ranks, so that there are no ties
    highest = np.maximum.reduceat(np.append(density, 0), np.column_stack([low, high]).ravel())[::2]
    return time[density == highest]


def _largest_near(
    time: np.ndarray, area: np.ndarray, expected: np.ndarray, drift: float, dominance: float
) -> np.ndarray:
    """The time of the peak that dominates within `drift` of each expected time, or NaN if none does."""
    low, high = np.searchsorted(time, expected - drift), np.searchsorted(time, expected + drift, "right")
    near = low[:, None] + np.arange(max(2, (high - low).max()))
    areas = np.where(near < high[:, None], area[near.clip(max=len(area) - 1)], 0)
    second, largest = np.sort(areas, axis=1)[:, -2:].T
    best = (low + areas.argmax(axis=1)).clip(max=len(time) - 1)
    return np.where((largest > 0) & (largest >= dominance * second), time[best], np.nan)


def _best_markers(located: np.ndarray, start: float, span: float, drift: float) -> np.ndarray:
    """The columns of samples × candidates that most samples have, spread over the run."""
    located = located[:, np.mean(~np.isnan(located), axis=0) >= MARKER_OCCURRENCE]
    if not located.size:
        return located
    centre = np.nanmedian(located, axis=0)
    # A larger neighbour that stands in for the marker in some samples shows as a shift unlike the others'.
    spread = np.nanstd(located, axis=0)
    chosen: list[int] = []
    for index in np.lexsort((spread, -np.mean(~np.isnan(located), axis=0))).tolist():
        if (np.abs(centre[chosen] - centre[index]) > max(2 * drift, span / MARKERS / 2)).all():
            chosen.append(index)
    return located[:, sorted(chosen[:MARKERS], key=lambda index: centre[index])]


def _refine(
    corrected: np.ndarray, sample: np.ndarray, runs: list[np.ndarray], knots: np.ndarray, tolerance: float
) -> None:
    """Move the ends of each sample's intervals so that all of its peaks best fit the common windows."""
    for _ in range(4):
        window, centres = windows(sample, corrected, tolerance)
        common = centres[np.bincount(window) >= max(2, len(runs) / 5)]
        if not len(common):
            return
        error = common[np.searchsorted((common[1:] + common[:-1]) / 2, corrected)] - corrected
        weight = (1 - (error / (2 * tolerance)) ** 2).clip(0) ** 2  # Tukey's: a peak far from all has no say
        for run in runs:
            hats = np.array([np.interp(corrected[run], knots, unit) for unit in np.eye(len(knots))])
            normal = (hats * weight[run]) @ hats.T + np.eye(len(knots))
            corrected[run] += np.linalg.solve(normal, hats @ (weight * error)[run]) @ hats
