"""Tables 5 to 8 and Figure 2 of the algae paper."""

from dataclasses import replace

import numpy as np

from ...report.charts import Axis, bars, heatmap, intervals, scatter
from ...report.page import Block, Section, Table
from ..outcome import Result

TITLE = "Composition"
MODELS = {
    "regression": "Log-ratio regression",
    "network": "Neural network",
    "mean": "Mean of the training rows",
}
MAX_INTERVALS = 30
MAX_TABLE_ROWS = 400


def sections(result: Result) -> list[Section]:
    found = [Section("Effects of the covariates", _effects(result))]
    for key, title in (
        ("cross_validation", "Prediction, in five-fold cross-validation"),
        ("test", "Prediction of the new rows"),
    ):
        if key in result:
            found.append(Section(title, _errors(result[key], f"out of {result['total']:g}")))
    return [*found, Section("Posterior summaries", [_summaries(result)])]


def _effects(result: Result) -> list[Block]:
    slopes = [row for row in result["coefficients"] if row["column"]]
    terms = [row["covariate"] for row in slopes[: len(slopes) // len(result["parts"])]]
    ratio = np.array([row["mean"] / (row["sd"] or np.inf) for row in slopes])
    baselines = "".join(
        f" The baseline of {column} is {level}." for column, level in result["baselines"].items()
    )
    overview = heatmap(
        f"Each part's log-ratio to {result['reference']}",
        ratio.reshape(-1, len(terms)).round(1) + 0,  # not −0
        result["parts"],
        terms,
        scale="Posterior mean ÷ SD",
        diverging=True,
        caption=f"Beyond about ±2 the 95% credible interval excludes zero.{baselines}",
    )
    strongest = [slopes[i] for i in np.argsort(-np.abs(ratio))[:MAX_INTERVALS] if slopes[i]["significant"]]
    if not strongest:
        return [overview]
    strongest.sort(key=lambda row: row["mean"] * row["covariate_sd"], reverse=True)
    mean, low, high = (
        [row[key] * row["covariate_sd"] for row in strongest] for key in ("mean", "low", "high")
    )
    forest = intervals(
        "The clearest effects, with 95% credible intervals",
        [f"{row['part']}: {row['covariate']}" for row in strongest],
        mean,
        low,
        high,
        "Change in the log-ratio for one SD of the covariate",
    )
    return [overview, replace(forest.mark(x=0), wide=True)]


def _errors(scored: Result, unit: str) -> list[Block]:
    models, observed = scored["models"], scored["sample"]["observed"]
    table = Table(
        f"Errors on {scored['rows']:,} held-out rows, {unit}",
        ["Model", "Mean absolute error", "Largest error", "Squared error ÷ the mean's"],
        [
            [
                MODELS[name],
                own["mean_absolute_error"],
                own["by_part"]["max"].max(),
                f"{own['relative_squared_error']:.2f}",
            ]
            for name, own in models.items()
        ],
    )
    largest = np.sort(np.argsort(-models["mean"]["by_part"]["mean"])[:12])
    by_part = bars(
        "Error by part" if len(largest) == len(scored["parts"]) else "Error of the most variable parts",
        np.array(scored["parts"])[largest],
        {name: own["by_part"]["mean"][largest] for name, own in models.items()},
        f"Mean absolute error, {unit}",
    )
    named = np.where(np.isin(np.arange(len(scored["parts"])), largest[:8]), scored["parts"], "others")
    pairs = scatter(
        "The regression's predictions",
        observed.ravel(),
        scored["sample"]["predicted"].ravel(),
        Axis(f"Observed, {unit}"),
        Axis("Predicted"),
        groups=np.tile(named, len(observed)),
    )
    return [table, by_part, pairs.diagonal()]


def _summaries(result: Result) -> Table:
    rows, caption = (
        result["coefficients"],
        f"From {result['iterations']:,} Gibbs iterations. * excludes zero.",
    )
    if len(rows) > MAX_TABLE_ROWS:
        rows = [row for row in rows if row["significant"]][:MAX_TABLE_ROWS]
        caption += " Only such terms are listed here: coefficients.csv has them all."
    return Table(
        "Coefficients, in the covariates' own units",
        ["Part", "Covariate", "Mean", "SD", "2.5%", "97.5%", "R-hat", "Effective draws"],
        [
            [
                row["part"],
                row["covariate"] + " *" * row["significant"],
                *(f"{row[key]:.3g}" for key in ("mean", "sd", "low", "high")),
                f"{row['r_hat']:.3f}",
                round(row["effective_size"]),
            ]
            for row in rows
        ],
        caption,
    )
