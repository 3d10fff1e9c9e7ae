"""Events, and what a file records about how they were acquired."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

import numpy as np

CHUNK_EVENTS = 32_768


@dataclass(frozen=True)
class Instrument:
    """What has to stay the same between training and use for a model to hold."""

    name: str | None = None
    serial: str | None = None
    gains: Mapping[str, float] = field(default_factory=dict)  # detector setting of each channel


@dataclass(frozen=True)
class Acquisition:
    """How a file's events were measured. What the file does not say is None, never zero."""

    instrument: Instrument = Instrument()
    start: datetime | None = None  # naive where the file names no time zone
    seconds: float | None = None
    volume_ml: float | None = None  # analysed volume behind the events that the file holds
    lost: int = 0  # events that the instrument saw but could not record
    ceilings: Mapping[str, float] = field(default_factory=dict)  # value at which each channel saturates


@dataclass(frozen=True)
class Events:
    """Measurements of particles: a row for each event and a column for each channel, time included."""

    values: np.ndarray
    channels: tuple[str, ...]
    acquisition: Acquisition = Acquisition()
    elapsed: np.ndarray | None = None  # float64 seconds since `acquisition.start`, never decreasing

    def __len__(self) -> int:
        return len(self.values)


class EventFile(Protocol):
    """An opened file whose events are read in constant memory."""

    @property
    def path(self) -> Path: ...

    @property
    def channels(self) -> tuple[str, ...]: ...

    @property
    def count(self) -> int: ...

    @property
    def acquisition(self) -> Acquisition: ...

    def chunks(self, size: int = CHUNK_EVENTS, *, timed: bool = False) -> Iterator[Events]:
        """Yield `size` events at a time; `timed` fills `elapsed` where the file has usable time."""
        ...
