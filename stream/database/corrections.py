"""What a user changes in a store: sheets, and excluding samples. A run may be writing meanwhile."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from ..errors import InputError
from ..ingest.forms import Form, History
from ..ingest.sheet import Names, Row, Sheet, name_key
from ..names import listed
from .connection import advance, get_setting
from .forms import FormTable
from .placing import Placer

FORMS_AT_ONCE = 2000


def apply_sheet(database: sqlite3.Connection, sheet: Sheet, *, insist: bool) -> None:
    """Keep a sheet's cells, within a transaction. A blank cell takes back what this sheet said before.

    A cell that is as it was does not override what the user has said since, unless they `insist`.
    """
    query = "SELECT file, sample, name, value FROM notes WHERE sheet = ?"
    stored = {tuple(key): value for *key, value in database.execute(query, (sheet.path,))}
    number = advance(database, "decisions")
    changed = []
    for row in sheet.rows:
        cells = row.cells | ({"sample": row.sample} if row.file and row.sample else {})
        for name, value in cells.items():
            key = (row.file, row.sample, name)
            text = None if value is None else msgspec.json.encode(value)
            if text == stored.get(key) and not (insist and text):
                continue
            changed.append(row)
            if text is None:
                query = "DELETE FROM notes WHERE sheet = ? AND file = ? AND sample = ? AND name = ?"
                database.execute(query, (sheet.path, *key))
            else:
                database.execute(
                    "REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?)", (sheet.path, *key, text, number)
                )
    forms = FormTable(database)
    _save_again(database, forms, {form.id for form, _ in _matches(forms, changed)})


def unmatched_rows(database: sqlite3.Connection, sheet: Sheet) -> list[Row]:
    matched = {id(row) for _, row in _matches(FormTable(database), sheet.rows)}
    return [row for row in sheet.rows if id(row) not in matched]


def set_excluded(database: sqlite3.Connection, samples: Iterable[int], excluded: bool) -> None:
    """Exclude or include samples by their ids, within a transaction."""
    decision = History(decision=(advance(database, "decisions"), excluded))
    forms = FormTable(database)
    placer = Placer(database, forms, get_setting(database, "window", int))
    for sample in samples:
        for form in placer.siblings(sample):
            form.history += decision
            placer.save(form)
    placer.place()


def samples_named(database: sqlite3.Connection, names: Sequence[str], listing: dict[int, str]) -> list[int]:
    """The samples that a user means, by the names in `listing` or else by those of their files."""
    by_listed_name = defaultdict(set)
    for sample, name in listing.items():
        by_listed_name[name].add(sample)
    rows = [Row("", name, {}) for name in names if name not in by_listed_name]
    by_other_name = defaultdict(set)
    for form, row in _matches(FormTable(database), rows):
        (sample,) = database.execute("SELECT sample FROM members WHERE form = ?", (form.id,)).fetchone()
        by_other_name[row.sample].add((sample, form.place and form.place.reading))

    chosen: list[int] = []
    for name in names:
        samples = by_listed_name.get(name) or {sample for sample, _ in by_other_name[name]}
        if not samples:
            raise InputError(f"there is no sample or file {name}; `phytostream samples STORE` lists them")
        files = {reading for _, reading in by_other_name[name]}
        if len(samples) > 1 and len(files) > 1:
            raise InputError(f"{name} could be {listed(sorted(listing[one] for one in samples))}; choose one")
        chosen += samples
    return chosen


def _matches(forms: FormTable, rows: Sequence[Row]) -> Iterator[tuple[Form, Row]]:
    """Each form with each row that is about it."""
    by_key = defaultdict(list)
    for row in rows:
        by_key[name_key(row.file or row.sample)].append(row)
    for form in forms.where("source IS NOT NULL") if rows else ():
        names: Names = form.names()
        for key in (names.files | names.samples) & by_key.keys():
            yield from ((form, row) for row in by_key[key] if names.fit(row.file, row.sample))


def _save_again(database: sqlite3.Connection, forms: FormTable, numbers: set[int]) -> None:
    """Forms are saved with the source and the time that the notes now give them."""
    window = get_setting(database, "window", int)
    ordered = sorted(numbers)
    for first in range(0, len(ordered), FORMS_AT_ONCE):
        placer = Placer(database, forms, window)
        for form in filter(None, map(forms.with_id, ordered[first : first + FORMS_AT_ONCE])):
            placer.save(form)
        placer.place()
