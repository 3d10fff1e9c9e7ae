import numpy as np
import pytest

from phytostream import simulation
from phytostream.model.recipe import make_recipe
from phytostream.model.rejection import choose_thresholds
from phytostream.model.training import train


@pytest.mark.parametrize("criterion", ["max", "sum"])
@pytest.mark.parametrize("share", [0.02, 0.15])
def test_unseen_events_are_rejected_as_often_as_asked(cultures, unseen, criterion, share):
    model = train(cultures, make_recipe("paper", false_reject=share, criterion=criterion, descent="none"))
    assert np.mean(model.classify(unseen.values).labels == -1) == pytest.approx(share, rel=0.35)


@pytest.mark.parametrize("classes", [2, 3, 10])
def test_no_class_bears_most_rejections(classes):
    truth = np.arange(20_000 * classes) % classes
    activation = np.random.default_rng(0).beta(np.where(truth == 0, 2, 20), 3)
    _, thresholds = choose_thresholds(activation, truth, classes, 0.05)
    rejected = np.bincount(truth, activation < thresholds[truth]) / 20_000
    assert rejected.mean() == pytest.approx(0.05, abs=0.003)
    assert rejected[0] < 0.53 * rejected.sum()
    assert rejected.max() < 0.08


def test_classes_that_are_alike_share_one_theta():
    truth = np.arange(5000) % 5
    theta, thresholds = choose_thresholds(np.random.default_rng(0).random(5000), truth, 5, 0.05)
    assert set(thresholds) == {theta}


def test_a_novel_taxon_is_mostly_unknown(model):
    drawn = simulation.mixture(4000, np.ones(12), novel=0.5)
    assert np.mean(model.classify(drawn.values[drawn.labels == 13]).labels == -1) > 0.9
