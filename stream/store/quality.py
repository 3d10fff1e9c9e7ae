"""The quality flags of a window."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
import numpy as np

from ..counting.drift import FEWEST_EVENTS

BASELINE_WINDOWS = 15

MEANINGS = {
    "rate_low": "The event rate collapsed: look for a clog, air or an empty sample line.",
    "rate_high": "The event rate spiked: look for bubbles, debris or electronic noise.",
    "saturated": "Many events are at the top of a detector's range.",
    "invalid": "Many events have missing or infinite values.",
    "lost": "Events or batches were lost before they could be counted.",
    "unknown": "Many events resemble none of the model's taxa.",
    "drift": "A channel has shifted from where it was in training.",
}

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Thresholds(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    rate_factor: Annotated[float, msgspec.Meta(gt=1)] = 4.0
    saturated: Share = 0.05
    invalid: Share = 0.01
    lost: Share = 0.01
    unknown: Share = 0.15
    drift: Annotated[float, msgspec.Meta(gt=0)] = 0.75  # within-taxon standard deviations


def baseline(rates: np.ndarray) -> np.ndarray:
    """The median of the rates before each one; NaN until there are three."""
    padded = np.concatenate((np.full(BASELINE_WINDOWS, np.nan), rates))
    before = np.sort(np.lib.stride_tricks.sliding_window_view(padded, BASELINE_WINDOWS)[:-1])  # NaN goes last
    known = np.minimum(np.arange(len(rates)), BASELINE_WINDOWS)
    return np.where(known >= 3, before[np.arange(len(rates)), known // 2], np.nan)


def flag(window: Mapping[str, np.ndarray], limits: Thresholds) -> dict[str, np.ndarray]:
    """Each flag of each window. `usual` is the number of events that its baseline rate would give."""
    events, usual = window["events"], window["usual"]
    enough = events >= FEWEST_EVENTS
    return {
        "rate_low": (events * limits.rate_factor < usual) & (usual >= FEWEST_EVENTS) & ~window["filling"],
        "rate_high": (events > usual * limits.rate_factor) & enough,
        "saturated": (window["saturated"] > limits.saturated * events) & enough,
        "invalid": window["invalid"] > limits.invalid * events,
        "lost": (window["lost_batches"] > 0) | (window["lost_events"] > limits.lost * events),
        "unknown": (window["unknown"] > limits.unknown * events) & enough,
        "drift": window["drift"] > limits.drift,
    }
