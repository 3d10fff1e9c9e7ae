"""Text, Excel and Parquet tables, read a block of rows at a time."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Literal

import polars as pl
import polars.selectors as cs

from ...errors import InputError
from ...names import distinct
from .cells import MISSING, clean, looks_numeric, to_number
from .dialect import HEAD_BYTES, NOT_UTF8, counts_rows, footer_bytes, read_dialect

BLOCK_BYTES = 4 << 20
MAX_ROW_BYTES = 16 << 20
_TAIL_BYTES = 64 << 10  # a footer is looked for within these
ROW_NAMES = "row"  # what a leading column with no name is called, unless it only counts the rows


class TextTable:
    """Delimited text, from a file or from `content`."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path = path
        self._content = content
        with self._open() as file:
            head = file.read(HEAD_BYTES)
        self._dialect = dialect = read_dialect(head, path)
        self.decimal = dialect.decimal
        self.units = dialect.units
        self._separator = dialect.separator.replace(" ", "\t")
        self._start = sum(map(len, head.splitlines(keepends=True)[: dialect.header_lines]))
        self._old_mac = b"\n" not in head
        width = max(map(len, (dialect.header, *dialect.rows))) + 1  # a spare catches rows that are too long
        rows = [[*row, *[""] * (width - len(row))] for row in (dialect.header, *dialect.rows)]
        cells = list(zip(*rows, strict=True))
        self._fields = distinct(_column_name(column[0], at) for at, column in enumerate(cells))
        self.surplus = self._fields[len(dialect.header) :]  # where the cells beyond the header go
        kept = {
            self._fields[at]: below
            for at, (title, *below) in enumerate(cells[: len(dialect.header)])
            if title or (any(below) and (at or not counts_rows(below)))
        }
        self.columns = tuple(kept)
        self.numeric = tuple(name for name in kept if _mostly_numbers(kept[name]))
        self._last = [name for name in self.columns[-1:] if name in self.numeric]  # blank in a row cut short

    def units_of(self, column: str) -> list[str]:
        """What the rows between the header and the data say of a column."""
        at = self._fields.index(column)
        return [row[at] for row in self.units if at < len(row) and row[at]]

    def frames(
        self, numbers: Sequence[str] = (), others: Sequence[str] = (), *, strict: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Blocks of rows, with `numbers` as Float64 (null where a cell is none) and `others` as text.

        A row with too many or too few cells has no numbers, since they may be in the wrong columns.
        Totals at the foot are left out. `strict` passes over nothing: it keeps the totals, and refuses a
        row with too many cells.
        """
        for block in self._blocks(keep_totals=strict):
            frame = self._parse_plain(block, numbers, others)
            if frame is None:
                frame = self._parse_untidy(block, numbers, strict)
            yield pl.DataFrame([frame[name] for name in (*numbers, *others)])

    def _parse_plain(
        self, block: bytes, numbers: Sequence[str], others: Sequence[str]
    ) -> pl.DataFrame | None:
        """The quick way, for a block of whole rows with nothing but plain numbers in `numbers`."""
        if numbers and self.decimal == "," and b"." in block:  # a point may group thousands there
            return None
        try:
            frame = self._parse(block, numbers, [*numbers, *others, *self._last, *self.surplus])
        except pl.exceptions.PolarsError:
            return None
        frame = frame.with_columns(clean(_named(others)).name.keep()) if others else frame
        blanks = frame.null_count().row(0, named=True)
        is_tidy = (
            any(not blanks[name] for name in (*numbers, *others))
            and not any(blanks[name] for name in self._last)
            and all(blanks[name] == len(frame) for name in self.surplus)
        )
        return frame if is_tidy else None

    def _parse_untidy(self, block: bytes, numbers: Sequence[str], strict: bool) -> pl.DataFrame:
        with _refusing(self.path, "look for a quote that is not closed"):
            frame = self._parse(block, ()).select(clean(pl.all()).name.keep())
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        ragged = frame.select(pl.any_horizontal(_named(self.surplus).is_not_null())).to_series()
        if ragged.sum() > (0 if strict else filled.sum() / 2):
            row = " | ".join(cell or "" for cell in frame.filter(ragged).row(0))
            raise InputError(
                f"{self.path}: the row {row!r:.60} has more cells than the header; "
                "name every column, and quote cells that hold the separator"
            )
        if numbers and self._last and (frame[self._last[0]].is_null() & filled).any():
            lines = pl.Series(re.sub(rb'"[^"]*"', b"", block).decode().split("\n")[: len(frame)])
            separators = lines.str.count_matches(self._separator, literal=True)
            if len(lines) == len(frame):
                ragged |= separators < self._fields.index(self._last[0])
        values = pl.when(~ragged).then(to_number(_named(numbers), self.decimal)).name.keep()
        return frame.with_columns(values if numbers else []).filter(filled)

    def _parse(self, block: bytes, numbers: Sequence[str], only: Sequence[str] | None = None) -> pl.DataFrame:
        separator = self._separator
        floats = set(numbers)
        wanted = set(self._fields if only is None else only)
        indices = [at for at, name in enumerate(self._fields) if name in wanted]
        frame = pl.read_csv(
            separator.join(map(str, range(len(self._fields)))).encode() + b"\n" + block,
            separator=separator,
            schema={
                str(at): pl.Float64 if name in floats else pl.String for at, name in enumerate(self._fields)
            },
            columns=indices,
            truncate_ragged_lines=True,
            decimal_comma=self.decimal == ",",
        )
        if b'"' in block and len(frame) < block.count(b"\n"):
            # A cell may hold a line break, but polars also lets two stray quotes swallow whole rows.
            try:
                list(
                    csv.reader(io.StringIO(block.decode(errors="replace")), delimiter=separator, strict=True)
                )
            except csv.Error as error:
                raise InputError(f"{self.path}: has a quote that is not closed; remove it") from error
        frame.columns = [self._fields[at] for at in indices]
        return frame

    def _blocks(self, keep_totals: bool) -> Iterator[bytes]:
        """Whole rows: a block ends at a line's end, outside quotes."""
        with self._open() as file:
            size = file.seek(0, io.SEEK_END)
            file.seek(max(size - _TAIL_BYTES, self._start))
            stop = size - footer_bytes(file.read(_TAIL_BYTES), keep_totals)
            file.seek(self._start)
            rest = b""
            while more := file.read(min(BLOCK_BYTES, stop - file.tell())):
                block = rest + (more.replace(b"\r", b"\n") if self._old_mac else more)
                end = block.rfind(b"\n") + 1
                quotes = block.count(b'"', 0, end) if b'"' in block else 0
                while quotes % 2:
                    line = block.rfind(b"\n", 0, end - 1) + 1
                    quotes -= block.count(b'"', line, end)
                    end = line
                rest = block[end:]
                if len(rest) > MAX_ROW_BYTES:
                    raise InputError(
                        f"{self.path}: has a row of over 16 MB; look for a quote that is not closed"
                    )
                if end:
                    yield self._tabbed(block[:end])
            if rest:
                yield self._tabbed(rest)

    def _tabbed(self, block: bytes) -> bytes:
        if self._dialect.separator != " ":
            return block
        block = re.sub(rb"(?m)^[ \t]+", b"", block)
        return re.sub(rb'("[^"]*")|[ \t]+', lambda match: match[1] or b"\t", block)

    def _open(self) -> BinaryIO:
        return self.path.open("rb") if self._content is None else io.BytesIO(self._content)

    @cached_property
    def count(self) -> int:
        first = self.numeric[:1]
        return sum(map(len, self.frames(first, () if first else self.columns[:1])))


class ParquetTable:
    decimal = "."
    units: Sequence[Sequence[str]] = ()

    def __init__(self, path: Path) -> None:
        self.path = path
        with _refusing(path, "copy or export it again"):
            self._scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
            schema = self._scan.collect_schema()
            self.count: int = self._scan.select(pl.len()).collect().item()
        self.columns = tuple(name for name in schema if not name.startswith("__index_level_"))
        self.numeric = tuple(name for name in self.columns if schema[name].is_numeric())

    def units_of(self, column: str) -> list[str]:
        return []

    def frames(
        self, numbers: Sequence[str] = (), others: Sequence[str] = (), *, strict: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Blocks of rows, with `numbers` as floats and `others` as stored."""
        schema = self._scan.collect_schema()
        floats = [name for name in numbers if not schema[name].is_float()]
        scan = self._scan.select(_named([*numbers, *others])).with_columns(_named(floats).cast(pl.Float64))
        with _refusing(self.path, "copy or export it again"):
            yield from scan.collect_batches() if self.count else [scan.collect()]


Table = TextTable | ParquetTable


def open_table(path: Path) -> Table:
    """A table of any format, known by its content."""
    kind = _kind(path)
    if kind == "parquet":
        return ParquetTable(path)
    if kind == "workbook":
        from .workbook import sheet_as_text

        return TextTable(path, sheet_as_text(path))
    return TextTable(path)


def is_text(path: Path) -> bool:
    return _kind(path) == "text"


def _kind(path: Path) -> Literal["text", "workbook", "parquet"]:
    try:
        with path.open("rb") as file:
            magic = file.read(7)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    if re.fullmatch(rb"FCS\d\.\d ", magic):
        raise InputError(f"{path}: is an FCS file of events; give a CSV, Excel or Parquet table")
    if path.suffix.lower() == ".model":
        raise InputError(f"{path}: is a model, not data; check the order of the arguments")
    if magic.startswith(b"PAR1") or path.suffix.lower() == ".parquet":
        return "parquet"
    return "workbook" if magic.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")) else "text"


def _column_name(cell: str, at: int) -> str:
    name = cell.removeprefix("'") or (f"Unnamed: {at}" if at else ROW_NAMES)
    return f"({name})" if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL) else name  # a pattern, to polars


def _named(names: Sequence[str]) -> pl.Expr:
    return cs.by_name(names).as_expr()


def _mostly_numbers(cells: Sequence[str]) -> bool:
    """A few bad cells do not stop a column from being a channel, and nor does a table with no rows."""
    present = [cell for cell in cells if cell.lower() not in MISSING]
    if not present:
        return not cells or any(cell.lower() == "nan" for cell in cells)
    return 2 * sum(
        looks_numeric(cell) and not re.fullmatch(r"\d+\.\d\d?\.\d+", cell) for cell in present
    ) >= len(present)


@contextmanager
def _refusing(path: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = (str(error).splitlines() or ["damaged"])[0]
        if "utf-8" in cause.lower() and path.suffix != ".parquet":
            raise InputError(f"{path}: {NOT_UTF8}") from error
        raise InputError(f"{path}: cannot be read ({cause:.120}); {remedy}") from error
