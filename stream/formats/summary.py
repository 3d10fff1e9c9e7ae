"""What a file of events holds."""

import logging
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from ..errors import InputError
from .channels import is_feature
from .fcs.reader import FcsFile
from .fcs.text import datasets
from .registry import open_events

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChannelSummary:
    name: str
    feature: bool
    minimum: float  # of the finite values; NaN where there are none
    mean: float
    maximum: float
    invalid: int  # events with NaN or infinity here
    gain: float | None
    saturated: int | None  # events at the channel's ceiling


@dataclass(frozen=True)
class Summary:
    file: Path
    format: str
    datasets: int
    events: int
    invalid: int  # events with NaN or infinity in a feature
    lost: int
    instrument: str | None
    serial: str | None
    start: datetime | None
    seconds: float | None
    last_event_seconds: float | None  # None where the events have no usable time
    volume_ml: float | None
    channels: tuple[str, ...]
    statistics: list[ChannelSummary]
    keywords: dict[str, str]


def summarise(path: Path, dataset: int = 0) -> Summary:
    """One pass through a file, in constant memory."""
    file = open_events(path, dataset)
    acquisition, width = file.acquisition, len(file.channels)
    features = np.array([is_feature(name) for name in file.channels])
    ceilings = np.array([acquisition.ceilings.get(name, np.nan) for name in file.channels], np.float32)
    low, high = np.full((2, width), np.nan)
    total, finite, saturated = np.zeros((3, width))
    invalid, last, timed = 0, None, True
    try:
        next(file.chunks(timed=True), None)
    except InputError as error:  # only a replay needs the time
        log.warning("%s", error)
        timed = False
    for chunk in file.chunks(timed=timed):
        good = np.isfinite(chunk.values)
        values = np.where(good, chunk.values, np.nan)
        low, high = np.fmin(low, np.fmin.reduce(values)), np.fmax(high, np.fmax.reduce(values))
        total += values.sum(axis=0, dtype=np.float64, where=good)
        finite += good.sum(axis=0)
        saturated += (values >= ceilings).sum(axis=0)
        invalid += int((~good[:, features]).any(axis=1).sum())
        last = None if chunk.elapsed is None else float(chunk.elapsed[-1])
    mean = total / np.where(finite, finite, np.nan)
    instrument = acquisition.instrument
    statistics = [
        ChannelSummary(
            name,
            is_feature(name),
            float(low[at]),
            float(mean[at]),
            float(high[at]),
            file.count - int(finite[at]),
            instrument.gains.get(name),
            int(saturated[at]) if name in acquisition.ceilings else None,
        )
        for at, name in enumerate(file.channels)
    ]
    return Summary(
        file=path,
        format=file.text.version if isinstance(file, FcsFile) else "table",
        datasets=sum(1 for _ in datasets(path)) if isinstance(file, FcsFile) else 1,
        events=file.count,
        invalid=invalid,
        lost=acquisition.lost,
        instrument=instrument.name,
        serial=instrument.serial,
        start=acquisition.start,
        seconds=acquisition.seconds,
        last_event_seconds=last,
        volume_ml=acquisition.volume_ml,
        channels=file.channels,
        statistics=statistics,
        keywords=dict(file.keywords) if isinstance(file, FcsFile) else {},
    )
