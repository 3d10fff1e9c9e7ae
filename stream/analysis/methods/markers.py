"""Marker peaks: those that stand out in nearly every chromatogram."""

from collections.abc import Sequence

import numpy as np

MARKERS = 13  # as in the paper
MARKER_OCCURRENCE = 0.7
DOMINANCE = 1.5  # a marker is this many times the area of any peak that could be mistaken for it


def locate_markers(
    chromatograms: list[tuple[np.ndarray, np.ndarray]],
    markers: Sequence[float],
    drift: float,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The markers' common times, and samples × markers: each one's own time, or NaN where it is not found.

    A chromatogram is its peaks' sorted times and their areas. With no `markers`, they are chosen.
    """

    def locate(expected: np.ndarray, dominance: float) -> np.ndarray:
        return np.array([_largest_near(*peaks, expected, drift, dominance) for peaks in chromatograms])

    if len(markers):
        return np.unique(markers), locate(np.unique(markers), 1.0)
    candidates = np.concatenate(sorted((times for times, _ in chromatograms), key=len)[-3:])
    located = _without_impostors(_best_markers(locate(candidates, DOMINANCE), 3 * MARKERS, drift), tolerance)
    located = _best_markers(located, MARKERS, max(drift, np.ptp(candidates) / MARKERS / 2))
    return (np.nanmedian(located, axis=0) if located.size else np.empty(0)), located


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


def _best_markers(located: np.ndarray, count: int, apart: float) -> np.ndarray:
    """The columns of samples × candidates that most samples have, in order of time."""
    occurrence = np.mean(~np.isnan(located), axis=0)
    centre = np.ma.median(np.ma.masked_invalid(located), axis=0).filled(np.nan)
    chosen: list[int] = []
    for index in np.argsort(-occurrence, kind="stable").tolist():
        if occurrence[index] >= MARKER_OCCURRENCE and (np.abs(centre[chosen] - centre[index]) > apart).all():
            chosen.append(index)
    return located[:, sorted(chosen[:count], key=lambda index: centre[index])]


def _without_impostors(located: np.ndarray, tolerance: float) -> np.ndarray:
    """Drop a sample's marker if its shift is off the line that the nearest markers give (Theil-Sen).

    Such a peak is a larger neighbour of the marker, and would drag its whole interval out of place.
    """
    if located.shape[1] < 5:
        return located
    centre = np.nanmedian(located, axis=0)
    shift = np.ma.masked_invalid(located - centre)
    residual = shift.copy()
    for marker, time in enumerate(centre):
        near = np.argsort(np.abs(centre - time))[:9]
        a, b = near[np.array(np.triu_indices(len(near), 1))]
        slope = np.ma.median((shift[:, a] - shift[:, b]) / (centre[a] - centre[b]), axis=1).filled(0)
        residual[:, marker] -= np.ma.median(shift[:, near] - np.outer(slope, centre[near] - time), axis=1)
    off = np.abs(residual.filled(np.nan))
    return np.where(off > max(tolerance, 4 * np.nanquantile(off, 0.6)), np.nan, located)
