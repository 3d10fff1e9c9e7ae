import pytest

from tests.formats.cytosense.build import simulate_pulses


@pytest.fixture(scope="session")
def pulses():
    return simulate_pulses(40)


@pytest.fixture
def cyz(tmp_path):
    """Where to write a simulated file."""
    return tmp_path / "station 2024-06-21 05h59.cyz"


@pytest.fixture(scope="session")
def real(data):
    """The one public file whose name fits a pattern."""

    def find(pattern):
        (path,) = [path for folder in ("cytosense", "cytoclus") for path in (data / folder).rglob(pattern)]
        return path

    return find
