import numpy as np
import pytest
from scipy.optimize import linprog

from phytostream.analysis import chance_rates, cover_probability
from phytostream.analysis.options import Chance
from phytostream.errors import InputError


def test_covers_formula_counts_the_bias():
    assert cover_probability(22, 10) == pytest.approx(0.5)
    assert cover_probability(50, 25) == pytest.approx(0.612, abs=5e-4)
    assert (cover_probability(5, 900), cover_probability(43_200, 34)) == (1, 0)


def test_covers_formula_is_the_share_of_random_sets_that_a_linear_program_separates(rng):
    def separable():
        patterns = np.column_stack([rng.standard_normal((12, 4)), np.ones(12)]) * rng.choice([-1, 1], (12, 1))
        return linprog(np.zeros(5), -patterns, -np.ones(12), bounds=(None, None)).success

    assert np.mean([separable() for _ in range(300)]) == pytest.approx(cover_probability(12, 4), abs=0.06)


def test_chance_rises_with_descriptors_and_with_unequal_groups():
    def rate(sizes, descriptors, learner):
        return chance_rates(sizes, descriptors, learner, trials=30)[:, 0].mean()

    assert 0.5 < rate([25, 25], 3, "als") < rate([25, 25], 10, "als") < rate([25, 25], 49, "als") == 1
    assert rate([45, 5], 10, "knn") > rate([25, 25], 10, "knn") + 0.1


def test_a_table_is_compared_with_its_own_shuffles(analyse, biofilms):
    result = analyse(Chance(learner="als", trials=40), biofilms)
    assert (result["descriptors"], result["cover_probability"]) == (8, cover_probability(64, 8))
    assert 0.6 < result["chance"]["correct"] < 0.8
    assert result["observed"] == {"correct": 1, "balanced": 1, "p_value": pytest.approx(1 / 41)}


def test_sizes_stand_in_for_a_table(analyse):
    result = analyse(Chance(sizes=(25, 25), descriptors=25, trials=60))
    assert result["chance"]["separated"] == pytest.approx(result["cover_probability"], abs=0.2)
    with pytest.raises(InputError, match="--descriptors"):
        analyse(Chance(sizes=(25, 25)))
