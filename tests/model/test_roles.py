from dataclasses import replace

import numpy as np
import pytest

from phytostream import InputError, Model, simulation
from phytostream.model.derive import with_events, without_channels
from phytostream.model.roles import parse_roles, role_from_name
from phytostream.model.training import train

NAMES = ("1um beads", "Syn", "calibrant", "taxon_unknown", "unknown flagellate")


@pytest.fixture(scope="module")
def named():
    return replace(simulation.cultures(species=5, events=100, seed=0), classes=NAMES)


@pytest.fixture(scope="module")
def with_roles(named):
    return train(named, roles=parse_roles(["Calibrant=bead"]))


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("1um beads", "bead"),
        ("Bead_2", "bead"),
        ("Blank-2", "debris"),
        ("blank3", "debris"),
        ("electronic NOISE", "debris"),
        ("taxon_Unknown", "debris"),
        ("unknown flagellate", "taxon"),
        ("Beadlet", "taxon"),
        ("Illinoise strain", "taxon"),
    ],
)
def test_a_role_comes_from_a_whole_word_of_the_name(name, role):
    assert role_from_name(name) == role


def test_a_given_role_survives_saving_and_deriving(with_roles):
    assert with_roles.roles == ("bead", "taxon", "bead", "debris", "taxon")
    assert Model.from_bytes(with_roles.to_bytes()).roles == with_roles.roles
    assert without_channels(with_roles, ["TOF"]).roles == with_roles.roles
    more = replace(simulation.cultures(species=2, events=50, seed=1), classes=("zooid 1", "zooid 2"))
    grown = with_events(with_roles, more, roles={"unknown": "taxon"})
    assert grown.roles == ("bead", "taxon", "bead", "taxon", "taxon", "taxon", "taxon")


@pytest.mark.parametrize("option", ["Syn", "Syn=alga", "=bead", "Pro=bead"])
def test_a_role_for_no_class_or_of_no_kind_is_refused(named, option):
    with pytest.raises(InputError, match="--role"):
        train(named, roles=parse_roles([option]))


def test_shares_are_of_the_taxa_alone(with_roles):
    shares = np.array(with_roles.proportions(np.array([[9000, 300, 500, 4000, 100], [50, 0, 0, 0, 0]])))
    estimate, low, high = shares[:, 0, with_roles.is_taxon]
    assert np.isnan(shares[:, 0, ~with_roles.is_taxon]).all()
    assert np.isnan(shares[:, 1]).all()
    assert estimate.sum() == pytest.approx(1)
    assert ((low >= 0) & (low <= estimate) & (estimate <= high) & (high <= 1)).all()
