"""Excel workbooks, turned into the delimited text that every other table is read from."""

import logging
from pathlib import Path

import fastexcel
import polars as pl

from ...errors import InputError
from .dialect import header_row, unit_rows

log = logging.getLogger(__name__)


def sheet_as_text(path: Path) -> bytes:
    """A workbook's fullest sheet. It is read twice, since as text its numbers keep only nine decimals."""
    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        ]
        sheet = max(sheets, key=lambda sheet: (sheet.visible == "visible", sheet.height * sheet.width))
        text = sheet.to_polars()
        rows = [[(cell or "").strip() for cell in row] for row in text.head(300).rows()]
        if not any(map(any, rows)):
            return b""
        at = header_row(rows)
        last = at + unit_rows(rows, at)
        body = (
            book.load_sheet(
                sheet.name, header_row=None, skip_rows=last + 1, schema_sample_rows=None
            ).to_polars()
            if last + 1 < len(text)
            else text.clear()
        )
    except (fastexcel.FastExcelError, ValueError) as error:
        raise InputError(f"{path}: is not a readable workbook; save it as Excel, CSV or Parquet") from error
    if sum(bool(other.height) for other in sheets) > 1:
        log.warning("%s: reading only its fullest sheet, %s", path, sheet.name)
    cells = body.select(
        pl.all().cast(pl.String).str.replace(r"^(-?\d+)\.0$", "${1}").str.replace("^1899-12-3[01] ", "")
    )
    return b"".join(
        part.write_csv(separator="\t", include_header=False).encode() for part in (text[at : last + 1], cells)
    )
