import numpy as np
import polars as pl
import pytest
from scipy.stats import f_oneway
from statsmodels.discrete.discrete_model import Logit

from phytostream.analysis import manova, screen, stepwise_logistic
from phytostream.analysis.options import Confound
from phytostream.errors import InputError


def study(rng, batch, group, batch_effect, group_effect):
    X = rng.standard_normal((len(batch), 12))
    X[:, :6] += batch_effect * rng.standard_normal((batch.max() + 1, 6))[batch]
    X[:, -2:] += group_effect * group[:, None]
    return pl.DataFrame(X).with_columns(group=np.array(["normal", "carrier"])[group], batch=batch)


def test_mtbls79_has_a_batch_effect_and_a_class_difference(analyse, data):
    result = analyse(Confound(group="class", replicate="sample rep"), data / "mtbls79" / "peaks.parquet")
    [batch] = result["reordering"]
    assert (batch["nuisance"], batch["effect"], result["group_difference"]) == ("Batch", True, True)
    assert batch["all_variables"]["balanced"] > 0.6 > 0.25 > batch["screened_variables"]["balanced"]
    assert all(row["balanced"] > 0.9 for row in result["validation"])
    assert all(row["p_value"] < 1e-4 for row in result["manova"])


def test_a_difference_that_the_batches_make_is_not_taken_for_the_groups(analyse, rng):
    batch = np.arange(120) % 4
    group = (rng.random(120) < np.array([0.1, 0.9, 0.15, 0.85])[batch]).astype(int)
    result = analyse(Confound(group="group"), study(rng, batch, group, 3, 0))
    assert (result["reordering"][0]["effect"], result["group_difference"]) == (True, False)
    assert result["manova"][0]["p_value"] > 0.05


def test_a_true_difference_holds_and_an_idle_batch_has_no_effect(analyse, rng):
    result = analyse(Confound(group="group"), study(rng, np.arange(120) % 3, np.arange(120) % 2, 0, 2))
    assert (result["reordering"][0]["effect"], result["group_difference"]) == (False, True)
    assert set(result["screening"]["selected"][:2]) == {"column_10", "column_11"}


def test_one_batch_for_each_group_is_called_inseparable(analyse, rng):
    group = np.arange(40) % 2
    result = analyse(Confound(group="group"), study(rng, group, group, 2, 2))
    assert (result["group_difference"], result["manova"][0]["p_value"]) == (False, None)
    assert "cannot be separated" in result["findings"][1]


def test_a_table_with_no_nuisance_variable_is_refused(analyse, biofilms):
    with pytest.raises(InputError, match="--nuisance"):
        analyse(Confound(), biofilms)


def test_screening_drops_a_variable_that_tells_more_about_the_nuisance(rng):
    group, column = np.arange(200) % 2, np.arange(200) // 100
    X = rng.standard_normal((200, 2)) + np.column_stack([2 * group + 6 * column, 2 * group])
    assert screen(X, group, [column], 2).tolist() == [1]


def test_manova_of_one_variable_is_anova(rng):
    level = np.arange(30) % 3
    X = rng.standard_normal((30, 1)) + 0.5 * level[:, None]
    effect, expected = manova(X, np.eye(3)[level], np.empty((30, 0))), f_oneway(*X.reshape(10, 3).T)
    assert (effect.f_value, effect.p_value) == pytest.approx(tuple(expected))


def test_manova_of_identical_groups_finds_nothing(rng):
    X = np.tile(rng.standard_normal((10, 3)), (2, 1))
    assert manova(X, np.eye(2).repeat(10, axis=0), np.empty((20, 0))).p_value == 1


def test_stepwise_regression_ends_with_the_true_variables_and_drops_their_proxy(rng):
    X = rng.standard_normal((600, 20))
    X[:, 0] = X[:, 4] + X[:, 9] + 0.6 * X[:, 0]
    y = rng.random(600) < 1 / (1 + np.exp(-2 * X[:, 4] - 2 * X[:, 9]))
    chosen, coefficients, steps = stepwise_logistic(X, y)
    assert (steps[0].column, sorted(chosen), steps[-1].column, steps[-1].entered) == (0, [4, 9], 0, False)
    expected = Logit(y, np.column_stack([np.ones(600), X[:, chosen]])).fit(disp=False).params
    np.testing.assert_allclose(coefficients, expected, atol=1e-5)


@pytest.mark.parametrize(("stations", "bottles"), [(10, 1), (8, 3)])
def test_a_quantity_that_follows_the_groups_is_found_in_a_small_table(analyse, rng, stations, bottles):
    station = np.repeat(np.arange(stations), bottles)
    deep = (station >= stations // 2).astype(int)
    table = study(rng, station, deep, 0, 6).drop("batch").with_columns(salinity=33 + deep + station / 20)
    result = analyse(Confound(group="group", nuisance=("salinity",)), table)
    assert not result["group_difference"]
    assert "salinity and group change together" in result["findings"][1]


def test_a_nuisance_variable_that_only_names_the_rows_is_refused(analyse, rng):
    table = study(rng, np.arange(12), np.arange(12) % 2, 0, 2)
    with pytest.raises(InputError, match="no two rows share a value of 'batch'"):
        analyse(Confound(group="group", nuisance=("batch",)), table)
