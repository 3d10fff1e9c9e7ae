"""Matching peaks across chromatograms by their retention times (Jurs et al. 1985).

Marker peaks, which every sample has, divide the run into intervals. Times are stretched linearly inside
each interval to fit the other samples, and the peaks that then coincide share a window.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .markers import locate_markers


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
    The default drift is the one that makes most peaks coincide.
    """
    sample, time, area = np.unique(sample, return_inverse=True)[1], np.asarray(time, float), np.asarray(area)
    order = np.lexsort((time, sample))
    runs = np.split(order, np.flatnonzero(np.diff(sample[order])) + 1)
    gaps = np.concatenate([np.diff(time[run]) for run in runs])
    span = float(np.ptp(time)) or 1.0
    tolerance = tolerance or (float(np.median(gaps[gaps > 0])) / 4 if gaps.any() else span / 1000)
    chromatograms = [(time[run], area[run]) for run in runs]

    def attempt(drift: float) -> Matching:
        knots, located = locate_markers(chromatograms, markers, drift, tolerance)
        corrected = time.copy()
        for run, own in zip(runs, located, strict=True):
            if (has := ~np.isnan(own)).any():
                corrected[run] += np.interp(time[run], own[has], knots[has] - own[has])
        if len(knots):
            _refine(corrected, sample, runs, np.unique([time.min(), *knots, time.max()]), tolerance)
        return Matching(
            knots, ~np.isnan(located), corrected, *windows(sample, corrected, tolerance), drift, tolerance
        )

    # Too short a reach misses the markers, and too long a one takes their neighbours for them.
    attempts = map(attempt, [drift] if drift else (tolerance * 2.0 ** np.arange(1, 6)).tolist())
    return max(attempts, key=lambda matching: _density(np.sort(matching.corrected), tolerance)[0].sum())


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
    window, centres = _in_order(window, time)
    # Neighbours that no sample has both of are one compound, whose times scatter more widely.
    members = np.split(sample[np.argsort(window, kind="stable")], np.bincount(window).cumsum()[:-1])
    joined, start, seen = np.arange(len(centres)), 0, set[int]()
    for index, own in enumerate(map(np.ndarray.tolist, members)):
        if centres[index] - centres[start] > 2 * tolerance or not seen.isdisjoint(own):
            start, seen = index, set()
        joined[index] = start
        seen.update(own)
    return _in_order(joined[window], time)


def _in_order(window: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    window = np.unique(window, return_inverse=True)[1]
    centres = np.bincount(window, time) / np.bincount(window)
    return np.argsort(np.argsort(centres))[window], np.sort(centres)


def _density(time: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """A triangular kernel density at each of the sorted times, and the range of those within its reach."""
    offset, own = time - time[0], np.arange(len(time))
    sums = np.append(0, offset.cumsum())
    low, high = np.searchsorted(time, time - tolerance), np.searchsorted(time, time + tolerance, "right")
    distances = offset * (2 * own - low - high) - (2 * sums[own] - sums[low] - sums[high])
    return high - low - distances / tolerance, np.column_stack([low, high])


def _modes(time: np.ndarray, tolerance: float) -> np.ndarray:
    """The times at which the density is higher than at any other within `tolerance`."""
    time = np.sort(time)
    density, reach = _density(time, tolerance)
    rank = np.argsort(np.argsort(density))  # which has no ties
    return time[rank == np.maximum.reduceat(np.append(rank, 0), reach.ravel())[::2]]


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
