import subprocess
import sys
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from phytostream.errors import InputError
from phytostream.formats import read_events
from phytostream.formats.atomic import atomic
from phytostream.formats.tables import blocks, reading
from phytostream.formats.tables.reading import read_table
from phytostream.formats.tables.writing import write_table

CLEAN = "site,depth,count\nNorth Sea,1234.5,7\nDogger,-0.25,8\nWash,,9\n"
ROWS = [("North Sea", 1234.5, 7), ("Dogger", -0.25, 8), ("Wash", None, 9)]
SAVED = {
    "clean": CLEAN,
    "a BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal commas": CLEAN.replace("1234.5", '"1234,5"').replace("-0.25", '"−0,25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "blanks after commas": CLEAN.replace(",", ", "),
    "titles": "Cruise 7, leg 2\nexported 2024,,\n\n" + CLEAN,
    "a comment": "# site, depth, and count\n" + CLEAN,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": CLEAN.replace("count\n", "count\n,m,cells\n"),
    "dashes for units": CLEAN.replace("count\n", "count\n,-,-\n"),
    "a code fence": f"```csv\n{CLEAN}```\n",
    "empty rows": "\n" + CLEAN.replace("7\n", "7\n\n,,\n") + ",,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "pandas": ",site,depth,count\n0,North Sea,1234.5,7\n1,Dogger,-0.25,8\n2,Wash,,9\n",
    "R": '"site" "depth" "count"\n"1" "North Sea"  1234.5 7\n"2" "Dogger" -0.25 8\n"3" "Wash" NA 9\n',
}


@pytest.mark.parametrize("block_bytes", [16, blocks.BLOCK_BYTES])
@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(save, monkeypatch, content, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    frame = read_table(path := save(content))
    assert (frame.columns, frame.rows()) == (["site", "depth", "count"], ROWS)
    events = read_events(path)
    assert events.channels == ("depth", "count")
    assert str(events.values.tolist()) == "[[1234.5, 7.0], [-0.25, 8.0], [nan, 9.0]]"


def test_a_workbook_keeps_its_digits_below_titles_and_units(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "see the next sheet")
        sheet = book.add_worksheet()
        rows = [
            ["Cruise 7"],
            [],
            ["site", "H", "count"],
            ["", "mol", "cells"],
            ["a", 7.943282e-12, 7],
            [12, 0.5, 8],
        ]
        for at, row in enumerate(rows, 2):
            sheet.write_row(at, 1, row)
    assert read_table(tmp_path / "a.xlsx").rows() == [("a", 7.943282e-12, 7), ("12", 0.5, 8)]


@pytest.mark.parametrize("corner", ["XFD1048576", "Z1048576"])
def test_a_workbook_with_a_stray_cell_far_away_is_refused(tmp_path, corner):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write(corner, 1)
    with pytest.raises(InputError, match=r"a.xlsx: .*delete any stray cell"):
        read_table(tmp_path / "a.xlsx")


def test_a_parquet_table_too_large_to_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_CELLS", 5)
    pl.DataFrame({"a": range(6)}).write_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="has over 5 cells"):
        read_table(tmp_path / "a.parquet")


def test_totals_at_the_foot_are_no_event_but_stay_in_a_table_that_is_read_whole(save):
    path = save(CLEAN + "\nTotal,1234.25,24\nMean:,617.1,8\n")
    assert (len(read_events(path)), len(read_table(path))) == (3, 5)


def test_a_quoted_line_break_may_straddle_blocks(save, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 5)
    assert read_table(save('a,b\n"one\ntwo, ""three""",1\nx,2\n')).rows() == [
        ('one\ntwo, "three"', 1),
        ("x", 2),
    ]


def test_names_of_rows_and_named_text_columns_stay_text(save):
    frame = read_table(save(",code,100.5\nS1,007,1.5\nS2,010,2.5\n"), text=["Code"])
    assert (frame.columns, frame.rows()) == (
        ["row", "code", "100.5"],
        [("S1", "007", 1.5), ("S2", "010", 2.5)],
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a\tb\n1,234\t5\n", "1,234 could have a decimal comma or a thousands comma"),
        ("id,depth\n1,2,5\n2,3,5\n", "has more cells than the header"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "has more cells than the header"),
        ("a,b\nMéduse,1\n".encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"FCS3.1    \xff", "is an FCS file"),
        (
            "stamp tsg\n2024-05-14 09:57 COM3 11.25\n2024-05-14 09:58 COM3 11.5\n",
            "no header row that names all 4",
        ),
        ("well1.fcs,A,10\nwell2.fcs,B,10\n", "no header row"),
        (b"PAR1 cut short", "cannot be read"),
        (b"PK\3\4 cut short", "not a readable workbook"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(save, content, cause):
    with pytest.raises(InputError, match=f"table.csv: .*{cause}"):
        read_table(save(content))


PIECES = [
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\r",
    '"',
    "1",
    "2.5",
    "a",
    "time",
    "date",
    "2024-01-02",
    "*",
    "^a$",
    "#",
    "NA",
]


@settings(max_examples=300)
@given(st.sampled_from(["", "a,b\n", "date,time,a\n"]), st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_gives_a_table_or_an_input_error(tmp_path_factory, header, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes((header + "".join(pieces)).encode())
    try:
        assert len(read_table(path)) == len(read_events(path))
    except InputError as error:
        assert "any.csv" in str(error)  # noqa: PT017


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.parquet"])
def test_what_is_written_in_parts_reads_back(tmp_path, name):
    frame = pl.DataFrame({"=taxon": ["=1+1", "-ve", 'a,"b"'], "count": [1, -2, 3]})
    write_table(iter([frame, frame]), tmp_path / name)
    assert read_table(tmp_path / name).equals(pl.concat([frame, frame]))


def test_csv_has_no_formulas_and_iso_times(capfd):
    write_table(pl.DataFrame({"@a": ["=1+1"], "b": [-1], "c": [datetime(2024, 1, 2, tzinfo=UTC)]}), None)
    assert capfd.readouterr().out == "'@a,b,c\n'=1+1,-1,2024-01-02T00:00:00Z\n"


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(save, name):
    def frames():
        yield pl.DataFrame({"a": [1]})
        raise InputError("cut short")

    path = save("old", name)
    with pytest.raises(InputError, match=r"^cut short$"):
        write_table(frames(), path)
    assert [(other, other.read_text()) for other in path.parent.iterdir()] == [(path, "old")]


WRITE_TO_A_FULL_DISK = """
import resource, sys
import polars as pl
from phytostream.formats.tables.writing import write_table

resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for name in sys.argv[1:]:
    try:
        write_table(pl.select(a=pl.int_range(100_000)), name)
    except OSError as error:
        print(error.filename, error.strerror)
"""


def test_a_full_disk_is_reported_with_the_name_of_the_output(tmp_path):
    names = ["a.csv", "a.parquet"]
    command = [sys.executable, "-c", WRITE_TO_A_FULL_DISK, *names]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    for name, line in zip(names, lines.splitlines(), strict=True):
        assert line.startswith(f"{name} cannot be written (File too large")
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten_even_through_a_link(save, tmp_path):
    (link := tmp_path / "link.csv").symlink_to(path := save("old"))
    with pytest.raises(InputError, match="is also an input"), atomic(link, [path]):
        pass
