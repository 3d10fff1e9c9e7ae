"""A program that loads the workbook on its standard input, and dies if that takes too much memory.

The library allocates a sheet's whole rectangle, so one stray cell far from the others can ask for
terabytes. It aborts the process when it cannot have them, which is why this process is a separate one.
"""

import sys
from contextlib import suppress

import fastexcel

MAX_BYTES = 1 << 30
MAX_CELLS = 20_000_000  # of all sheets, with the blank ones between their corners
TOO_LARGE = 3  # an exit status


def main() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    with suppress(fastexcel.FastExcelError):  # the reader meets the same error, and explains it
        book = fastexcel.read_excel(sys.stdin.buffer.read())
        cells = 0
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            cells += sheet.height * sheet.width
            if cells > MAX_CELLS:
                sys.exit(TOO_LARGE)
            sheet.__arrow_c_array__()


if __name__ == "__main__":
    main()
