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
def ship(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    made = Ship(tmp_path)
    yield made
    made.kill_all()
