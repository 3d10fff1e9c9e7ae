import msgspec
import numpy as np
import pytest

from phytostream import Events, InputError, Model, simulation
from phytostream.model.adaptation import Adaptation
from phytostream.model.outcomes import UNKNOWN
from phytostream.model.training import train
from tests import naive

GAINS = np.array([1, 0.4, 2.5, 0.5, 1, 2, 0.7, 1, 1.5, 0.6, 1], np.float32)


@pytest.fixture(scope="module")
def water():
    return simulation.mixture(6000, np.ones(12), debris=0.05, novel=0.1, seed=1)


def right_answers(model, values, labels):
    return np.mean(model.classify(values).labels == np.where(labels < len(model.classes), labels, UNKNOWN))


def test_gains_are_found_with_no_labels_and_the_novel_taxon_stays_unknown(model, water):
    values = water.values * GAINS
    adapted = model.adapt(values)
    np.testing.assert_allclose(adapted.adaptation.gains, GAINS, rtol=0.06)
    steady = right_answers(model, water.values, water.labels)
    assert right_answers(model, values, water.labels) < 0.5
    assert right_answers(adapted, values, water.labels) > steady - 0.015
    assert np.mean(adapted.classify(values[water.labels == 13]).labels == UNKNOWN) > 0.95
    assert adapted.adaptation.off == ()


def test_a_stored_adaptation_gives_the_same_model_again(model, water):
    values = water.values * GAINS
    adapted = model.adapt(values)
    stored = msgspec.json.decode(msgspec.json.encode(adapted.adaptation), type=Adaptation)
    again = Model.from_bytes(model.to_bytes()).with_adaptation(stored)
    np.testing.assert_array_equal(again.classify(values), adapted.classify(values))
    assert adapted.adapt(values).adaptation == stored
    with pytest.raises(InputError, match="not of this model"):
        model.with_adaptation(Adaptation(gains=(1.0, 2.0)))


@pytest.mark.parametrize("channels", [1, 3, 4, 7, 11])
def test_a_moved_model_agrees_with_the_reference(cultures, unseen, channels):
    model = train(cultures.take(np.arange(0, len(cultures), 5)).select(cultures.channels[:channels]))
    shifts = {name: tuple(np.linspace(-0.5, 0.8, channels)) for name in model.classes[::3]}
    moved = model.with_adaptation(Adaptation(tuple(GAINS[:channels].tolist()), shifts))
    values = unseen.values[::10, :channels] * GAINS[:channels]
    labels, activation, tied = naive.classify(moved.transform, moved.network, values, moved.thresholds)
    result = moved.classify(values)
    np.testing.assert_array_equal(result.labels[~tied], labels[~tied])
    np.testing.assert_allclose(result.activation, activation, atol=1e-4)


def test_a_saved_adapted_model_is_at_home_in_its_sample(model, water):
    values = water.values * GAINS
    saved = Model.from_bytes(model.adapt(values).to_bytes())
    np.testing.assert_allclose(saved.adapt(values).adaptation.gains, 1, atol=0.03)


def test_invalid_and_filtered_events_play_no_part(model, water):
    junk = np.tile(water.values[:1] * 7, (3000, 1))
    events = Events(np.vstack([junk, water.values]), model.channels, kept=np.arange(9000) >= 3000)
    assert model.adapt(events).adaptation == model.adapt(water.values).adaptation
    damaged = water.values * GAINS
    damaged[::3, 2] = np.resize([np.nan, np.inf, -np.inf], 2000)
    np.testing.assert_allclose(model.adapt(damaged).adaptation.gains, GAINS, rtol=0.06)


@pytest.mark.parametrize("value", [0.0, -1.0, 1e-40, 3e38, np.nan])
@pytest.mark.parametrize("events", [0, 1, 500])
def test_senseless_events_move_nothing(model, value, events):
    adaptation = model.adapt(np.full((events, 11), value, np.float32)).adaptation
    assert not adaptation.moved
    assert np.isfinite(adaptation.misfit)


def test_a_pure_culture_moves_nothing_whatever_its_gain(model, unseen):
    for label in range(12):
        for gains in (1, GAINS):
            assert not model.adapt(unseen.values[unseen.labels == label] * gains).adaptation.moved


def test_novel_taxa_alone_or_with_one_known_move_nothing(cultures, unseen):
    model = train(cultures.only(cultures.labels % 3 > 0))
    for present in ([0], [3], [6], [9], [0, 3], [6, 9], [3, 4], [9, 1]):
        assert not model.adapt(unseen.values[np.isin(unseen.labels, present)]).adaptation.moved


def test_fifty_events_move_nothing(model, water):
    assert model.adapt(water.values[:50] * GAINS).adaptation == model.adaptation


def test_a_bloom_does_not_hide_the_taxa_that_show_the_gains(model):
    bloom = simulation.mixture(30_000, np.where(np.arange(12) == 4, 200, 1), seed=2)
    adaptation = model.adapt(bloom.values * GAINS).adaptation
    np.testing.assert_allclose(adaptation.gains, GAINS, rtol=0.12)
    assert adaptation.off == ()


def test_a_rare_population_that_is_off_is_named_with_its_channel(model):
    water = simulation.mixture(6000, np.where(np.arange(12) == 8, 0.1, 1), seed=3)
    values = water.values.copy()
    values[water.labels == 8, model.channels.index("PLS")] *= 5
    [off] = model.adapt(values).adaptation.off
    assert (off.taxon, off.channel) == (model.classes[8], "PLS")
    assert off.sd > 3


def test_without_adapting_a_changed_gain_is_drift_and_widens_the_intervals(model, water):
    steady = model.unadapted(water.values)
    assert (steady.moved, steady.off) == (False, ())
    halved = model.unadapted(water.values * np.where(np.array(model.channels) == "Red488", 0.5, 1))
    assert not halved.moved
    assert {(off.channel, off.sd < 0) for off in halved.off} == {("Red488", True)}
    counts = model.count(model.classify(water.values).labels)
    result = model.abundance(np.stack([counts, counts]), np.array([steady.misfit, halved.misfit]))
    narrow, wide = result.high - result.low
    assert (wide > 1.3 * narrow).all()


@pytest.mark.parametrize("seed", range(12))
def test_no_mix_of_extreme_values_stops_adapting(model, water, seed):
    """It runs in the classifiers' threads, where an error would end the run."""
    rng = np.random.default_rng(seed)
    values = water.values[: rng.choice([64, 200, 5000])].copy()
    extremes = [0, -1, 1e-38, 3e38, -3e38, np.inf, np.nan]
    values[:, rng.integers(values.shape[1])] = rng.choice(extremes[:5])
    is_spoilt = rng.random(values.shape) < rng.choice([0.001, 0.05, 0.5])
    values[is_spoilt] = rng.choice(extremes[: rng.integers(1, 8)], is_spoilt.sum())
    found = model.adapt(values).adaptation
    assert np.isfinite([*found.gains, found.misfit]).all()
