"""The one check that a model holds for some events."""

import numpy as np

from ..errors import InputError
from ..formats.events import Instrument
from ..model.model import Model


def fit(
    model: Model, channels: tuple[str, ...], instrument: Instrument, name: str, allow_other_instrument: bool
) -> np.ndarray:
    """Where the model's channels are among `channels`, if the model holds for these events."""
    columns = model.columns(channels, name)
    if not allow_other_instrument and (difference := model.mismatch(instrument)):
        raise InputError(
            f"{name}: the model does not hold for it ({difference}); train a model with these settings, "
            "or pass --allow-other-instrument"
        )
    return columns
