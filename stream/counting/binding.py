"""A model together with where its channels are among some events' channels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..formats.events import Instrument
from ..ingest.signature import signed_channels
from ..model.model import Model
from ..names import find_channels


class BoundModel(NamedTuple):
    model: Model
    columns: np.ndarray  # of the model's channels
    signed: np.ndarray  # of the channels that signatures are made of
    fixed: bool = False  # whether it is kept from adapting
    adapt: "Callable[[], BoundModel] | None" = (
        None  # gives the one to count with, where that is still to be found
    )


def bind(
    model: Model,
    channels: tuple[str, ...],
    instrument: Instrument | None,
    name: object,
    signed: Sequence[str] = (),
    fixed: bool = False,
) -> BoundModel:
    """Refuse events that the model does not hold for, with a message that begins with `name`.

    An `instrument` of None is not checked. `signed` are the store's signed channels, which outlast its models
    so that a file is still known after the model has changed.
    """
    columns = model.columns(channels, name)
    if instrument is not None:
        model.check_instrument(instrument, name)
    own = signed_channels(model.channels)
    try:
        signed_columns = find_channels(signed or own, channels, name)
    except InputError:
        signed_columns = find_channels(own, channels, name)
    return BoundModel(model, columns, signed_columns, fixed)
