"""Small SeaFlow files, logs and databases, built by hand."""

import gzip
import sqlite3
import struct
from contextlib import closing

import numpy as np
import zstandard

FIRST = "2020-03-01T10-00-00+00-00"
SECOND = "2020-03-01T10-03-00+00-00"
THIRD = "2020-03-01T10-06-00+00-00"
FILTER = {
    "width": 2500,
    "notch_small_D1": 0.6,
    "notch_small_D2": 0.7,
    "notch_large_D1": 1.6,
    "notch_large_D2": 1.7,
    "offset_small_D1": 0,
    "offset_small_D2": 0,
    "offset_large_D1": -33000,
    "offset_large_D2": -32000,
}
WIDE_FILTER = FILTER | {"width": 20_000}

# Raw D1, D2, fsc_small, pe and chl_small.
IN_FOCUS = (5000, 5000, 30_000, 16_384, 32_768)
OFF_AXIS = (5000, 15_000, 30_000, 100, 200)
SATURATED = (60_000, 60_000, 65_000, 100, 200)
NOISE = (0, 1, 1, 100, 200)
EVENTS = [IN_FOCUS, OFF_AXIS, NOISE, IN_FOCUS, OFF_AXIS, SATURATED]
# At 10 psi, 19.0125 mL flow in a minute. Instrument 740 sees 0.1738 of it, and 2 of 5 particles are in focus.
ML_PER_MINUTE = 19.0125 * 0.1738 * 2 / 5
LOG_HEADER = "FILE\tFILE DURATION\tLAT\tLON\tOCEAN TEMP\tSTREAM PRESSURE\tPAR"


def evt_bytes(events=EVENTS, version=2):
    d1, d2, fsc_small, pe, chl_small = np.array(events, "<u2").T
    unused = np.full_like(d1, 7)
    if version == 1:
        mark = [np.full_like(d1, 10), np.zeros_like(d1)]
        fields = [*mark, unused, unused, d1, d2, fsc_small, unused, unused, pe, chl_small, unused]
        header = struct.pack("<I", len(d1))
    else:
        fields = [unused, chl_small, d1, d2, fsc_small, pe, unused]
        header = struct.pack("<II", 14, len(d1))
    return header + np.column_stack(fields).tobytes()


def compressed(content, suffix):
    return {"": bytes, ".gz": gzip.compress, ".zst": zstandard.compress}[suffix](content)


def log_line(name, seconds=60, position="21.5\t-158.25", pressure=10):
    """The instrument ends a line only when it begins the next."""
    return f"\n{name}\t{seconds}\t{position}\t25.5\t{pressure}\t900"


def toml_table(parameters=FILTER, heading="[filter]"):
    return "".join([f"{heading}\n", *(f"{name} = {value}\n" for name, value in parameters.items())])


def filter_row(name, parameters=FILTER, date="2021-01-01T00:00:00+00:00", quantile=50):
    return {"id": name, "date": date, "quantile": quantile, **parameters}


def write_database(path, **tables):
    """Each table is a list of rows as dictionaries."""
    tables = {"metadata": [{"cruise": "test", "inst": "740"}], "filter": [filter_row("a")]} | tables
    with closing(sqlite3.connect(path)) as connection, connection:
        for name, rows in tables.items():
            connection.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
            places = ", ".join(f":{column}" for column in rows[0])
            connection.executemany(f"INSERT INTO {name} VALUES ({places})", rows)
    return path
