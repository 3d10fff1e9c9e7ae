"""Excel workbooks, turned into the delimited text that every other table is read from."""

import logging
import subprocess
import sys
from pathlib import Path

import fastexcel
import polars as pl

from ...errors import InputError
from . import workbook_trial
from .dialect import header_row, unit_rows

log = logging.getLogger(__name__)


def sheet_as_text(path: Path) -> bytes:
    """A workbook's fullest sheet. It is read twice, since as text its numbers keep only nine decimals."""
    content = _read_if_it_fits(path)
    try:
        book = fastexcel.read_excel(content)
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


def _read_if_it_fits(path: Path) -> bytes:
    """A workbook's bytes, once a process of its own has loaded them within the limits."""
    if path.stat().st_size < workbook_trial.MAX_BYTES // 4:
        content = path.read_bytes()
        command = [sys.executable, "-P", workbook_trial.__file__]
        if subprocess.run(command, input=content, capture_output=True, check=False).returncode == 0:
            return content
    raise InputError(
        f"{path}: is damaged, or spans over {workbook_trial.MAX_CELLS:,} cells or 1 GB of memory; "
        "delete any stray cell far from the table, or save it as CSV"
    )
