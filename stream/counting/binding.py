"""The one check that a model holds for some events."""

import numpy as np

from ..formats.events import Instrument
from ..model.model import Model


def fit(
    model: Model, channels: tuple[str, ...], instrument: Instrument, name: str, allow_other_instrument: bool
) -> np.ndarray:
    """Where the model's channels are among `channels`, if the model holds for these events."""
    columns = model.columns(channels, name)
    if not allow_other_instrument:
        model.check_instrument(instrument, name)
    return columns
