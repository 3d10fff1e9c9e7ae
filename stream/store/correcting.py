"""Putting a store's samples right: sheets, excluding and including. A run may be writing meanwhile."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ..database import corrections
from ..database.connection import explained, transaction
from ..database.opening import connect
from ..errors import InputError
from ..ingest.sheet import Sheet
from ..names import listed
from .listing import read_listing

log = logging.getLogger(__name__)


def set_sheet(directory: Path, sheet: Sheet, *, insist: bool = True) -> None:
    """Keep a sheet, for the samples that the store has and those that come later.

    Unless the user `insist`s, a cell that is as it was does not override what they have said since.
    """
    with closing(connect(directory, write=True)) as database, explained(directory), transaction(database):
        corrections.apply_sheet(database, sheet, insist=insist)


def report_unmatched(directory: Path, sheet: Sheet, path: Path) -> list[str]:
    """Log and return the rows of a sheet that are about none of the store's samples."""
    with closing(connect(directory)) as database, explained(directory):
        rows = [str(row) for row in corrections.unmatched_rows(database, sheet)]
    if rows:
        log.warning("%s: no sample matches %s; check the spelling", path, listed(rows, 30))
    return rows


def choose_samples(directory: Path, exclude: Sequence[str] = (), include: Sequence[str] = ()) -> None:
    """Exclude and include samples, by their names or those of their files. A wrong name changes nothing."""
    with closing(connect(directory, write=True)) as database, explained(directory), transaction(database):
        names = {entry.id: entry.name for entry in read_listing(database)}
        try:
            excluded = corrections.samples_named(database, exclude, names)
            included = corrections.samples_named(database, include, names)
        except InputError as error:
            raise InputError(f"{directory}: {error}") from None
        if both := set(excluded) & set(included):
            raise InputError(f"{names[min(both)]} is both excluded and included; choose one")
        corrections.set_excluded(database, excluded, True)
        corrections.set_excluded(database, included, False)
