"""The SQLite database that popcycle keeps for a cruise. It is only ever read."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from ...errors import InputError
from .log_rows import COLUMNS, agreed_row, log_row
from .naming import file_key
from .records import ALWAYS, FocusCount, FocusFilter, InstrumentRecords, LogRow, PlanStep, in_utc

QUANTILE = 50
GOOD_FLAG = 0
Row = dict[str, Any]


def read_popcycle(path: Path) -> InstrumentRecords:
    """The serial number, filters, log, counts and flags of a cruise."""
    address = f"file:{quote(os.fsencode(path), safe='')}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.execute("BEGIN")  # all tables as of one moment, while popcycle may be writing
            return _Database(path, connection).records()
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be read as a database ({error}); copy it again") from error


class _Database:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._path = path
        self._connection = connection
        self._tables = {
            name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }

    def records(self) -> InstrumentRecords:
        if "filter" not in self._tables:
            raise InputError(
                f"{self._path}: is a database, but not popcycle's, as it has no table `filter`; "
                "give the cruise's database or a TOML file"
            )
        filters = self._filters()
        plan = self._plan(filters)
        filtered = self._median_rows("opp", "file", "filter_id", "opp_count", "evt_count")
        filters_used = {}
        if filters and not plan:
            # Before it had plans, popcycle applied the newest filter, and noted which one each file got.
            plan = [PlanStep(ALWAYS, list(filters.values())[-1])]
            filters_used = {
                file_key(str(row["file"])): filters[row["filter_id"]]
                for row in filtered
                if row["filter_id"] in filters
            }
        flags = self._rows("outlier", "file", "flag")
        return InstrumentRecords(
            serial=self._serial(),
            plan=plan,
            filters_used=filters_used,
            focus_counts=_focus_counts(filtered),
            log=self._log(),
            rejected=frozenset(
                file_key(str(row["file"])) for row in flags if row["flag"] not in (GOOD_FLAG, None)
            ),
        )

    def _serial(self) -> str | None:
        serials = {str(row["inst"]).strip() for row in self._rows("metadata", "inst") if row["inst"]}
        if len(serials) > 1:
            raise InputError(
                f"{self._path}: names {len(serials)} instruments; give the database of one cruise"
            )
        return serials.pop() if serials else None

    def _filters(self) -> dict[str, FocusFilter]:
        """By their ids, oldest first."""
        filters = {}
        for row in sorted(self._median_rows("filter", "id", "date"), key=lambda row: str(row["date"])):
            parameters = {name: row[name] for name in FocusFilter.__struct_fields__ if name in row}
            try:
                filters[row["id"]] = msgspec.convert(parameters, FocusFilter)
            except msgspec.ValidationError as error:
                raise InputError(
                    f"{self._path}: filter {row['id']}: {error}; save it again in popcycle"
                ) from error
        return filters

    def _plan(self, filters: Mapping[str, FocusFilter]) -> list[PlanStep]:
        steps: dict[datetime, FocusFilter] = {}
        for row in self._rows("filter_plan", "start_date", "filter_id"):
            start = _moment(row["start_date"])
            focus_filter = filters.get(row["filter_id"])
            if start is None:
                problem = f"has {row['start_date']!r} for a date"
            elif focus_filter is None:
                problem = (
                    f"names the filter {row['filter_id']}, which has no parameters for quantile {QUANTILE}"
                )
            elif steps.setdefault(start, focus_filter) != focus_filter:
                problem = f"starts two filters at {row['start_date']}"
            else:
                continue
            raise InputError(f"{self._path}: its filter plan {problem}; correct the plan in popcycle")
        return [PlanStep(start, steps[start]) for start in sorted(steps)]

    def _log(self) -> dict[str, LogRow]:
        rows = defaultdict(list)
        for row in self._rows("sfl", "file"):
            numbers = {name: row.get(name) for name in COLUMNS}
            rows[file_key(str(row["file"]))].append(log_row(_moment(row.get("date")), numbers))
        return {key: agreed_row(repeats) for key, repeats in rows.items()}

    def _median_rows(self, table: str, *needed: str) -> list[Row]:
        return [row for row in self._rows(table, "quantile", *needed) if row["quantile"] == QUANTILE]

    def _rows(self, table: str, *needed: str) -> Iterator[Row]:
        """The rows of a table that has the `needed` columns. An older database may lack the whole table."""
        if table not in self._tables:
            return
        cursor = self._connection.execute(f'SELECT * FROM "{table}"')
        columns = [description[0] for description in cursor.description]
        if missing := [name for name in needed if name not in columns]:
            raise InputError(
                f"{self._path}: its table `{table}` has no column {missing[0]}; "
                "filter the cruise with a current popcycle, or give a TOML file"
            )
        for cells in cursor:
            yield dict(zip(columns, cells, strict=True))


def _focus_counts(filtered: list[Row]) -> dict[str, list[FocusCount]]:
    counts = defaultdict(list)
    for row in filtered:
        count = FocusCount(row["opp_count"], row["evt_count"])
        if all(isinstance(number, int) for number in count) and 0 <= count.in_focus <= count.particles:
            counts[file_key(str(row["file"]))].append(count)
    return dict(counts)


def _moment(text: object) -> datetime | None:
    try:
        return in_utc(datetime.fromisoformat(str(text)))
    except (ValueError, OverflowError):
        return None
