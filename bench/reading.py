"""Reading events from FCS files and tables, beside FlowIO, fcsparser and pandas."""

import json
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import flowio
import numpy as np
import pandas as pd
import polars as pl

from bench.harness import OURS, Bench, Row, race, rates
from phytostream.formats import open_events, read_events

UNIT = "million events/s"
CHANNELS = (*(f"FL{n}" for n in range(1, 14)), "Time")
STREAMED = f"{OURS}, streamed"
FCSPARSER = Path(os.environ.get("PHYTOSTREAM_FCSPARSER_PYTHON", ".venv-fcsparser/bin/python"))
# fcsparser needs NumPy 1, so it times itself in an interpreter of its own.
TIME_FCSPARSER = """
import fcsparser, json, sys, timeit
read = lambda: [fcsparser.parse(path) for path in sys.argv[2:]]
print(json.dumps(timeit.repeat(read, number=1, repeat=int(sys.argv[1]) + 1)[1:]))
"""


def measure(bench: Bench) -> Iterator[Row]:
    count, repeats = (200_000, 3) if bench.quick else (2_000_000, 5)
    values = np.random.default_rng(0).uniform(0, 60_000, (count, len(CHANNELS)))
    values[:, -1].sort()
    for case, dtype in (
        ("little-endian float", "<f4"),
        ("big-endian float", ">f4"),
        ("big-endian 32-bit integer", ">u4"),
        ("big-endian 16-bit integer", ">u2"),
    ):
        yield _fcs(
            f"Read FCS, {case}", [_write(bench.scratch / "one.fcs", values.astype(dtype))], count, repeats
        )
    parts = np.array_split(values.astype(">u4"), count // 2000)
    paths = [_write(bench.scratch / f"{n}.fcs", part) for n, part in enumerate(parts)]
    yield _fcs(f"Read {len(paths):,} FCS files of 2,000 events", paths, count, repeats)

    frame = pl.DataFrame(values[: count // 2].astype(np.float32), schema=CHANNELS)
    frame.write_csv(csv := bench.scratch / "events.csv")
    frame.write_parquet(parquet := bench.scratch / "events.parquet")
    for case, path, peers in (
        (
            "CSV",
            csv,
            {
                "pandas": lambda: pd.read_csv(csv).to_numpy(),
                "polars": lambda: pl.read_csv(csv).to_numpy(order="c"),
            },
        ),
        ("Parquet", parquet, {"polars": lambda: pl.read_parquet(parquet).to_numpy(order="c")}),
    ):
        seconds = race({OURS: partial(_stream, [path], timed=False), **peers}, repeats)
        yield Row(f"Stream {case}", UNIT, rates(len(frame) / 1e6, seconds))


def _fcs(case: str, paths: list[Path], count: int, repeats: int) -> Row:
    contenders = {
        OURS: lambda: [read_events(path) for path in paths],
        STREAMED: partial(_stream, paths, timed=True),
    }
    peer = {"FlowIO": lambda: [flowio.FlowData(str(path)).as_array() for path in paths]}
    # FlowIO masks 32-bit integers one at a time, which takes too long to repeat.
    seconds = race(peer, repeats=1, warm_up=False)
    seconds |= race(contenders | (peer if seconds["FlowIO"][0] < 1 else {}), repeats)
    if FCSPARSER.exists():
        output = subprocess.check_output([FCSPARSER, "-c", TIME_FCSPARSER, str(repeats), *paths])
        seconds["fcsparser"] = json.loads(output)
    return Row(case, UNIT, rates(count / 1e6, seconds), limits=(STREAMED,))


def _stream(paths: list[Path], timed: bool) -> int:
    return sum(len(chunk) for path in paths for chunk in open_events(path).chunks(timed=timed))


def _write(path: Path, values: np.ndarray) -> Path:
    """An FCS 3.0 file that stores `values` in their own type and byte order."""
    start, end = 4096, 4096 + values.nbytes - 1
    pairs = {"$MODE": "L", "$NEXTDATA": 0, "$PAR": len(CHANNELS), "$TOT": len(values), "$TIMESTEP": 0.001}
    pairs |= {"$BEGINDATA": start, "$ENDDATA": end, "$DATATYPE": "F" if values.dtype.kind == "f" else "I"}
    pairs |= dict.fromkeys(("$BEGINSTEXT", "$ENDSTEXT", "$BEGINANALYSIS", "$ENDANALYSIS"), 0)
    pairs["$BYTEORD"] = "4,3,2,1" if values.dtype.byteorder == ">" else "1,2,3,4"
    for n, name in enumerate(CHANNELS, 1):
        pairs |= {f"$P{n}N": name, f"$P{n}B": 8 * values.itemsize, f"$P{n}E": "0,0", f"$P{n}R": 65536}
    text = ("/" + "".join(f"{key}/{value}/" for key, value in pairs.items())).encode()
    offsets = (58, 57 + len(text), *((start, end) if end < 10**8 else (0, 0)), 0, 0)
    path.write_bytes((b"FCS3.0    " + b"%8d" * 6 % offsets + text).ljust(start) + values.tobytes())
    return path
