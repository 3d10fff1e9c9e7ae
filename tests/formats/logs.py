"""Simulated ships' logs, and the reading of any log."""

from datetime import UTC, datetime
from functools import reduce
from operator import xor

import polars as pl

from phytostream.formats.underway import LogReader


def read(path, zone="UTC", window=60):
    """A log's rows, with their time in UTC as text under `at`."""
    frames = [
        frame.with_columns(at=pl.Series(map(stamp, seconds), dtype=pl.String))
        for seconds, frame in LogReader(path, window, zone).blocks()
    ]
    return pl.concat(frames, how="diagonal")


def stamp(seconds, spelling="%Y-%m-%d %H:%M:%S"):
    return datetime.fromtimestamp(round(seconds), UTC).strftime(spelling)


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


def fixes(start, count):
    """A fix and a temperature each second, on a ship that goes north by 0.001 minutes in that time."""
    lines = []
    for second in range(start, start + count):
        place = f"50{second % 50_000 / 1000:06.3f},N,00408.400,W"
        lines.append(sentence(f"GPGGA,{stamp(second, '%H%M%S')},{place},1,10,0.8,36.1,M,41.5,M,,"))
        lines.append(
            sentence(f"GPRMC,{stamp(second, '%H%M%S')},A,{place},9.5,1.0,{stamp(second, '%d%m%y')},,")
        )
        lines.append(sentence(f"INMTW,{second % 997 / 100},C"))
    return "".join(lines)
