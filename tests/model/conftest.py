import pytest

from phytostream import simulation
from phytostream.model.training import train


@pytest.fixture(scope="session")
def cultures():
    return simulation.cultures(species=12, events=300, seed=0)


@pytest.fixture(scope="session")
def unseen():
    return simulation.cultures(species=12, events=3000, seed=1)


@pytest.fixture(scope="session")
def model(cultures):
    return train(cultures)
