import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from phytostream.analysis import autoscale, duplex, kennard_stone
from phytostream.analysis.methods.splits import DESIGNS, folds, model_set
from phytostream.formats.tables.reading import read_table


def farthest(distance, free, chosen):
    return free[distance[np.ix_(free, chosen)].min(axis=1).argmax()]


def test_hydrochem_gives_the_papers_rule_its_known_picks(data):
    X = autoscale(read_table(data / "hydrochem" / "Hydrochem.txt")[:, -14:].to_numpy())
    assert kennard_stone(X, 8).tolist() == [392, 66, 29, 444, 34, 183, 37, 445]
    model, test = duplex(X)
    assert (set(model[:2]), set(test[:2])) == ({29, 66}, {28, 298})


@given(arrays(float, st.tuples(st.integers(1, 20), st.integers(1, 4)), elements=st.integers(-3, 3)))
def test_kennard_stone_matches_a_distance_matrix_even_with_ties_and_duplicates(X):
    distance, chosen = cdist(X, X), [np.square(X - X.mean(axis=0)).sum(axis=1).argmin()]
    while len(chosen) < len(X):
        chosen.append(farthest(distance, np.setdiff1d(range(len(X)), chosen), chosen))
    assert kennard_stone(X, len(X)).tolist() == chosen


@pytest.mark.parametrize("n", [2, 20, 29])
def test_duplex_matches_a_distance_matrix(rng, n):
    X = rng.standard_normal((40, 3))
    distance, sets, free = cdist(X, X), [], np.arange(40)
    for _ in range(2):
        sets.append(sorted(free[list(divmod(distance[np.ix_(free, free)].argmax(), len(free)))]))
        free = np.setdiff1d(free, sets[-1])
    while len(free):
        for own, size in zip(sets, (n, 40 - n), strict=True):
            if len(own) < size:
                own.append(farthest(distance, free, own))
                free = np.setdiff1d(free, own)
    assert [rows.tolist() for rows in duplex(X, n)] == sets


@pytest.mark.parametrize(("rows", "n"), [(1, 1), (2, 1), (3, 2), (3, 3), (4, 1)])
def test_duplex_places_every_row_of_a_tiny_table(rng, rows, n):
    model, test = duplex(rng.random((rows, 2)), n)
    assert (len(model), sorted([*model, *test])) == (n, list(range(rows)))


def test_20000_rows_need_no_distance_matrix(rng):
    X = rng.standard_normal((20_000, 34))
    duplex(X[:9])
    tracemalloc.start()
    chosen, (model, test) = kennard_stone(X, 500), duplex(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(set(chosen)), len({*model, *test})) == (500, 20_000)
    assert peak < 5 * X.nbytes


@pytest.mark.parametrize(("X", "n"), [([[1.0], [np.nan]], 1), ([[1.0], [2.0]], 3), ([1.0, 2.0], 1)])
def test_bad_input_is_refused(X, n):
    with pytest.raises(ValueError, match=r"missing|cannot choose"):
        kennard_stone(X, n)


@pytest.mark.parametrize("design", DESIGNS.values())
def test_the_model_set_has_the_papers_sizes_and_whole_replicates(rng, design):
    labels, units = np.repeat([0, 1], [36, 28]).repeat(3), np.arange(64).repeat(3)
    model = model_set(design, rng.standard_normal((192, 5)), labels, units)
    assert np.bincount(labels[model]).tolist() == [21 * 3, 21 * 3]
    assert not set(units[model]) & set(units[~model])


def test_folds_keep_units_whole_and_groups_even(rng):
    labels, units = np.repeat([0, 1], [30, 15]), np.arange(15).repeat(3) * 7
    fold = folds(labels, units, 5, rng)
    assert (np.ptp(fold.reshape(15, 3), axis=1) == 0).all()
    assert all(np.bincount(labels[fold == k]).tolist() == [6, 3] for k in range(5))
