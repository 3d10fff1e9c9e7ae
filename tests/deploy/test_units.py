import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest

UNITS = sorted((Path(__file__).parents[2] / "deploy/systemd").glob("*.service"))
each_unit = pytest.mark.parametrize("unit", UNITS, ids=lambda path: path.name)


def settings(unit):
    parser = ConfigParser(interpolation=None)
    parser.read(unit)
    return parser


@each_unit
def test_systemd_accepts_every_line(unit, tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    installed = tmp_path / unit.name
    installed.write_text(unit.read_text().replace("/opt/phytostream", sys.prefix))
    done = subprocess.run(["systemd-analyze", "verify", installed], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert unit.name not in done.stderr  # a misspelt setting only draws a warning


@each_unit
def test_a_unit_is_unprivileged_starts_at_boot_and_never_gives_up(unit):
    parsed = settings(unit)
    assert (parsed["Service"]["User"], parsed["Service"]["NoNewPrivileges"]) == ("phytostream", "yes")
    assert (parsed["Service"]["Restart"], parsed["Unit"]["StartLimitIntervalSec"]) == ("always", "0")
    assert parsed["Install"]["WantedBy"] == "multi-user.target"


@each_unit
def test_a_unit_runs_a_command_that_exists(unit, cli):
    cli(*settings(unit)["Service"]["ExecStart"].split()[1:], "--help")
