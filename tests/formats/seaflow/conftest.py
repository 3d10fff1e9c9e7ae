import pytest

from phytostream.formats import open_datasets
from tests.formats.seaflow.cruise import FIRST, evt_bytes, toml_table


@pytest.fixture
def toml(save):
    return save("serial = 740\n" + toml_table(), "seaflow.toml")


@pytest.fixture
def evt(save):
    return save(evt_bytes(), FIRST)


@pytest.fixture
def acquisition_of(toml):
    """What is known of a raw file once it is ready to be counted."""

    def read(path, instrument_file=toml):
        (file,) = open_datasets(path, instrument_file)
        (part,) = file.parts()
        return part.acquisition

    return read
