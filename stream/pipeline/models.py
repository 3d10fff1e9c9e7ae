"""The model in use, which a new file replaces between two batches."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..counting.binding import fit
from ..counting.tally import tally_batch
from ..errors import InputError
from ..formats.events import Acquisition, Instrument
from ..ingest.batch import Batch, Position, Span
from ..ingest.finding import stamp
from ..model.model import Model
from .health import Health

log = logging.getLogger(__name__)


class BoundModel(NamedTuple):
    model: Model
    columns: np.ndarray


class CurrentModel:
    def __init__(self, path: Path, allow_other_instrument: bool) -> None:
        self._path, self._allow = path, allow_other_instrument
        self._stamp = stamp(path)
        self.model = _warmed(Model.load(path))
        self._latest: dict[str, tuple[tuple[str, ...], Instrument, BoundModel]] = {}  # by source

    def fit(self, source: str, channels: tuple[str, ...], instrument: Instrument, name: str) -> BoundModel:
        """The model for a source's next events, or an `InputError` that names `name`."""
        model, latest = self.model, self._latest.get(source)
        if latest and latest[2].model is model and latest[:2] == (channels, instrument):
            return latest[2]
        fitted = BoundModel(model, fit(model, channels, instrument, name, self._allow))
        self._latest[source] = (channels, instrument, fitted)
        return fitted

    def refresh(self, health: Health) -> None:
        """Take the file's model if it has changed, unless it would refuse a source that is being counted."""
        if (now := stamp(self._path)) == self._stamp:
            return
        self._stamp = now
        try:
            model = _warmed(Model.load(self._path))
            for source, (channels, instrument, _) in self._latest.copy().items():
                fit(model, channels, instrument, f"{self._path} on {source}", self._allow)
        except (InputError, OSError) as error:
            health.alarm("model", f"{error}. Counting goes on with model {self.model.fingerprint}")
            return
        health.clear("model")
        if model.fingerprint != self.model.fingerprint:
            self.model = model
            log.info("%s: now counting with model %s", self._path, model.fingerprint)


def _warmed(model: Model) -> Model:
    """Load or compile its kernels now, so that no live batch waits for them."""
    values, columns = np.zeros((1, len(model.channels)), np.float32), model.columns(model.channels)
    spans, times = [Span(0, 0, 0, 0, 0)], np.zeros(1, np.int64)
    batch = Batch(values, model.channels, times, spans, False, Acquisition(), Position("", "", 1))
    tally_batch(batch, model.classify(values, columns=columns).labels, model, columns, 1)
    return model
