import os
import subprocess
import sys

from tests.store.water import events, sample

INTERRUPTED_IMPORT = """
import signal, sys
from phytostream.__main__ import main

sys.addaudithook(lambda event, names: event == "import" and names[0] == "typer" and signal.raise_signal(2))
main()
"""


def test_ctrl_c_while_the_program_loads_ends_it_quietly():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_IMPORT], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


def test_a_console_without_greek_letters_still_gets_the_report(ship, cli):
    path = sample(ship.folder / "θ.fcs", events(10))
    done = cli("classify", ship.model, path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "10 events" in done.stdout


def test_classify_names_each_bad_file_and_counts_the_others(ship, cli):
    sample(ship.folder / "files" / "good.fcs", events(10))
    for name in ("bad.fcs", "worse.fcs"):
        (ship.folder / "files" / name).write_bytes(b"FCS3.1    nonsense")
    done = cli("classify", ship.model, ship.folder / "files", "--table", ship.folder / "out.csv", status=1)
    assert [line.split(": ")[1].rpartition("/")[2] for line in done.stderr.splitlines()] == [
        "bad.fcs",
        "worse.fcs",
    ]
    assert "good.fcs" in (ship.folder / "out.csv").read_text()
