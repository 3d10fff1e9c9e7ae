"""How far a window's events have moved from those of training."""

import numpy as np

from ..kernels.tally import VALUES
from ..model.model import Model
from .tally import PREVIEW_EVENTS

FEWEST_EVENTS = 50  # below this a share or a drift is mostly chance


class DriftGauge:
    """Compares each event with its own taxon, so that a change of community is not taken for drift."""

    def __init__(self, model: Model) -> None:
        self.preview_width = VALUES + len(model.channels)
        self._nearest = model.with_theta(0.0)  # drifted events are often rejected, and still have to count
        self._mean, self._sd = (part.astype(np.float32) for part in model.typical(np.eye(len(model.classes))))

    def __call__(self, preview: np.ndarray) -> float | None:
        """The median shift of the worst channel, in standard deviations within a taxon."""
        if len(preview) < FEWEST_EVENTS:
            return None
        values = np.ascontiguousarray(preview[:PREVIEW_EVENTS, VALUES:])
        labels = self._nearest.classify(values).labels.clip(0)
        shifts = (self._nearest.transform.apply(values) - self._mean[labels]) / self._sd[labels]
        return round(float(np.abs(np.sort(shifts, axis=0)[len(values) // 2]).max()), 3)
