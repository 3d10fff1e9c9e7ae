"""Labelled events on the channels that tell their species apart best, under the model's nodes."""

import numpy as np

from ..model.model import Model
from ..model.transform import Transform
from ..report.charts import MAX_POINTS, Axis, Chart, Ellipse, scatter
from .scores import species_means

CYTOGRAMS = 3
MAX_SPECIES = 50  # more cannot be told apart by eye
CAPTION = "Ellipses are the nodes, at two standard deviations. Grey crosses are rejected events."


def cytograms(model: Model, values: np.ndarray, names: np.ndarray, rejected: np.ndarray) -> list[Chart]:
    """`names` gives each event's species. Every species gets the same number of points."""
    species, labels = np.unique(names, return_inverse=True)
    drawn = species[:MAX_SPECIES].tolist()
    rng = np.random.default_rng(0)
    each = min(MAX_POINTS // len(drawn), 300)
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(labels == label))[:each] for label in range(len(drawn))]
    )
    z, network = model.transform.apply(values[rows]), model.network
    caption = CAPTION
    if len(species) > len(drawn):
        caption += f" Only the first {len(drawn)} of {len(species)} species are drawn."
    charts = []
    for pair in _telling_pairs(z, labels[rows]):
        ellipses = [
            Ellipse(model.classes[label], centre[pair], covariance[np.ix_(pair, pair)])
            for label, centre, covariance in zip(
                network.node_class, network.centres, network.covariances, strict=True
            )
        ]
        x, y = (_axis(model.transform, channel, model.channels[channel], z[:, channel]) for channel in pair)
        groups = np.where(rejected[rows], "unknown", names[rows])
        title = f"{y.title} against {x.title}"
        charts.append(
            scatter(
                title,
                z[:, pair[0]],
                z[:, pair[1]],
                x,
                y,
                groups=groups,
                order=drawn,
                ellipses=ellipses,
                caption=caption,
            )
        )
    return charts


def before_and_after(old: Model, new: Model, values: np.ndarray) -> list[Chart]:
    """Unlabelled events as each of two models names them, under its nodes, on the same axes."""
    values = values[:: 1 + len(values) // MAX_POINTS]
    z = new.transform.apply(values)
    drawn = list(new.classes[:MAX_SPECIES])
    charts = []
    for pair in _telling_pairs(new.transform.apply(new.sample.values), new.sample.labels):
        x, y = (_axis(new.transform, channel, new.channels[channel], z[:, channel]) for channel in pair)
        for when, model in (("before", old), ("after", new)):
            names = np.array([*model.classes, "invalid", "unknown"], object)[model.classify(values).labels]
            network = model.network
            # The old nodes are drawn at the readings where the old model expects them.
            centres = new.transform.apply(model.transform.invert(network.centres), np.float64)
            ellipses = [
                Ellipse(model.classes[label], centre[pair], covariance[np.ix_(pair, pair)])
                for label, centre, covariance in zip(
                    network.node_class, centres, network.covariances, strict=True
                )
            ]
            title = f"{y.title} against {x.title}, {when}"
            shown = np.isin(names, [*drawn, "unknown"])
            charts.append(
                scatter(
                    title,
                    z[shown, pair[0]],
                    z[shown, pair[1]],
                    x,
                    y,
                    groups=names[shown],
                    order=drawn,
                    ellipses=ellipses,
                    caption=CAPTION,
                )
            )
    return charts


def _telling_pairs(z: np.ndarray, labels: np.ndarray) -> list[list[int]]:
    """Each next channel parts the species most, once the earlier ones are regressed out."""
    rest = z.astype(float) - z.mean(axis=0)
    chosen: list[int] = []
    while len(chosen) < min(2 * CYTOGRAMS, z.shape[1]):
        means = np.column_stack([species_means(channel, labels) for channel in rest.T])[labels]
        separation = means.var(axis=0) / ((rest - means).var(axis=0) + 0.01)
        separation[chosen] = -1
        chosen.append(int(separation.argmax()))
        along = rest[:, chosen[-1]].copy()
        rest -= np.outer(along, along @ rest) / (along @ along + 1e-9)
    return [[chosen[at], chosen[(at + 1) % len(chosen)]] for at in range(0, len(chosen), 2)]


def _axis(transform: Transform, channel: int, name: str, z: np.ndarray) -> Axis:
    """The axis is the model's asinh scale, marked in the instrument's units."""
    low, high = np.quantile(z, [0.002, 0.998])
    low, high = float(low - 0.06 * (high - low) - 0.01), float(high + 0.06 * (high - low) + 0.01)
    one = Transform(*(part[channel] for part in (transform.cofactor, transform.mean, transform.spread)))
    for mantissas in ([1], [1, 2, 5], np.arange(1, 10), np.arange(1, 10, 0.1)):
        round_values = np.outer(10.0 ** np.arange(-9, 13), mantissas).ravel()[::-1]
        round_values = round_values[round_values >= one.cofactor / 2]  # smaller ones crowd around zero
        values = np.concatenate([[0], round_values, -round_values])
        ticks: dict[float, str] = {}
        for value, at in zip(values.tolist(), one.apply(values, np.float64).tolist(), strict=True):
            if low <= at <= high and all(abs(at - other) > (high - low) / 12 for other in ticks):
                ticks[at] = _number(value)
        if len(ticks) >= 3:
            break
    return Axis(name, range=(low, high), ticks=ticks)


def _number(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e4:
        return f"{value:.4g}".replace("-", "−")
    mantissa, exponent = f"{value:.1e}".split("e")
    power = "10" + str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{float(mantissa):g}×{power}".replace("-", "−").removeprefix("1×").replace("−1×", "−")
