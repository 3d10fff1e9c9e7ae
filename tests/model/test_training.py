from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score

from phytostream import InputError
from phytostream.labelling.reading import read_labelled
from phytostream.model.labelled import Labelled
from phytostream.model.losses import Entropy, Squares
from phytostream.model.recipe import PRESETS, Recipe, make_recipe
from phytostream.model.training import train


def labelled(values, labels):
    channels, classes = (tuple(map(str, range(n))) for n in (values.shape[1], labels.max() + 1))
    return Labelled(values, channels, labels, classes, np.zeros_like(labels), ("made up",))


def accuracy(model, events):
    return balanced_accuracy_score(events.labels, model.with_theta(0).classify(events.values).labels)


def test_the_default_matches_qda_on_nearly_gaussian_species(model, cultures, unseen):
    qda = QuadraticDiscriminantAnalysis().fit(model.transform.apply(cultures.values), cultures.labels)
    assert accuracy(model, unseen) > qda.score(model.transform.apply(unseen.values), unseen.labels) - 0.01


@pytest.mark.parametrize(("task", "forest"), [("cultures", 0.891), ("seaflow", 0.990), ("gut", 0.496)])
def test_public_tasks_beat_a_random_forest_and_reject_as_asked(data, task, forest):
    known, test = (
        read_labelled([data / "tasks" / f"{task}-{part}.parquet"], "species") for part in ("train", "test")
    )
    model = train(known)
    assert accuracy(model, test) > forest
    assert 0.02 <= np.mean(model.classify(test.values).labels == -1) <= 0.08
    # θ comes from the folds, whose nodes are not as wide as the final network's.
    assert np.mean(model.classify(known.values).labels == -1) <= 0.052


def test_the_paper_preset_is_the_papers_network_and_gains_by_its_descent(cultures, unseen):
    paper = train(cultures, PRESETS["paper"])
    assert (len(paper.network.centres), paper.network.width) == (24, 1.25)
    np.testing.assert_allclose(paper.thresholds, 0.4)
    assert (
        accuracy(paper, unseen)
        > accuracy(train(cultures, make_recipe("paper", descent="none")), unseen)
        > 0.8
    )


@pytest.mark.parametrize("centres", ["random", "kmeans", "lvq"])
def test_mahalanobis_nodes_beat_euclidean_ones_however_they_are_placed(cultures, unseen, centres):
    round_, long = (
        accuracy(train(cultures, make_recipe("paper", centres=centres, shape=shape, descent="none")), unseen)
        for shape in ("euclidean", "mahalanobis")
    )
    assert 0.5 < round_ < long


@pytest.mark.parametrize("descent", ["squares", "entropy"])
def test_euclidean_nodes_stay_round_through_the_descent(cultures, descent):
    covariances = train(cultures, Recipe(shape="euclidean", descent=descent)).network.covariances
    np.testing.assert_allclose(covariances / covariances[:, :1, :1] - np.eye(11), 0, atol=1e-4)


@pytest.mark.parametrize("layer", [Squares, Entropy])
def test_gradients_are_those_of_the_loss(model, cultures, layer):
    network, labels = model.network, cultures.labels[::60]
    exponent = next(network.exponents(model.transform.apply(cultures.values[::60], float))).clip(max=15)
    share, truth = np.linspace(0.5, 2, len(labels)), np.eye(12)[:, labels]
    output = layer(network)

    def loss(exponent, first, second):
        if layer is Squares:
            return ((first @ np.exp(-exponent) + second[:, None] - truth) ** 2).sum(axis=0) @ share / 2
        odds = ((network.weights > 0) @ np.exp(first[:, None] - exponent)) ** np.exp(second)
        return -np.log((odds * truth).sum(axis=0) / odds.sum(axis=0) + 0.01 / 12) @ share

    point, rng = [exponent, *(values.astype(float) for values in output.parameters)], np.random.default_rng(0)
    for at, gradient in enumerate(output.gradients(exponent, labels, share)):
        step = 1e-6 * rng.normal(size=gradient.shape)
        ahead, behind = (loss(*point[:at], point[at] + sign * step, *point[at + 1 :]) for sign in (1, -1))
        assert (ahead - behind) / 2 == pytest.approx(np.vdot(gradient, step), rel=1e-3)


def test_a_seed_repeats_exactly_and_reports_progress(model, cultures):
    done = []
    assert train(cultures, progress=done.append).to_bytes() == model.to_bytes()
    assert done == sorted(done)
    assert 0 < done[0] < done[-1] == 1
    assert train(cultures, seed=1).to_bytes() != model.to_bytes()


def test_a_class_of_several_clusters_gets_more_nodes():
    rng = np.random.default_rng(0)
    clusters = (
        10 + np.array([[0, 0], [0, 4], [4, 0], [4, 4], [2, 2]])[rng.choice(5, 4000, p=[0.125] * 4 + [0.5])]
    )
    events = labelled(clusters + rng.normal(0, 0.2, clusters.shape), (clusters[:, 0] == 12).astype(int))
    several, single = np.bincount(train(events).network.node_class)
    assert several >= 4
    assert single == 2


def test_a_rare_class_is_found_as_often_as_a_common_one():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [5000, 150])
    model = train(labelled(100 + rng.normal(2.0 * labels[:, None], 1, (len(labels), 1)), labels)).with_theta(
        0
    )
    for label in (0, 1):  # at best, 84% of each
        assert np.mean(model.classify(100 + rng.normal(2.0 * label, 1, (5000, 1))).labels == label) > 0.77


def test_probabilities_are_calibrated(model, unseen):
    probabilities = model.probabilities(unseen.values)
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == unseen.labels
    for low, high in ((0.5, 0.7), (0.7, 0.9), (0.9, 1)):
        band = (low < confidence) & (confidence <= high)
        assert right[band].mean() == pytest.approx(confidence[band].mean(), abs=0.06)


@pytest.mark.parametrize("preset", PRESETS)
def test_awkward_channels_and_tiny_classes_train(cultures, preset):
    few = cultures.take(np.r_[0:300, 300:302, 600:601, 900:1200])
    values = np.column_stack([few.values, 2 * few.values[:, 0], np.full(len(few), 7), np.zeros(len(few))])
    values[5, 2], values[6, 0] = np.nan, np.inf
    events = labelled(values, few.labels)
    labels = train(events, PRESETS[preset]).with_theta(0).classify(values).labels
    assert labels[5] == labels[6] == -2
    assert np.mean(labels == few.labels) > 0.9


def test_more_channels_than_events_train():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    events = labelled(np.exp(rng.normal(labels[:, None], 1, (400, 256))), labels)
    assert accuracy(train(events.take(np.arange(40))), events.take(np.arange(40, 400))) > 0.95


@pytest.mark.parametrize(
    ("shape", "classes", "message"),
    [((10, 257), 2, "1 to 256 channels"), ((501, 2), 501, "at most 500 classes")],
)
def test_limits_are_refused(shape, classes, message):
    with pytest.raises(InputError, match=message):
        train(labelled(np.ones(shape), np.arange(shape[0]) % classes))


def test_a_species_with_no_valid_event_is_named(cultures):
    values = np.where(cultures.labels[:, None] == 3, np.nan, cultures.values)
    with pytest.raises(InputError, match=cultures.classes[3]):
        train(replace(cultures, values=values))
