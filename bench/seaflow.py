"""Reading and filtering a real SeaFlow file, beside seaflowpy."""

import csv
import gzip
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.harness import OURS, Bench, Row, race, rates
from phytostream.formats import open_datasets

NAME = "2021-01-14T00-21-03+00-00"
SERIAL = 130
SEAFLOWPY = Path(os.environ.get("PHYTOSTREAM_SEAFLOWPY_PYTHON", ".venv-seaflowpy/bin/python"))
# seaflowpy is under the GPL and pins pandas 2, so it times itself in an interpreter of its own. It gets its
# compiled filter, which marks three quantiles at once; we mark one, and also make the values linear.
TIME_SEAFLOWPY = """
import json, pandas, sys, timeit
from seaflowpy import fileio, particleops
repeats, path, parameters = int(sys.argv[1]), sys.argv[2], pandas.read_csv(sys.argv[3])
count = lambda: int(particleops.mark_focused_fast(fileio.read_evt(path)["df"], parameters, True)["q50"].sum())
print(json.dumps([count(), timeit.repeat(count, number=1, repeat=repeats)]))
"""


def measure(bench: Bench) -> Iterator[Row]:
    if bench.data is None:
        return
    cruise = bench.data / "seaflow-raw" / "2021"
    parameters = cruise / "filter_params.csv"
    instrument_file = _write_instrument_file(parameters, bench.scratch / "seaflow.toml")
    gz = Path(shutil.copyfile(cruise / "gz" / f"{NAME}.gz", bench.scratch / f"{NAME}.gz"))
    zst = Path(shutil.copyfile(cruise / "zst" / f"{NAME}.zst", bench.scratch / f"{NAME}.zst"))
    plain = bench.scratch / NAME
    plain.write_bytes(gzip.decompress(gz.read_bytes()))
    events = open_datasets(plain)[0].count
    repeats = 3 if bench.quick else 15

    for case, path in (("plain", plain), ("gzip", gz), ("Zstandard", zst)):
        count = partial(_count_in_focus, path, instrument_file)
        seconds = race({OURS: count}, repeats)
        if SEAFLOWPY.exists():
            command = [SEAFLOWPY, "-c", TIME_SEAFLOWPY, str(repeats), path, parameters]
            in_focus, seconds["seaflowpy"] = json.loads(subprocess.check_output(command))
            if in_focus != count():
                raise RuntimeError(f"seaflowpy finds {in_focus} events in focus, and we find {count()}")
        yield Row(f"Read and filter SeaFlow EVT, {case}", "million events/s", rates(events / 1e6, seconds))


def _count_in_focus(path: Path, instrument_file: Path) -> int:
    path.touch()  # the reader would otherwise remember the file from the last repeat
    (file,) = open_datasets(path, instrument_file)
    file.parts()
    return sum(int(chunk.kept.sum()) for chunk in file.chunks())


def _write_instrument_file(parameters: Path, path: Path) -> Path:
    rows = {row.pop("quantile"): row for row in csv.DictReader(parameters.read_text().splitlines())}
    lines = [f"serial = {SERIAL}", "[filter]", *(f"{name} = {value}" for name, value in rows["50"].items())]
    path.write_text("\n".join(lines))
    return path
