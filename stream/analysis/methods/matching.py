"""Matching peaks across chromatograms by their retention times (Jurs, Lavine and Stouch).

Marker peaks, which every sample has, divide the run into intervals. Times are stretched linearly inside
each interval to fit the other samples, and the peaks that then coincide share a window.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .markers import locate_markers

TRIAL_SAMPLES = 100  # enough to choose the drift on
STEPS = 16  # of the density's grid in one tolerance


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

    A marker moves by at most `drift`, and a window gathers the corrected peaks within `tolerance` of a mode.
    """
    sample, time, area = np.unique(sample, return_inverse=True)[1], np.asarray(time, float), np.asarray(area)
    order = np.lexsort((time, sample))
    runs = np.split(order, np.flatnonzero(np.diff(sample[order])) + 1)
    if tolerance is None:
        gaps = np.concatenate([np.diff(time[run]) for run in runs])
        tolerance = float(np.median(gaps[gaps > 0]) / 4 if gaps.any() else np.abs(time).max() / 100) or 1.0
    if drift is None:
        # Too short a reach misses the markers, and too long a one takes their neighbours for them.
        some = sample % -(-len(runs) // TRIAL_SAMPLES) == 0
        reaches = (tolerance * 2.0 ** np.arange(1, 6)).tolist()
        trials = (match_peaks(sample[some], time[some], area[some], markers, r, tolerance) for r in reaches)
        drift = max(trials, key=lambda trial: np.vdot(*_density(trial.corrected, tolerance)[1:3])).drift

    knots, located = locate_markers([(time[run], area[run]) for run in runs], markers, drift, tolerance)
    corrected = time.copy()
    for run, own in zip(runs, located, strict=True):
        if (has := ~np.isnan(own)).any():
            corrected[run] += np.interp(time[run], own[has], knots[has] - own[has])
    if len(knots) and np.ptp(time):
        for _ in range(4):
            corrected += _refinement(
                sample, corrected, np.unique([time.min(), *knots, time.max()]), tolerance
            )
    return Matching(
        knots, ~np.isnan(located), corrected, *windows(sample, corrected, tolerance), drift, tolerance
    )


def windows(sample: np.ndarray, time: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Each peak's window, and the windows' centres, which start from the modes of all samples' times.

    A window takes each sample's nearest peak. Those left over make further windows among themselves.
    """
    window, count = np.full(len(time), -1), 0
    while len(free := np.flatnonzero(window < 0)):
        modes = _modes(time[free], tolerance)
        nearest = _nearest(modes, time[free])
        distance = np.abs(time[free] - modes[nearest])
        closest = np.argsort(distance, kind="stable")[: max(1, (distance <= tolerance).sum())]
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


def _refinement(sample: np.ndarray, time: np.ndarray, knots: np.ndarray, tolerance: float) -> np.ndarray:
    """The shifts, linear between knots, that best fit all of each sample's peaks to the common windows."""
    window, centres = windows(sample, time, tolerance)
    samples = sample.max() + 1
    common = centres[np.bincount(window) >= max(2, samples / 5)]
    if not len(common):
        return np.zeros_like(time)
    error = common[_nearest(common, time)] - time
    weight = (1 - (error / (2 * tolerance)) ** 2).clip(0) ** 2  # Tukey's: a peak far from all has no say
    place = np.interp(time, knots, np.arange(len(knots)))
    left = place.astype(int).clip(max=len(knots) - 2)
    ends = (left, left + 1 - place), (left + 1, place - left)  # each peak's two knots, and its share in them
    normal, target = np.tile(np.eye(len(knots)), (samples, 1, 1)), np.zeros((samples, len(knots), 1))
    for knot, share in ends:
        np.add.at(target[..., 0], (sample, knot), weight * share * error)
        for other, other_share in ends:
            np.add.at(normal, (sample, knot, other), weight * share * other_share)
    shifts = np.linalg.solve(normal, target)[..., 0]
    return np.sum([shifts[sample, knot] * share for knot, share in ends], axis=0)


def _nearest(centres: np.ndarray, time: np.ndarray) -> np.ndarray:
    return np.searchsorted((centres[1:] + centres[:-1]) / 2, time)


def _in_order(window: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    window = np.unique(window, return_inverse=True)[1]
    centres = np.bincount(window, time) / np.bincount(window)
    return np.argsort(np.argsort(centres))[window], np.sort(centres)


def _density(time: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The grid's occupied times, their peaks, a triangular kernel density, and each one's neighbours."""
    grid, peaks = np.unique(np.round(time * STEPS / tolerance), return_counts=True)
    # −1 and len(grid) both index the entry appended below, which stands for no neighbour.
    near = (np.arange(len(grid))[:, None] + np.arange(-STEPS, STEPS + 1)).clip(-1, len(grid))
    kernel = (STEPS - np.abs(np.append(grid, np.inf)[near] - grid[:, None])).clip(0)
    density = (kernel * np.append(peaks, 0)[near]).sum(axis=1)
    return grid * tolerance / STEPS, peaks, density, np.where(kernel > 0, near, len(grid))


def _modes(time: np.ndarray, tolerance: float) -> np.ndarray:
    """The times at which the density is higher than at any other within `tolerance`."""
    grid, _, density, near = _density(time, tolerance)
    rank = np.argsort(np.argsort(density))  # which has no ties
    return grid[rank == np.append(rank, -1)[near].max(axis=1)]
