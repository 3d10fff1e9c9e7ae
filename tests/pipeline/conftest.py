import pytest

from tests.pipeline.ship import Ship


@pytest.fixture
def ship(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    made = Ship(tmp_path)
    yield made
    made.kill_all()
