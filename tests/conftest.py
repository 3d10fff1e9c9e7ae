import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.pipeline.ship import Ship

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under CI everything that a test needs is installed, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped under CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of public data."""
    folder = Path(os.environ.get("PHYTOSTREAM_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no public data: set PHYTOSTREAM_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def cli():
    """Run the command line in a process of its own; `status` is the exit status to expect."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "phytostream", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, **{"text": True, **options})
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def save(tmp_path):
    """Write bytes, or text as UTF-8, to a new file."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def adapting(ship):
    """Let the ship's model adapt to each sample, as it does by default."""
    ship.fixed = False


@pytest.fixture
def ship(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    made = Ship(tmp_path)
    yield made
    made.kill_all()


def build_fcs(data, parameters, keywords=(), version="3.0", delimiter="/", raw=""):
    """A data set put together by hand. `parameters` are (name, bits, range), and None removes a keyword."""
    record = sum(-(-bits // 8) for _, bits, _ in parameters)
    pairs = {"$PAR": len(parameters), "$TOT": len(data) // record, "$MODE": "L"}
    pairs |= {"$DATATYPE": "I", "$BYTEORD": "1,2,3,4", "$BEGINDATA": 1001, "$ENDDATA": 1000 + len(data)}
    for n, (name, bits, top) in enumerate(parameters, 1):
        pairs |= {f"$P{n}N": name, f"$P{n}B": bits, f"$P{n}R": top}
    pairs |= dict(keywords)
    words = [str(word) for pair in pairs.items() if pair[1] is not None for word in pair]
    text = (delimiter + delimiter.join(words) + delimiter + raw).encode("latin-1")
    offsets = (58, 57 + len(text), 1001, 1000 + len(data), 0, 0)
    return (f"FCS{version}    ".encode() + b"%8d" * 6 % offsets + text).ljust(1001) + data


@pytest.fixture(scope="session")
def fcs_bytes():
    return build_fcs
