"""The command line from start to exit, on small and large files of simulated events."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from phytostream import Events, simulation
from phytostream.formats.fcs.writer import FcsWriter, write_fcs

from .harness import OURS, Bench, Row, command, phytostream, race, usage


def measure(bench: Bench) -> Iterator[Row]:
    folder, model, repeats = bench.scratch, bench.scratch / "simulated.model", 1 if bench.quick else 5

    def timed(case: str, *arguments: object, repeats: int = repeats) -> Row:
        return Row(case, "s", race({OURS: lambda: phytostream(*arguments)}, repeats), higher_is_better=False)

    yield timed("--help", "--help")
    yield timed("simulate 34 × 400 events", "simulate", folder, repeats=1)
    yield timed("train 34 × 400 events", "train", folder / "train.csv", "-o", model, repeats=1)
    yield timed("evaluate 34 × 400 events", "evaluate", model, folder / "test.csv", repeats=1)

    events = simulation.mixture(2_000_000, seed=4).values
    (folder / "many").mkdir()
    for number, part in enumerate(np.split(events, 1000)):
        write_fcs(folder / "many" / f"{number:03}.fcs", Events(part, simulation.CHANNELS))
    small = folder / "many" / "000.fcs"
    yield timed("inspect 2,000 events", "inspect", small)
    yield timed("classify 2,000 events", "classify", model, small)
    seconds, _ = usage(
        command("classify", model, small), os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    )
    yield Row("classify 2,000 events, the first time", "s", {OURS: [seconds]}, higher_is_better=False)
    yield timed("classify 2 million events in 1,000 FCS files", "classify", model, folder / "many", "--json")

    _write_copies(folder / "one.fcs", events, 1)
    table = pl.DataFrame(events, schema=list(simulation.CHANNELS))
    table.write_csv(folder / "one.csv")
    table.write_parquet(folder / "one.parquet")
    for kind in ("fcs", "csv", "parquet"):
        yield timed(
            f"classify 2 million events in one .{kind}", "classify", model, folder / f"one.{kind}", "--json"
        )
    for kind in ("fcs", "csv", "parquet"):
        arguments = "classify", model, folder / "one.fcs", "-o", folder / f"labels.{kind}"
        yield timed(f"classify 2 million events, with labels to .{kind}", *arguments)

    for copies in (5,) if bench.quick else (5, 50):
        size = _write_copies(folder / "large.fcs", events, copies)
        seconds, megabytes = usage(command("classify", model, folder / "large.fcs"))
        case = f"classify {2 * copies} million events ({size / 1e9:.1f} GB)"
        yield Row(case, "s", {OURS: [seconds]}, higher_is_better=False)
        yield Row(f"{case}, peak memory", "MB", {OURS: [megabytes]}, higher_is_better=False)


def _write_copies(path: Path, events: np.ndarray, copies: int) -> int:
    with FcsWriter(path, simulation.CHANNELS) as writer:
        for _ in range(copies):
            writer.append(events)
        writer.sync()
    return path.stat().st_size
