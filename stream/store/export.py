"""Windows as tables: long, with a row for each taxon, or wide, with a column for each."""

import os
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Literal

import numpy as np
import polars as pl

from .reader import Store
from .underway import Series
from .windows import OUTCOMES, Windows

Value = Literal["count", "estimate", "cells_per_ml"]
PART_WINDOWS = 2048
_THREADS = min(os.cpu_count() or 1, 4)


def long_tables(
    store: Store,
    source: str | None = None,
    start: float | None = None,
    end: float | None = None,
    *,
    every: int | None = None,
    underway: Sequence[Series] = (),
    as_text: bool = False,
) -> Iterator[pl.DataFrame]:
    """The long table of a range in parts, so that memory is flat. Threads work out the next estimates."""
    length = every or store.window
    cuts = np.unique(store.starts(source, start, end) // length)[PART_WINDOWS::PART_WINDOWS] * length
    with ThreadPoolExecutor(_THREADS) as pool:
        ahead: deque[Future[pl.DataFrame]] = deque()
        for first, stop in pairwise([start, *cuts.tolist(), end]):
            windows = store.windows(source, first, stop, every=every, underway=underway)
            ahead.append(pool.submit(long_table, windows, as_text))
            if len(ahead) > _THREADS:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def long_table(windows: Windows, as_text: bool = False) -> pl.DataFrame:
    """`unknown` and `invalid` are rows too, so the counts sum to the events.

    `as_text` gives the times in ISO 8601, written once for each window and not again for each row.
    """
    rows, columns = np.nonzero(np.pad(windows.known, ((0, 0), (0, len(OUTCOMES))), constant_values=True))
    counts = np.column_stack((windows.counts, windows.unknown, windows.invalid))
    measures = {"count": pl.Series(counts[rows, columns])}
    for names, estimates in (
        (("estimate", "low", "high"), windows.abundance),
        (("cells_per_ml", "cells_per_ml_low", "cells_per_ml_high"), windows.per_ml),
    ):
        for name, values in zip(names, estimates, strict=True):
            padded = np.pad(values, ((0, 0), (0, len(OUTCOMES))), constant_values=np.nan)
            measures[name] = _numbers(padded[rows, columns])
    taxon = pl.Series("taxon", [*windows.taxa, *OUTCOMES]).gather(columns)
    identity = _identity(windows)
    if as_text:
        identity = identity.with_columns(
            pl.col("window_start", "window_end").dt.to_string("%Y-%m-%dT%H:%M:%SZ")
        )
    left = pl.DataFrame([*identity[rows], taxon, *(s.alias(name) for name, s in measures.items())])
    return left.hstack(_conditions(windows, left.columns)[rows])


def wide_table(windows: Windows, value: Value = "count") -> pl.DataFrame:
    """`unknown` and `invalid` are always counts."""
    if value == "count":
        taxa = [pl.Series(column) for column in windows.counts.T]
        taxa = [
            s.scatter(np.flatnonzero(~known), None) for s, known in zip(taxa, windows.known.T, strict=True)
        ]
    else:
        estimates = windows.abundance if value == "estimate" else windows.per_ml
        taxa = [_numbers(column) for column in estimates.estimate.T]
    identity = _identity(windows)
    taken = {*identity.columns, *OUTCOMES, "volume_ml", "flags", "model"}
    named = [s.alias(f"taxon_{n}" if n in taken else n) for s, n in zip(taxa, windows.taxa, strict=True)]
    left = identity.hstack(
        [*named, pl.Series("unknown", windows.unknown), pl.Series("invalid", windows.invalid)]
    )
    return left.hstack(_conditions(windows, left.columns))


def _identity(windows: Windows) -> pl.DataFrame:
    def moments(seconds: np.ndarray) -> pl.Series:
        return pl.Series(seconds * 10**6).cast(pl.Datetime("us", "UTC"))

    return pl.DataFrame(
        {
            "window_start": moments(windows.start),
            "window_end": moments(windows.start + windows.length),
            "source": _text(windows.source),
        }
    )


def _conditions(windows: Windows, taken: Collection[str]) -> pl.DataFrame:
    raised = [pl.when(pl.Series(up)).then(pl.lit(name)) for name, up in windows.flags.items()]
    flags = pl.select(pl.concat_str(raised, separator=" ", ignore_nulls=True).replace("", None)).to_series()
    columns = {"volume_ml": _numbers(windows.volume_ml), "flags": flags, "model": _text(windows.model)}
    for name, readings in windows.underway.items():
        name = f"underway_{name}" if name in taken or name in columns else name
        columns[name] = _text(readings) if readings.dtype == object else pl.Series(readings, nan_to_null=True)
    return pl.DataFrame(columns)


def _numbers(values: np.ndarray) -> pl.Series:
    """Seven figures are more than counting supports, and hide the last bits of floating-point sums."""
    return pl.Series(values, nan_to_null=True).round_sig_figs(7)


def _text(values: np.ndarray) -> pl.Series:
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
