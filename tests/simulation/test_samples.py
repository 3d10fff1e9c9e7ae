import numpy as np
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from phytostream import InputError
from phytostream.simulation import CHANNELS, cultures, mixture


@pytest.fixture(scope="module")
def train():
    return cultures()


@pytest.fixture(scope="module")
def predict(train):
    """An independent classifier, so that these tests say nothing about ours."""

    def scaled(values):
        return np.arcsinh(values.astype(float) / 20)

    peer = QuadraticDiscriminantAnalysis(tol=1e-9).fit(scaled(train.values), train.labels)
    return lambda values: peer.predict(scaled(values))


def channel(labelled, species, name):
    return labelled.values[labelled.labels == labelled.classes.index(species), CHANNELS.index(name)]


def test_a_seed_fixes_the_events_and_another_seed_shares_none(train):
    assert train.values.shape == (34 * 400, 11)
    assert np.array_equal(train.values, cultures().values)
    assert not (train.values == cultures(seed=1).values).all(axis=1).any()


def test_species_are_about_as_hard_to_tell_apart_as_real_cultures(predict):
    test = cultures(seed=1)
    success = np.bincount(test.labels, predict(test.values) == test.labels) / 400
    assert 0.90 < success.mean() < 0.93
    assert success.min() < 0.8
    assert success.max() > 0.99


def test_a_species_is_the_same_among_500_others(predict):
    many = cultures(500, 50, seed=2)
    known = many.labels < 34
    assert len(set(many.classes)) == 500
    assert np.isfinite(many.values).all()
    assert (predict(many.values[known]) == many.labels[known]).mean() > 0.89


@pytest.mark.parametrize("species", [1, 501])
def test_an_impossible_number_of_species_is_refused(species):
    with pytest.raises(InputError, match="2 to 500"):
        cultures(species)


def test_signals_span_six_decades_and_rise_together_with_size(train):
    red = np.abs(mixture(100_000, debris=0.1).values[:, CHANNELS.index("Red488")])
    assert np.log10(np.quantile(red, 0.999) / np.quantile(red, 0.02)) > 6
    forward, red = (np.log(channel(train, "Pyramimonas obovata", name)) for name in ("FLS", "Red488"))
    assert np.corrcoef(forward, red)[0, 1] > 0.7


def test_pigments_and_colony_forms_show_in_their_channels(train):
    def ratio(species, name):
        return np.median(channel(train, species, name) / channel(train, species, "Red488"))

    assert ratio("Rhodomonas sp.", "Orange488") > 10 * ratio("Tetraselmis rubens", "Orange488")
    assert ratio("Microcystis aeruginosa", "Red630") > 10 * ratio("Chlorella vulgaris", "Red630")
    assert ratio("Emiliania huxleyii", "PLS") > 2 * ratio("Chlorella salina", "PLS")
    filament, cell = (channel(train, name, "TOF") for name in ("Anabaena flos-aquae", "Chlorella vulgaris"))
    assert np.median(filament) > 10 * np.median(cell)


def test_single_cells_and_coenobia_make_two_modes(train):
    length = np.log(channel(train, "Scenedesmus quadricauda", "TOF"))
    short, between, long = np.histogram(length, 3, np.quantile(length, [0.02, 0.98]))[0]
    assert between < min(short, long) / 3


def test_a_mixture_has_the_proportions_asked_for_in_random_order(predict):
    weights = np.arange(34.0)
    mixed = mixture(200_000, weights, debris=0.1, novel=0.05)
    expected = np.append(0.85 * weights / weights.sum(), [0.1, 0.05])
    assert mixed.names[-2:] == ("debris", "Mesodinium rubrum")
    np.testing.assert_allclose(np.bincount(mixed.labels) / 200_000, expected, atol=0.003)
    assert (np.diff(mixed.labels) == 0).mean() == pytest.approx((expected**2).sum(), rel=0.1)
    known = np.flatnonzero(mixed.labels < 34)[::20]
    assert (predict(mixed.values[known]) == mixed.labels[known]).mean() > 0.87
