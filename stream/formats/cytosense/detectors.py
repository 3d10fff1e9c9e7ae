"""The detectors of a `.cyz` file: what their bytes mean, and the signals that CytoClus makes of them."""

import re
from dataclasses import dataclass

import numpy as np

from ...kernels.particles import CURVATURE, DIRECT, NO_SYNC, SUM
from ...names import normalise_name
from . import features
from .fields import Fields
from .nrbf import Malformed, TooLarge

MAX_DETECTORS = 32

_BYTES = np.arange(256)
_MV_A_COUNT = 0.125  # of the 16-bit converter in the newer electronics, which packs each reading into a byte
_ORIGINAL_LOG = 1  # the ways of packing
_FINER_LOG = 2
_LINEAR = range(8, 17)  # each drops one more bit
_LEFT_TYPE = 2  # of the two halves of forward scatter
_RIGHT_TYPE = 3


class Unverified(ValueError):
    """The file is of a kind whose values could be misread. The message is a clause that names the kind."""


@dataclass(frozen=True)
class Detectors:
    names: list[str]  # of all that the instrument stores bytes for, even those that measure no light
    millivolts: np.ndarray  # float32 (detectors, 256): what each byte stands for
    syncs: np.ndarray  # int64 (detectors): each one's byte between two particles, or NO_SYNC
    sensitivities: dict[str, float]  # of the photomultipliers, by name
    signals: list[str]
    recipes: np.ndarray  # int64 (signals, 3), as for `make_pulses`


def read_detectors(instrument: Fields, measurement: Fields) -> Detectors:
    """From a file's `CytoSenseSetting` and its `MeasurementSettings`."""
    detectors = instrument.children("channels")
    if len(detectors) > MAX_DETECTORS:
        raise TooLarge(f"it has over {MAX_DETECTORS} detectors")
    signals = _signals(detectors, instrument.flag("hasCurvature"))
    if not signals:
        raise Malformed("it names no detector")
    syncs = [detector.integer("SyncPulseValue") for detector in detectors]
    levels = measurement.floats("_PMTlevels")
    return Detectors(
        names=[detector.text("name") for detector in detectors],
        millivolts=_millivolts(instrument, measurement, len(detectors)),
        syncs=np.array([sync if 0 < sync < len(_BYTES) else NO_SYNC for sync in syncs]),
        sensitivities={
            detector.text("name"): float(levels[detector.integer("_PMT_id")])
            for detector in detectors
            if detector.flag("hasI2CPMTLevel") and 0 <= detector.integer("_PMT_id") < len(levels)
        },
        signals=list(signals),
        recipes=np.array(list(signals.values())),
    )


def _signals(detectors: list[Fields], has_curvature: bool) -> dict[str, tuple[int, int, int]]:
    """The name and recipe of each signal, in CytoClus's order."""
    halves: tuple[int, ...] = ()
    if has_curvature:
        halves = (_half(detectors, _LEFT_TYPE, "l(eft)?"), _half(detectors, _RIGHT_TYPE, "r(ight)?"))
    direct = {
        detector.text("name"): (DIRECT, at, at)
        for at, detector in enumerate(detectors)
        if detector.flag("visible") and at not in halves and not _mixes_two_lasers(detector)
    }
    if not halves:
        return direct
    left, right = halves
    return {"FWS": (SUM, left, right), **direct, features.CURVATURE: (CURVATURE, left, right)}


def _half(detectors: list[Fields], channel_type: int, side: str) -> int:
    """Where one half of forward scatter is. Older files give no types, only names."""
    for at, detector in enumerate(detectors):
        is_named = re.fullmatch(f"(fws|forwardscatter){side}", normalise_name(detector.text("name")))
        if is_named or detector.integer("_channelType") == channel_type:
            return at
    raise Unverified("it measures curvature without a left and a right forward scatter")


def _mixes_two_lasers(detector: Fields) -> bool:
    """CytoClus shows such a detector only after it has subtracted one laser's signal from the other's."""
    return detector.flag("_IsHFplusLFchannel") or detector.flag("_isFilteredLFChannel")


def _millivolts(instrument: Fields, measurement: Fields, count: int) -> np.ndarray:
    if not instrument.flag("hasFJDataElectronics"):
        four_decades = 0.5 * 10 ** (4 * _BYTES / _BYTES[-1])
        return np.tile(four_decades, (count, 1)).astype(np.float32)
    packings = [item.integer("value__") for item in measurement.children("_channelDataConversion")]
    packings = packings or [_ORIGINAL_LOG] * count
    if len(packings) < count:
        raise Malformed("it gives no scale for some detectors")
    return np.array([_MV_A_COUNT * _counts(packing) for packing in packings[:count]], np.float32)


def _counts(packing: int) -> np.ndarray:
    """The converter's reading that each byte stands for. The log scales have 16 ranges of 16 steps."""
    ranges, steps = np.divmod(_BYTES, 16)
    if packing == _ORIGINAL_LOG:
        return np.where(ranges < 4, steps, (16 + steps) * 2.0 ** (ranges - 4))
    if packing == _FINER_LOG:
        widths = np.array([1, 1, 1, 1, 4, 8, 16, 32, 64, 128, 256, 256, 256, 1024, 1024, 1024])[ranges]
        floors = np.cumsum(widths) - widths
        return floors + widths // 2
    if packing in _LINEAR:
        return _BYTES * 2 ** _LINEAR.index(packing)
    raise Unverified(f"it stores pulses on the unknown scale {packing}")
