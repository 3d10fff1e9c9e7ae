import numpy as np

from phytostream.analysis import cross_validate
from phytostream.analysis.methods.validation import Shuffler


def test_chance_is_called_significant_no_more_often_than_its_level():
    labels, units = np.repeat([0, 1], [24, 12]), np.arange(18).repeat(2)
    p_values = [
        cross_validate(["dpls"], np.random.default_rng(seed).standard_normal((18, 12))[units], labels, units)[
            "dpls"
        ].p_value
        for seed in range(100)
    ]
    assert np.mean(np.array(p_values) < 0.05) <= 0.07


def test_selection_among_many_noise_variables_does_not_leak_into_the_accuracy(rng):
    X, labels = rng.standard_normal((40, 1000)), np.arange(40) % 2
    for accuracy in cross_validate(["uve-dpls", "vfs-als"], X, labels, np.arange(40)).values():
        assert accuracy.balanced < accuracy.chance_limit


def test_chance_with_unequal_groups_is_that_of_the_learners_own_guesses(rng):
    labels = np.repeat([0, 1], [90, 10])
    accuracy = cross_validate(["knn"], rng.standard_normal((100, 3)), labels, np.arange(100))["knn"]
    assert accuracy.chance_correct > 0.8
    assert abs(accuracy.chance_balanced - 0.5) < 0.01


def test_shuffles_move_whole_units_or_swap_inside_a_unit_with_several_labels(rng):
    units, labels = np.arange(8).repeat(4), np.array([0] * 8 + [1] * 8 + [0, 0, 1, 1] * 4)
    shuffles = np.array([Shuffler(labels, units).rows(rng) for _ in range(30)]).reshape(30, 8, 4)
    assert (np.ptp(shuffles[:, :4], axis=2) == 0).all()
    assert {tuple(unit) for unit in shuffles[:, 4:].reshape(-1, 4).tolist()} == {(0, 0, 1, 1), (1, 1, 0, 0)}
    assert (np.ptp(shuffles, axis=0) == 1).all()
