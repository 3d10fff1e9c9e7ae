import numpy as np
import polars as pl
import pytest

from phytostream.analysis import run_analysis
from phytostream.analysis.observations import ObservationTable


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def analyse(tmp_path):
    """The `result.json` of an analysis of a frame, a file or a store's samples."""

    def run(options, table=None):
        source = ObservationTable(table, "table.csv") if isinstance(table, pl.DataFrame) else table
        return run_analysis(options, source, tmp_path / "out").result

    return run


@pytest.fixture
def biofilms(rng):
    """36 and 28 simulated samples of 8 elements, of which Mg alone differs between the waters."""
    water = np.repeat(["flowing", "standing"], [36, 28])
    elements = dict(
        zip(["Al", "Ca", "Fe", "K", "Mg", "Mn", "Na", "Sr"], rng.normal(30, 2, (8, 64)), strict=True)
    )
    elements["Mg"] += 14 * (water == "flowing")
    return pl.DataFrame({"Water Type": water, **elements})
