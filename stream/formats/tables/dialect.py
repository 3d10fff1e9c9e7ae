"""How a text table was saved: its separator, its header row and its decimal mark."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from ...errors import InputError
from ...names import normalise_name
from .cells import MISSING, TOTAL, decimal_mark, is_reading, layout, looks_numeric

HEAD_BYTES = 1 << 20  # the header row has to lie within these
MAX_COLUMNS = 50_000
MAX_UNIT_ROWS = 2
_SAMPLE_ROWS, _SAMPLE_CELLS = 300, 20_000
NOT_UTF8 = "is not UTF-8 text; save it as CSV UTF-8, Excel or Parquet"


@dataclass(frozen=True)
class Dialect:
    separator: str  # " " stands for any run of blanks
    decimal: str | None
    header: tuple[str, ...]  # "" for a column with no name
    units: Sequence[Sequence[str]]  # the rows under the header that hold no data
    header_lines: int  # lines up to the end of the header and its units
    rows: Sequence[Sequence[str]]  # the first ones below it, stripped


def read_dialect(head: bytes, source: object) -> Dialect:
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(head)
    except UnicodeDecodeError as error:
        raise InputError(f"{source}: {NOT_UTF8}") from error
    if "\0" in text:
        raise InputError(f"{source}: {NOT_UTF8}")
    lines = [match[0] for match in islice(re.finditer(r"[^\r\n]*(\r\n?|\n)|.+", text), _SAMPLE_ROWS)]
    if len(head) >= HEAD_BYTES:
        lines = lines[:-1]  # it may be cut short
    try:
        separator = max("\t;,|", key=lambda separator: _regularity(lines, separator))
        if not _regularity(lines, separator) > 0.3:
            separator = " " if _regularity(lines, " ") > 0.3 else ";"
        rows, ends = _split(lines, separator)
    except csv.Error as error:
        raise InputError(
            f"{source}: is not a table ({error}); look for a quote that is not closed"
        ) from error
    if not any(map(any, rows)):
        raise InputError(f"{source}: is empty; give a table with a header row")
    if max(map(len, rows)) > MAX_COLUMNS:
        raise InputError(f"{source}: has over {MAX_COLUMNS:,} columns; save it as Parquet")
    at = header_row(rows)
    header = rows[at]
    units = rows[at + 1 : at + 1 + unit_rows(rows, at)]
    at += len(units)
    body = [row for row in rows[at + 1 :] if any(row)]
    if body and _is_data(header, body[0]):
        raise InputError(
            f"{source}: has no header row that names all {len(header)} columns "
            f"above {' | '.join(header)!r:.60}; name every column"
        )
    one_more = all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body)
    if one_more and (separator != "," or lines[ends[at]].startswith('"')):
        header = ["", *header]  # R leaves its column of row names, which it quotes, with no name at all
    cells = islice((cell for row in body for cell in row), _SAMPLE_CELLS)
    return Dialect(separator, decimal_mark(cells, separator, source), tuple(header), units, ends[at], body)


def footer_bytes(tail: bytes, keep_totals: bool) -> int:
    """The length of what follows the last row in a table's last bytes: a rule, a code fence or totals."""
    size = 0
    for line in reversed(tail.splitlines(keepends=True)[1:]):
        first_cell = re.split("[,;|\t]", line.decode(errors="replace"))[0].strip().strip('"')
        is_total = not keep_totals and re.match(TOTAL, first_cell)
        if not (is_total or re.fullmatch(rb"\s*([-=`]{3,}\s*)?", line)):
            break
        size += len(line)
    return size


def counts_rows(cells: Sequence[str | None]) -> bool:
    """Whether a column is an index that pandas or R saved: whole numbers, each once."""
    return all(cell and cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells)


def header_row(rows: Sequence[Sequence[str]]) -> int:
    """The row that names the columns, below any titles, notes and comments."""
    if len(rows) > 1 and rows[0][:1] == ["TOA5"]:
        return 1  # a Campbell logger describes itself first, in a row that may be as wide as the table
    filled = [sum(map(bool, row)) for row in rows]
    extents = [max((at for at, cell in enumerate(row, 1) if cell), default=0) for row in rows]
    usual = _commonest([extent for extent in extents if extent])
    candidates: list[int] = []
    for at, row in enumerate(rows):
        if extents[at] < usual - 1 or 2 * filled[at] <= usual - (not row[:1] or not row[0]):
            continue
        if {"file", "label"} <= set(map(normalise_name, row)):
            return at
        if any(map(looks_numeric, row)) and not row[0].startswith("#"):
            if candidates and at - candidates[-1] == 1 and candidates[-1] and not filled[at - 2]:
                return at - 1  # it stands apart from the titles, directly on the numbers
            candidates = candidates or [at]  # a spectrum's columns are named by numbers
            break
        candidates.append(at)
    first = next(at for at, count in enumerate(filled) if count)
    return max(
        candidates, key=lambda at: (not rows[at][0].startswith("#"), min(filled[at], usual)), default=first
    )


def unit_rows(rows: Sequence[Sequence[str]], header: int) -> int:
    """How many rows of units, and of other words about the columns, lie between the header and the data."""
    below = rows[header + 1 : header + MAX_UNIT_ROWS + 2]
    count = next((at for at, row in enumerate(below) if any(map(is_reading, row))), 0)
    return next((at for at in range(count) if not _is_units(below[at], below[count])), count)


def _is_data(header: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a supposed header has numbers, beside a date or a label like the one under it."""
    labels = [pair for pair in zip(header, below, strict=False) if not looks_numeric(pair[0])]
    is_alike = any(layout(cell) == layout(under) and re.search(r"\d", cell) for cell, under in labels)
    return is_alike and any(map(looks_numeric, header))


def _is_units(row: Sequence[str], data: Sequence[str]) -> bool:
    """Whether a row of no numbers tells about the columns, and is not a sample that has no readings."""
    pairs = [(cell, under) for cell, under in zip(row, data, strict=False) if cell and cell[0] != "#"]
    labels = [(cell, under) for cell, under in pairs if not is_reading(under)]
    marks = [cell for cell, under in pairs if is_reading(under)]
    words = [cell for cell in marks if cell.lower() not in MISSING]
    if not labels:
        return bool(words) or "-" in marks  # a dash stands for no unit
    return len(words) >= 2 and not any(layout(cell) == layout(under) for cell, under in labels)


def _split(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    return [row for row, _ in rows], [end for _, end in rows]


def _regularity(lines: Sequence[str], separator: str) -> float:
    """The share of rows that a separator splits, and splits alike."""
    if not any(separator in line for line in lines):
        return 0.0
    rows = csv.reader((line.strip(" \r\n") for line in lines), delimiter=separator, skipinitialspace=True)
    widths = [len(row) for row in rows if row]
    split = [width for width in widths if width > 1]
    return (len(split) + split.count(_commonest(split)) / 2) / (1.5 * len(widths)) if split else 0.0


def _commonest(widths: Sequence[int]) -> int:
    return max(Counter(widths).items(), key=lambda item: (item[1] * item[0], item[0]))[0]
