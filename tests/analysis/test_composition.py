import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime
from scipy.signal import lfilter

from phytostream.analysis import effective_size, logratio_regression, r_hat, train_network
from phytostream.analysis.methods.logratio import closed
from phytostream.analysis.methods.network import normal_equations
from phytostream.analysis.options import Composition
from phytostream.errors import InputError

ALGAE = {"parts": ("a1", "a2", "a3", "a4", "a5", "a6", "a7"), "total": 100}
OWN = {"parts": ("diatoms", "greens"), "total": 100}


@pytest.fixture
def rivers(rng):
    """log(diatoms / remainder) = 2 − 0.1 temperature, and log(greens / remainder) = 0.8 in summer, else 0."""
    temperature, season = rng.normal(15, 4, 300), rng.choice(["winter", "summer"], 300, p=[0.6, 0.4])
    ratios = np.column_stack([2 - 0.1 * temperature, 0.8 * (season == "summer")]) + rng.normal(
        0, 0.2, (300, 2)
    )
    diatoms, greens, _ = 100 * closed(ratios).T
    return pl.DataFrame({"temperature": temperature, "season": season, "diatoms": diatoms, "greens": greens})


def means(result):
    return {(row["part"], row["covariate"]): row["mean"] for row in result["coefficients"]}


def test_the_paper_preset_gives_table_5_and_the_exact_posterior(analyse, data):
    result = analyse(Composition(**ALGAE, preset="paper"), data / "algae" / "paper167.csv")
    ours = pl.DataFrame(result["coefficients"]).with_columns(component=pl.col("part").str.slice(1).cast(int))
    printed, exact = (
        ours.join(pl.read_csv(data / "algae" / name), ["component", "covariate"])
        for name in ("table5.csv", "posterior_exact.csv")
    )
    printed = printed.filter(pl.col("typo").ne_missing("value"))
    assert (len(printed), len(exact), result["iterations"]) == (109, 112, 255_000)
    assert ((printed["mean"] - printed["mean_right"]).abs() <= 0.25 * printed["sd"] + 0.005).all()
    assert ((exact["mean"] - exact["mean_right"]).abs() < 0.06 * exact["sd_right"]).all()
    np.testing.assert_allclose(exact["sd"], exact["sd_right"], rtol=0.04)


def test_the_default_predicts_every_new_river_better_than_a_random_forest(analyse, data):
    options = Composition(**ALGAE, predict=str(data / "algae" / "test.csv"))
    result = analyse(options, data / "algae" / "train.csv")
    predicted, test = pl.DataFrame(result["predictions"]), pl.read_csv(options.predict)
    errors = (predicted[ALGAE["parts"]] - test[ALGAE["parts"]]).to_numpy()
    scored = result["test"]["models"]["regression"]
    assert (result["samples"], len(errors)) == (200, 140)
    assert scored["mean_absolute_error"] == pytest.approx(np.abs(errors).mean())
    assert scored["mean_absolute_error"] < 5.18
    assert scored["relative_squared_error"] < 1


def test_known_effects_are_recovered_in_the_covariates_own_units(analyse, rivers):
    result = analyse(Composition(**OWN), rivers)
    assert result["significant"] == {"temperature": ["diatoms"], "season=summer": ["greens"]}
    for term, true in {
        ("diatoms", "intercept"): 2,
        ("diatoms", "temperature"): -0.1,
        ("greens", "season=summer"): 0.8,
    }.items():
        assert means(result)[term] == pytest.approx(true, rel=0.08)
    assert result["r_hat"] < 1.01


def test_new_rows_with_gaps_and_unseen_levels_are_all_predicted(analyse, rivers, tmp_path):
    (tmp_path / "new.csv").write_text("Season,Temperature\nSummer,10\nspring,\nwinter,900\n")
    result = analyse(Composition(**OWN, predict=str(tmp_path / "new.csv")), rivers)
    first, *_ = predicted = result["predictions"]
    assert first["diatoms"] == pytest.approx(100 * closed(np.array([1, 0.8]))[0], abs=2)
    assert all(0 < row["diatoms_low"] < row["diatoms"] < row["diatoms_high"] < 100 for row in predicted)
    assert (len(predicted), "test" in result) == (3, False)
    assert "season was never spring" in " ".join(result["notes"])


def test_counts_are_closed_and_zeros_gaps_and_absent_parts_are_reported(analyse, rng):
    counts = rng.poisson([2, 30, 0], (40, 3)).astype(float)
    counts[4], counts[6, 0] = 0, np.nan
    frame = pl.DataFrame(counts, ["rare", "common", "absent"]).with_columns(
        depth=rng.random(40), ship=pl.lit("A")
    )
    result = analyse(Composition(parts=("rare", "common", "absent")), frame)
    assert (result["parts"], result["reference"], result["zero"], result["samples"]) == (
        ["rare"],
        "common",
        1 / 3,
        38,
    )
    for expected in (
        "missing part (row 7)",
        "all zero (row 5)",
        "zero in every row: absent",
        "constant: ship",
    ):
        assert expected in " ".join(result["notes"])


def test_parts_that_fill_the_total_need_no_remainder(analyse, rivers):
    frame = rivers.with_columns(others=(100 - pl.col("diatoms") - pl.col("greens")).round(1))
    result = analyse(Composition(parts=("diatoms", "greens", "others"), total=100, reference="Others"), frame)
    assert means(result)["diatoms", "temperature"] == pytest.approx(-0.1, rel=0.08)


@pytest.mark.parametrize(("value", "message"), [(-1, "row 3 of 'greens' is -1"), (99, "row 3 sum to")])
def test_impossible_parts_are_refused_by_row(analyse, rivers, value, message):
    with pytest.raises(InputError, match=message):
        analyse(Composition(**OWN), rivers.with_columns(rivers["greens"].scatter(2, value)))


def test_more_covariates_than_rows_rest_on_the_prior(analyse, rng):
    frame = pl.DataFrame(rng.standard_normal((12, 40))).with_columns(
        a=rng.uniform(1, 2, 12), b=rng.uniform(1, 2, 12)
    )
    result = analyse(Composition(parts=("a", "b")), frame)
    assert (len(result["coefficients"]), result["significant"]) == (41, {})
    assert "rest largely on the prior" in " ".join(result["notes"])


def test_predictive_limits_cover_95_percent(rng):
    X = rng.standard_normal((1500, 2))
    shares = closed(X + rng.standard_normal((1500, 1)) + rng.normal(0, 0.3, (1500, 2)))
    low, high = logratio_regression(X[:500], shares[:500]).limits(X[500:])
    assert np.mean((low < shares[500:]) & (shares[500:] < high)) == pytest.approx(0.95, abs=0.025)


def test_a_time_series_does_not_make_unrelated_drifts_significant(rng):
    series = lfilter([1], [1, -0.97], rng.standard_normal((1000, 21)), axis=0) / 10

    def significant(serial):
        summary = logratio_regression(series[:, :1], closed(series[:, 1:]), serial=serial).summary
        return (summary["low"][:, 1] * summary["high"][:, 1] > 0).sum()

    assert significant(serial=True) <= 2 < 8 <= significant(serial=False)


def test_convergence_measures_see_autocorrelation_and_a_stray_chain(rng):
    draws = lfilter([1], [1, -0.8], rng.standard_normal((4, 5000, 1)), axis=1)
    assert effective_size(draws)[0] == pytest.approx(20_000 * 0.2 / 1.8, rel=0.15)
    assert r_hat(draws)[0] < 1.01 < 1.1 < r_hat(draws + np.array([0, 0, 0, 3])[:, None, None])[0]


def test_the_networks_normal_equations_are_those_of_its_jacobian(rng):
    inputs, targets, weights = (
        rng.standard_normal((9, 3)),
        rng.standard_normal((9, 2)),
        rng.standard_normal(22),
    )

    def outputs(w):
        return (
            np.column_stack([np.tanh(inputs @ w[:12].reshape(3, 4)), np.ones(9)]) @ w[12:].reshape(5, 2)
        ).ravel()

    jacobian = approx_fprime(weights, outputs)
    curvature, gradient = normal_equations(
        inputs, targets, weights[:12].reshape(3, 4), weights[12:].reshape(5, 2)
    )
    np.testing.assert_allclose(curvature, jacobian.T @ jacobian, atol=1e-4)
    np.testing.assert_allclose(gradient, jacobian.T @ (targets.ravel() - outputs(weights)), atol=1e-4)


def test_the_network_learns_what_no_plane_can(rng):
    X = rng.uniform(-2, 2, (600, 2))
    Y = np.column_stack([X[:, 0] * X[:, 1], np.cos(X[:, 0])])
    assert np.abs(train_network(X[:400], Y[:400]).predict(X[400:]) - Y[400:]).mean() < 0.02


def test_a_strong_effect_in_ten_rows_is_not_shrunk_away_and_noise_is_not_found(rng):
    def slopes(effect):
        X = rng.standard_normal((10, 1))
        X = (X - X.mean()) / X.std()
        parts = closed(effect * X + rng.standard_normal((10, 40)))
        return {name: values[:, 1] for name, values in logratio_regression(X, parts).summary.items()}

    strong, none = slopes(2), slopes(0)
    assert strong["mean"].mean() > 1.7
    assert (strong["low"] > 0).mean() > 0.8
    assert ((none["low"] > 0) | (none["high"] < 0)).mean() <= 0.05
