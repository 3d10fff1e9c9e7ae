"""The analyses: their methods against peers, and each command on a table and on one ten times as long."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist
from sklearn.cross_decomposition import PLSRegression

from phytostream import analysis

from .harness import OURS, Bench, Row, phytostream, race

COMMANDS = {
    "pca": ["--group", "group"],
    "discriminate": ["--group", "group"],
    "chance": ["--group", "group"],
    "confound": ["--group", "group", "--nuisance", "batch"],
    "composition": ["--parts", "v0,v1,v2,v3,v4,v5,v6"],
    "peaks": [],
}


def measure(bench: Bench) -> Iterator[Row]:
    rng, repeats = np.random.default_rng(0), 1 if bench.quick else 3
    for shape in [(42, 34)] if bench.quick else [(42, 34), (134, 2488), (485, 14)]:
        yield _uve(rng.standard_normal(shape), repeats)
    yield from _splits(rng.standard_normal((2000 if bench.quick else 20_000, 34)), repeats)
    yield _gibbs(rng, bench.quick)
    for name, options in list(COMMANDS.items())[: 1 if bench.quick else None]:
        for rows in (100,) if bench.quick else (100, 1000):
            table = _write_peaks if name == "peaks" else _write_samples
            arguments = [
                "analyze",
                name,
                table(bench.scratch, rows, rng),
                *options,
                "-o",
                bench.scratch / name,
            ]
            seconds = race({OURS: lambda arguments=arguments: phytostream(*arguments)}, repeats, rows == 100)
            yield Row(f"analyze {name}, {rows:,} simulated samples, whole command", "s", seconds, False)


def _uve(X: np.ndarray, repeats: int, components: int = 3) -> Row:
    y = np.sign(X[:, 0])

    def loop() -> np.ndarray:
        Z = np.hstack([X, np.random.default_rng(0).standard_normal((len(X), 300)) * 1e-10])
        models = (
            PLSRegression(components, scale=False).fit(np.delete(Z, out, axis=0), np.delete(y, out))
            for out in range(len(X))
        )
        coefficients = np.array([model.coef_[0] for model in models])
        return coefficients.mean(axis=0) / coefficients.std(axis=0, ddof=1)

    np.testing.assert_allclose(analysis.uve(X, y, components)[0], loop()[: X.shape[1]], rtol=1e-6)
    seconds = race(
        {OURS: lambda: analysis.uve(X, y, components), "scikit-learn PLS, in a loop": loop}, repeats
    )
    return Row(f"UVE-DPLS, {len(X)} × {X.shape[1]:,} and 300 noise variables", "s", seconds, False)


def _splits(X: np.ndarray, repeats: int) -> Iterator[Row]:
    n = len(X) * 2 // 3

    def with_scipy() -> list[int]:
        chosen, nearest = [int(cdist(X.mean(axis=0)[None], X).argmin())], np.full(len(X), np.inf)
        for _ in range(n - 1):
            np.minimum(nearest, cdist(X[chosen[-1:]], X, "sqeuclidean")[0], out=nearest)
            chosen.append(int(nearest.argmax()))
        return chosen

    size = f"{n:,} of {len(X):,} × {X.shape[1]}"
    seconds = race(
        {OURS: lambda: analysis.kennard_stone(X, n), "SciPy, a row at a time": with_scipy}, repeats
    )
    yield Row(f"Kennard-Stone, {size}", "s", seconds, False)
    yield Row(f"Duplex, {size}", "s", race({OURS: lambda: analysis.duplex(X, n)}, repeats), False)


def _gibbs(rng: np.random.Generator, quick: bool) -> Row:
    """The size of the algae paper's model. The sampler's time does not depend on the values."""
    X, parts, sampler = (
        rng.standard_normal((167, 15)),
        rng.lognormal(size=(167, 8)),
        analysis.SAMPLERS["paper"],
    )

    def with_numpy() -> None:
        left, singular, right = np.linalg.svd(np.column_stack([np.ones(len(X)), X]), full_matrices=False)
        ratios = np.log(parts[:, :-1] / parts[:, -1:])
        projected, precision = (left.T @ ratios).T, np.ones((7, 1))
        leftover, prior = np.square(ratios - left @ projected.T).sum(axis=0), right.sum(axis=1) / 100
        for _ in range(sampler.iterations):
            variance = 1 / (precision * singular**2 + 1 / 100)
            b = variance * (precision * singular * projected + prior)
            b += np.sqrt(variance) * rng.standard_normal(b.shape)
            residual = leftover + np.square(projected - singular * b).sum(axis=1)
            precision = (rng.standard_gamma(1 + len(X) / 2, 7) / (1 + residual / 2))[:, None]

    contenders = {OURS: lambda: analysis.logratio_regression(X, parts, sampler)}
    seconds = race(contenders) | ({} if quick else race({"NumPy, in the same basis": with_numpy}, 2, False))
    return Row("255,000 Gibbs iterations, 7 log-ratios × 16 coefficients", "s", seconds, False)


def _write_samples(folder: Path, rows: int, rng: np.random.Generator) -> Path:
    group, batch = np.arange(rows) % 2, rng.integers(4, size=rows)
    logs = rng.standard_normal((34, rows)) / 2 + np.outer(np.arange(34) < 4, group) + batch / 8
    columns = {"group": np.array(["flowing", "standing"])[group], "batch": batch}
    pl.DataFrame(columns | {f"v{j}": np.exp(own) for j, own in enumerate(logs)}).write_csv(
        folder / "table.csv"
    )
    return folder / "table.csv"


def _write_peaks(folder: Path, rows: int, rng: np.random.Generator) -> Path:
    times, areas = np.sort(rng.uniform(5, 40, 130)), rng.lognormal(0, 1.5, 130)
    columns = {
        "sample": np.arange(rows).repeat(130),
        "time": (times * rng.normal(1, 0.002, (rows, 1)) + rng.normal(0, 0.004, (rows, 130))).ravel(),
        "area": (areas * rng.lognormal(0, 0.2, (rows, 130))).ravel(),
    }
    pl.DataFrame(columns).write_csv(folder / "peaks.csv")
    return folder / "peaks.csv"
