import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from phytostream.analysis import DPLS, UVEDPLS, leave_out_coefficients, rmscv, uve


@pytest.mark.parametrize(("rows", "columns", "components"), [(42, 34, 1), (20, 90, 6), (140, 6, 6)])
def test_leave_one_out_coefficients_are_scikit_learns_even_for_the_noise(rng, rows, columns, components):
    X = np.hstack([rng.normal(5, 1, (rows, columns)), 1e-10 * rng.standard_normal((rows, 30))])
    y = np.sign(X[:, 0] - 5)
    expected = np.array(
        [
            PLSRegression(components, scale=False).fit(np.delete(X, i, axis=0), np.delete(y, i)).coef_[0]
            for i in range(rows)
        ]
    )
    scale = np.abs(expected).max(axis=0)
    np.testing.assert_allclose(leave_out_coefficients(X, y, components) / scale, expected / scale, atol=1e-7)


def test_rmscv_is_scikit_learns(rng):
    X, fold = rng.normal(3, 1, (40, 9)), np.arange(40) % 7
    y = np.sign(X[:, 0] - X[:, 1])
    predicted = [
        cross_val_predict(PLSRegression(a, scale=False), X, y, cv=PredefinedSplit(fold)) for a in (1, 2, 3)
    ]
    np.testing.assert_allclose(rmscv(X, y, fold, 3), np.sqrt(np.square(predicted - y).mean(axis=1)))


def test_uve_keeps_the_informative_variables(rng):
    X, y = rng.standard_normal((80, 30)), np.repeat([-1.0, 1.0], 40)
    X[:, [3, 7]] += 1.5 * y[:, None]
    stability, cutoff = uve(X, y, 1)
    kept = set(np.flatnonzero(np.abs(stability) > cutoff))
    assert {3, 7} <= kept
    assert len(kept) <= 3  # each of the other 28 beats 300 noise variables one time in 301
    assert {3, 7} <= set(np.flatnonzero(UVEDPLS().fit(X, y).support_))


def test_components_beyond_the_rank_change_nothing(rng):
    X = rng.standard_normal((20, 2)) @ rng.standard_normal((2, 6))
    y = rng.standard_normal(20)
    np.testing.assert_allclose(leave_out_coefficients(X, y, 5), leave_out_coefficients(X, y, 2), atol=1e-9)


@pytest.mark.parametrize("sizes", [(30, 30, 30), (5, 100)])
def test_dpls_names_a_middle_class_and_a_rare_one(rng, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.standard_normal((len(y), 2)) + 8 * y[:, None]
    assert DPLS().fit(X, y).score(X, y) == 1
