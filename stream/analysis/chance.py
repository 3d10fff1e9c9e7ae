"""`analyze chance`: how well a learner fits groups that differ in nothing."""

import numpy as np

from .groups import read_grouped
from .methods.cover import cover_probability
from .methods.learners import fit
from .methods.validation import SIGNIFICANCE, Shuffler, on_every_core, rates
from .observations import ObservationTable
from .options import Chance
from .outcome import Outcome, Result

CURVE_SAMPLES = 60  # the paper's curves depend on the ratio d/n far more than on n
CURVE_RATIOS = (0.05, 0.1, 0.2, 1 / 3, 0.5, 0.7)
CURVE_TRIALS = 30
MAX_SAMPLES = 5000


def chance_rates(
    sizes: list[int], descriptors: int, learner: str = "llm", trials: int = 200, seed: int = 0
) -> np.ndarray:
    """Trials × 2: the correct rate and balanced accuracy on its own training set of normal noise."""
    labels = np.repeat(np.arange(len(sizes)), sizes)

    def trial(rng: np.random.Generator) -> tuple[float, float]:
        noise = rng.standard_normal((len(labels), descriptors))
        return _apparent(learner, noise, labels, np.arange(len(labels)), seed)

    return np.array(
        on_every_core(trial, np.random.default_rng(seed).spawn(trials), len(labels) * descriptors)
    )


def analyse(options: Chance, samples: ObservationTable) -> Outcome:
    if len(samples) and (options.sizes or options.descriptors):
        raise samples.refusal("--sizes and --descriptors stand in for a table; give one or the other")
    result = _of_table(options, samples) if len(samples) else _of_noise(options, samples)
    n, d, trials = result["independent_samples"], result["descriptors"], result.pop("trials")
    sizes = np.array(list(result["groups"].values()))
    result |= {
        "learner": options.learner,
        "cover_probability": cover_probability(n, d),
        "largest_group": sizes.max() / sizes.sum(),
        "chance": {
            "correct": trials[:, 0].mean(),
            "balanced": trials[:, 1].mean(),
            "median": np.median(trials[:, 0]),
            "limit": np.quantile(trials[:, 0], 0.95),
            "separated": (trials[:, 0] == 1).mean(),
            "trials": trials[:, 0],
        },
        "curves": _curves(sizes, options),
    }
    chance = result["chance"]
    findings = [
        f"With {n:,} independent samples and {d:,} descriptors (n/d = {n / d:.3g}), a plane separates two "
        f"random groups completely with probability {result['cover_probability']:.3g}.",
        f"By chance alone {options.learner.upper()} gets {chance['correct']:.1%} of its training set right, "
        f"and {chance['limit']:.1%} one time in twenty. Always naming the largest group gets "
        f"{result['largest_group']:.1%}.",
    ]
    if observed := result.get("observed"):
        observed["p_value"] = (1 + (trials[:, 1] >= observed["balanced"] - 1e-9).sum()) / (1 + len(trials))
        verdict = "more than" if observed["p_value"] < SIGNIFICANCE else "no better than"
        findings.append(
            f"With the true labels it gets {observed['correct']:.1%}, which is {verdict} chance "
            f"(p = {observed['p_value']:.2g}). Use `analyze discriminate` for its accuracy on new samples."
        )
    return Outcome(result, findings)


def _of_table(options: Chance, samples: ObservationTable) -> Result:
    """Shuffled labels on the user's own variables, which keeps their correlations and replicates."""
    data, rng = read_grouped(samples, options), np.random.default_rng(options.seed)
    shuffler = Shuffler(data.labels, data.units)
    labellings = [data.labels, *(shuffler.rows(rng) for _ in range(options.trials))]
    observed, *trials = on_every_core(
        lambda labels: _apparent(options.learner, data.values, labels, data.units, options.seed),
        labellings,
        data.values.size,
    )
    return data.summary() | {
        "descriptors": len(data.variables),
        "observed": {"correct": observed[0], "balanced": observed[1]},
        "trials": np.array(trials),
    }


def _of_noise(options: Chance, samples: ObservationTable) -> Result:
    n = sum(options.sizes)
    if len(options.sizes) < 2 or options.descriptors is None or n > MAX_SAMPLES:
        raise samples.refusal(
            f"give two or more --sizes, of at most {MAX_SAMPLES:,} in all, and --descriptors, "
            "as in --sizes 30,20 --descriptors 10"
        )
    return {
        "samples": n,
        "independent_samples": n,
        "groups": {str(number + 1): size for number, size in enumerate(options.sizes)},
        "descriptors": options.descriptors,
        "trials": chance_rates(
            list(options.sizes), options.descriptors, options.learner, options.trials, options.seed
        ),
    }


def _curves(sizes: np.ndarray, options: Chance) -> list[Result]:
    """Figures 2 and 3 of the chance paper, for two groups: equal ones, and the largest against the rest."""
    largest = int(np.clip(round(CURVE_SAMPLES * sizes.max() / sizes.sum()), 3, CURVE_SAMPLES - 3))
    descriptors = [round(CURVE_SAMPLES * ratio) for ratio in CURVE_RATIOS]
    curves = []
    for first in dict.fromkeys([CURVE_SAMPLES // 2, largest]):
        two = [first, CURVE_SAMPLES - first]
        correct = [
            chance_rates(two, d, options.learner, CURVE_TRIALS, options.seed)[:, 0] for d in descriptors
        ]
        curves.append({"sizes": two, "descriptors": descriptors, "correct": np.array(correct)})
    return curves


def _apparent(
    learner: str, X: np.ndarray, labels: np.ndarray, units: np.ndarray, seed: int
) -> tuple[float, float]:
    return rates(labels, fit([learner], X, labels, units, seed).predict(learner, X))
