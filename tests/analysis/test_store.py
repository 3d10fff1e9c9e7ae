"""Analyses of a run's store, with no options."""

from datetime import timedelta

import numpy as np
import pytest

from phytostream import simulation
from phytostream.analysis.options import Composition, Confound, Discriminate, Pca, Peaks
from phytostream.errors import InputError
from phytostream.store.observations import analysis_input
from phytostream.store.underway import attach_log
from tests.store.water import START, T0, model, sample, store_files


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """30 windows of water that warms while the first taxon blooms, and whose salinity is noise."""
    folder, rng = tmp_path_factory.mktemp("run"), np.random.default_rng(0)
    paths, log = [], ["time,latitude,temperature,salinity"]
    for minute in range(30):
        values = simulation.mixture(1000, np.array([np.exp(minute / 10), 2, 3, 4, 20]), seed=minute).values
        paths.append(sample(folder / f"{minute}.fcs", values, at=60 * minute))
        moment = START + timedelta(seconds=60 * minute + 30)
        log.append(f"{moment.isoformat()},{50 + rng.random()},{10 + minute / 5},{33 + rng.random()}")
    store_files(folder / "store", paths)
    (folder / "log.csv").write_text("\n".join(log))
    attach_log(folder / "store", folder / "log.csv")
    return folder / "store"


def test_the_taxa_are_the_variables(analyse, store):
    result = analyse(Pca(), analysis_input(store))
    assert (result["samples"], result["variables"]) == (30, list(model().classes))


def test_only_windows_that_have_ended_are_taken(analyse, store):
    assert len(analysis_input(store, until=T0 + 600)) == 10
    with pytest.raises(InputError, match="at least 3 rows or windows, and there are 2"):
        analyse(Pca(), analysis_input(store, until=T0 + 179))


def test_the_underway_columns_are_the_covariates(analyse, store):
    result = analyse(Composition(), analysis_input(store))
    slopes = {
        row["covariate"]: row["mean"] for row in result["coefficients"] if row["part"] == model().classes[0]
    }
    assert list(slopes) == ["intercept", "latitude", "temperature", "salinity"]
    assert slopes["temperature"] == pytest.approx(0.5, abs=0.05)


def test_the_halves_of_the_run_are_the_groups_and_the_readings_the_nuisances(analyse, store):
    assert analyse(Discriminate(methods=("dpls",)), analysis_input(store))["better_than_chance"]
    reordering = analyse(Confound(), analysis_input(store))["reordering"]
    assert {row["nuisance"]: row["confounded"] for row in reordering} == {
        "temperature": True,
        "salinity": False,
    }


def test_a_store_has_no_peaks(analyse, store):
    with pytest.raises(InputError, match="no chromatograms"):
        analyse(Peaks(), analysis_input(store))
