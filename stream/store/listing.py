"""A store's samples by name, without their counts."""

import sqlite3
from typing import NamedTuple

import msgspec
import numpy as np

from ..database.record import SampleDetails
from ..ingest.settling import SETTINGS

_decode = msgspec.json.Decoder(SampleDetails).decode
_NAMESAKE = "SELECT 1 FROM samples other WHERE other.name = samples.name AND other.id != samples.id"


class Entry(NamedTuple):
    id: int
    start: int  # Unix microseconds
    name: str  # no other sample's
    excluded: bool
    details: SampleDetails


def read_listing(database: sqlite3.Connection, condition: str = "1", newest: int = -1) -> list[Entry]:
    """The samples that meet an SQL condition, or only the `newest` of them, in order of time.

    Samples that share a name are told apart by their folder or, if they share that too, by their start.
    """
    rows = database.execute(
        f"SELECT id, start, name, folder, excluded, details, EXISTS ({_NAMESAKE}), "
        f"EXISTS ({_NAMESAKE} AND other.folder = samples.folder) "
        f"FROM samples WHERE {condition} ORDER BY start DESC, name DESC, folder DESC LIMIT ?",
        (newest,),
    )
    entries = []
    for number, start, name, folder, excluded, details, shares_name, shares_folder in rows:
        if shares_folder:
            name = f"{name}@{np.datetime64(start, 'us').astype('datetime64[s]')}"
        elif shares_name:
            name = f"{folder}/{name}"
        entries.append(Entry(number, start, name, bool(excluded), _decode(details)))
    return entries[::-1]


def sheet_columns(database: sqlite3.Connection) -> dict[str, type]:
    """The sheets' own columns in the order that they came, each with a type that holds all its cells."""
    kinds = "json_type(CAST(value AS TEXT))"
    rows = database.execute(
        f"SELECT name, max({kinds} = 'text'), max({kinds} = 'real') "
        "FROM notes GROUP BY name ORDER BY min(rowid)"
    )
    return {
        name: str if text else float if real else int for name, text, real in rows if name not in SETTINGS
    }
