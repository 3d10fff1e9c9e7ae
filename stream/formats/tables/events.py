"""A table with a row for each event, read in constant memory."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from ...errors import InputError
from ...names import find_column, normalise_name
from ..channels import is_feature
from ..chunking import in_chunks, joined
from ..cytosense.companions import LISTMODE, find_info
from ..cytosense.info import read_info
from ..events import CHUNK_EVENTS, Acquisition, Events, Part
from .blocks import ROW_NAMES, open_table
from .cells import clean, looks_numeric
from .clock import ClockSurvey, survey_clock
from .times import row_times, time_columns

_ELAPSED = re.compile(
    r"(?:arrivaltime|timeofarrival|elapsed(?:time)?|time|seconds)(s|secs?|seconds|ms|[uμ]s|min)?"
)
_SECONDS = {"ms": 1e-3, "us": 1e-6, "μs": 1e-6, "min": 60.0}


class EventTable:
    """Its channels are the numeric columns. A cell there that is no number makes its event invalid."""

    def __init__(self, path: Path, label_column: str | None = None) -> None:
        self.path, self._table = path, open_table(path)
        self.columns = self._table.columns
        self._label = (
            label_column if label_column in self.columns else find_column(self.columns, label_column or "")
        )
        if label_column is None:
            self._label = None
        elif self._label is None:
            raise InputError(f"{path}: has no column {label_column}; found {', '.join(self.columns)}")
        self.channels = tuple(name for name in self._table.numeric if name not in (self._label, ROW_NAMES))
        if not self.channels:
            raise InputError(
                f"{path}: has no column of numbers; give an FCS file or a table with a row for each event"
            )
        if all(map(looks_numeric, self.channels)):
            raise InputError(f"{path}: has no header row; add one that names the channels")

    @property
    def sample(self) -> str:
        return LISTMODE.sub("", self.path.stem)

    @property
    def count(self) -> int:
        return self._table.count

    @cached_property
    def acquisition(self) -> Acquisition:
        if info := find_info(self.path):
            return read_info(info, self.path, self.channels, lambda: self.count)
        with suppress(InputError):  # a doubtful date matters only once time is asked for, and is refused then
            return Acquisition(start=self._start)
        return Acquisition()

    def parts(self) -> list[Part]:
        """A table whose dates are those of whole acquisitions, has a part for each."""
        start = self._start
        if start and self._clock.stamps:
            return [
                Part(events, replace(self.acquisition, start=start + timedelta(seconds=seconds)))
                for seconds, events in self._clock.stamps.items()
            ]
        # Whole numbers under a bare "Time" may be the ticks of any clock.
        ticks = not start and self._clock.whole_numbers and normalise_name(self._elapsed or "") == "time"
        return [Part(self.count, replace(self.acquisition, clock_in_doubt=ticks))]

    def chunks(self, size: int = CHUNK_EVENTS, *, timed: bool = False) -> Iterator[Events]:
        disordered_span = self._clock.span if timed and not self._clock.in_order else None
        for values, elapsed in in_chunks(self._blocks(pl.Float32, timed and self._is_timed), size):
            yield Events(values, self.channels, self.acquisition, elapsed, disordered_span)

    def read(self) -> Events:
        timed = False
        with suppress(InputError):
            timed = self._is_timed
        blocks = list(self._blocks(pl.Float64, timed)) or [(np.empty((0, len(self.channels))), None)]
        values, elapsed = joined(blocks)
        return Events(values, self.channels, self.acquisition, elapsed)

    def labels(self) -> tuple[list[str], np.ndarray]:
        """The names in the label column, and each event's index among them: -1 where it has none."""
        assert self._label is not None
        text = clean(pl.first().cast(pl.String)).str.replace(r"^(-?\d+)\.0$", "${1}")
        text = pl.when(~text.is_in(["NA", "N/A", "#N/A", "NaN", "nan"])).then(text)
        blocks = [
            frame.select(text.cast(pl.Categorical)).to_series()
            for frame in self._table.frames(others=[self._label])
        ]
        column = pl.concat(blocks) if blocks else pl.Series([], dtype=pl.Categorical)
        names = sorted(column.drop_nulls().unique())
        return names, column.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()

    def _blocks(
        self, dtype: type[pl.DataType], timed: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        latest = 0.0
        others = [name for name in self._dated if name not in self.channels] if timed else []
        for frame in self._table.frames(self.channels, others):
            if not len(frame):
                continue
            values = pl.DataFrame([frame[name].cast(dtype) for name in self.channels]).to_numpy(
                order="c", writable=True
            )
            elapsed = np.fmax(np.fmax.accumulate(self._seconds(frame)), latest) if timed else None
            latest = latest if elapsed is None else elapsed[-1]
            yield values, elapsed

    @cached_property
    def _head(self) -> pl.DataFrame:
        """The first rows of the columns that could hold time."""
        numbers = [name for name in self.channels if not is_feature(name)]
        others = [
            name
            for name in self.columns
            if name not in self._table.numeric and re.search("date|time|utc|day", normalise_name(name))
        ]
        frames = self._table.frames(numbers, others) if numbers or others else ()
        return next(iter(frames), pl.DataFrame())

    @cached_property
    def _dated(self) -> Sequence[str]:
        return time_columns(self._head)

    @cached_property
    def _start(self) -> datetime | None:
        return row_times(self._head, self._dated, None, self.path).min() if self._dated else None  # type: ignore[return-value]

    @cached_property
    def _elapsed(self) -> str | None:
        return next((name for name in self.channels if _ELAPSED.fullmatch(normalise_name(name))), None)

    def _seconds(self, frame: pl.DataFrame) -> np.ndarray:
        if self._start is None:
            name = self._elapsed or ""
            seconds = frame[name].cast(pl.Float64).to_numpy() * _SECONDS.get(
                _ELAPSED.findall(normalise_name(name))[0], 1.0
            )
            return np.where(np.isfinite(seconds), seconds, np.nan)
        # The head goes first, since it has settled whether dates such as 03/04/2024 are day first.
        head = self._head.select(self._dated).unique()
        both = pl.concat(
            [head.head(1000) if head.dtypes[0] == pl.String else head.clear(), frame.select(self._dated)]
        )
        times = row_times(both, self._dated, None, self.path).tail(len(frame))
        return (times.dt.epoch("us") - pl.Series([self._start]).dt.epoch("us")[0]).to_numpy() / 1e6

    @cached_property
    def _clock(self) -> ClockSurvey:
        """What the time column holds, which takes a pass through it."""
        columns = self._dated if self._start else [self._elapsed] if self._elapsed else []
        numbers = [name for name in columns if name in self.channels]
        others = [name for name in columns if name not in numbers]
        frames = self._table.frames(numbers, others) if columns else ()
        clock = survey_clock(map(self._seconds, frames))
        if self._start and not clock.in_order:
            raise InputError(f"{self.path}: its rows are not in order of {columns[0]}; sort them by it")
        return clock

    @property
    def _is_timed(self) -> bool:
        clock = self._clock
        return clock.in_order and (clock.latest >= 0 if self._start else clock.latest > 0)
