"""Numbers as people type them."""

import re
from collections.abc import Iterable

import polars as pl

from ...errors import InputError

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—", ".")
FORMULA = r"[=+\-@\t\r]"  # what a spreadsheet takes for the start of a formula
TOTAL = r"(?i)^\s*((grand )?totals?|sum|mean|average|median|sd)\s*:?\s*$"  # heads a row of sums or means
_SPACES = " \u00a0\u202f\u2009'’"  # between groups of digits
_NUMBER = re.compile(rf"[-+−]?([.,]?\d[\d.,{_SPACES}]*([eE][-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_BEYOND_LIMIT = re.compile(r"(?i)[<>≤≥].+|n\.?d\.?|b\.?d\.?l?\.?|b?lo[dq]|trace|(not|below) detect.*")
_ONE_MARK = re.compile(r"[-+−]?\d*([.,])\d+([eE][-+]?\d+)?")
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")  # 1,234: a thousand and more, or one and a bit
_GROUPED = re.compile(rf"[-+−]?\d{{1,3}}([.,{_SPACES}])\d{{3}}(?:\1\d{{3}})*(?:(?!\1)([.,])\d+)?")


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_reading(cell: str) -> bool:
    """Whether a cell is a number, or what a laboratory writes for one beyond its limits."""
    return looks_numeric(cell) or bool(_BEYOND_LIMIT.fullmatch(cell))


def decimal_mark(cells: Iterable[str], separator: str, source: object) -> str | None:
    """The decimal mark that a table's cells show, or None where it has only whole numbers."""
    certain: dict[str, str] = {}
    either: dict[str, str] = {}
    are_round = True  # 1.000 and 2,500 are as likely to be thousands, whatever the separator suggests
    for cell in cells:
        if match := _EITHER.fullmatch(cell):
            either.setdefault(match[1], cell)
            are_round = are_round and cell.endswith("00")
        elif match := _ONE_MARK.fullmatch(cell):
            certain.setdefault(match[1], cell)
        elif (match := _GROUPED.fullmatch(cell)) and (mark := match[2] or {",": ".", ".": ","}.get(match[1])):
            certain.setdefault(mark, cell)
    if len(certain) == 1:
        return next(iter(certain))
    is_in_doubt = separator == ";" and bool(either) and are_round
    if "," not in either and not is_in_doubt:
        return "." if either and not certain else None
    if separator == ";" and len(either) == 1 and not is_in_doubt:
        return "," if not certain else None
    mark, name = (",", "comma") if "," in either else (".", "point")
    raise InputError(
        f"{source}: {either[mark]} could have a decimal {name} or a thousands {name}; "
        "save the numbers with decimal points and no thousands separators"
    )


def clean(text: pl.Expr) -> pl.Expr:
    """Text without its padding, or the apostrophe that keeps it from being a formula; null where blank."""
    text = (
        text.str.strip_chars()
        .str.replace_all("\u00a0", " ", literal=True)
        .str.replace(f"^'({FORMULA})", "${1}")
    )
    return pl.when(text != "").then(text)


def is_missing(text: pl.Expr) -> pl.Expr:
    return text.is_null() | text.str.to_lowercase().is_in(MISSING)


def with_point(text: pl.Expr, mark: str | None) -> pl.Expr:
    """Numbers respelt with a decimal point and no groups of digits."""
    groups = f"[{_SPACES}{ {'.': ',', ',': '.'}.get(mark or '', '') }]"
    text = text.str.replace("−", "-", literal=True)
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({groups}\d{{3}})+([.,]\d+)?$")
    text = pl.when(grouped).then(text.str.replace_all(groups, "")).otherwise(text)
    return text if mark == "." else text.str.replace(",", ".", literal=True)


def to_number(text: pl.Expr, mark: str | None) -> pl.Expr:
    """Null where the text is no number."""
    return with_point(text, mark).cast(pl.Float64, strict=False)


def to_numbers(text: pl.Series, mark: str | None) -> pl.Series:
    """As `to_number`, and quicker where all are written plainly."""
    plain = text.cast(pl.Float64, strict=False)
    if mark != "," and plain.null_count() == text.null_count():
        return plain
    return text.to_frame().select(to_number(pl.first(), mark)).to_series()


def layout(cell: str) -> str:
    """A cell with each run of digits as one 0, so that S1 and S12 are alike, and so are two dates."""
    return re.sub(r"\d+", "0", cell)
