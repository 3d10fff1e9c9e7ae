"""The parts of a composition: their whole, their reference, and what stands in for a zero."""

from dataclasses import dataclass

import numpy as np

from ..names import listed
from .observations import ObservationTable
from .options import Composition

MAX_PARTS = 200
REMAINDER = "remainder"
ROUNDING = 0.01  # published percentages miss their total by up to this share of it
PAPER_ZERO = 1e-5  # of the total: 0.001 in 100


@dataclass(frozen=True)
class Parts:
    columns: list[str]
    total: float | None  # None: each row is closed to its own sum, and reported in percent
    has_remainder: bool

    @property
    def names(self) -> list[str]:
        """The reference part is the last."""
        return self.columns + [REMAINDER] * self.has_remainder

    @property
    def whole(self) -> float:
        return self.total or 100.0

    def amounts(self, samples: ObservationTable) -> np.ndarray:
        values = _checked(samples, [samples.column(name) for name in self.columns], self.total)
        if not self.has_remainder:
            return values
        remainder = self.whole - values.sum(axis=1)
        return np.column_stack([values, np.where(remainder > 1e-9 * self.whole, remainder, 0)])


def part_names(samples: ObservationTable, options: Composition) -> list[str]:
    ignored = samples.columns(options.ignore)
    names = [name for name in samples.columns(options.parts) or samples.taxa if name not in ignored]
    if not 1 <= len(names) <= MAX_PARTS:
        raise samples.refusal(
            f"name up to {MAX_PARTS} columns with --parts, from {listed(samples.schema, 30)}"
        )
    return names


def with_composition(samples: ObservationTable, names: list[str], total: float | None) -> ObservationTable:
    values = _checked(samples, [samples.column(name) for name in names], total)
    incomplete = np.isnan(values).any(axis=1)
    samples = samples.drop(incomplete, "with a missing part")
    return (
        samples if total else samples.drop(values[~incomplete].sum(axis=1) == 0, "whose parts are all zero")
    )


def choose_parts(samples: ObservationTable, names: list[str], options: Composition) -> Parts:
    values = _checked(samples, names, options.total)
    present = values.any(axis=0)
    if not present.all():
        samples.note(f"Left out as zero in every row: {listed(np.array(names)[~present])}.")
    names, values = np.array(names)[present].tolist(), values[:, present]
    has_remainder = bool(options.total and values.sum(axis=1).min() < options.total * (1 - ROUNDING))
    if len(names) + has_remainder < 2:
        raise samples.refusal(
            "a composition needs two parts that are not always zero; see --parts and --total"
        )
    if has_remainder:
        if options.reference:
            raise samples.refusal(
                "the remainder to --total is the reference part; drop --reference or --total"
            )
        return Parts(names, options.total, True)
    commonest = names[np.lexsort((np.median(values, axis=0), (values > 0).sum(axis=0)))[-1]]
    reference = samples.match(options.reference, names, "part") if options.reference else commonest
    return Parts([*(name for name in names if name != reference), reference], options.total, False)


def zero_replacement(amounts: np.ndarray, parts: Parts, preset: str) -> float:
    """A third of the detection limit, which is the smallest amount of any part that also has zeros."""
    if preset == "paper":
        return PAPER_ZERO * (parts.total or float(np.median(amounts.sum(axis=1))))
    censored = amounts[:, (amounts == 0).any(axis=0)]
    detected = censored[censored > 0] if censored.any() else amounts[amounts > 0]
    return float(detected.min()) / 3 if len(detected) else 1.0


def _checked(samples: ObservationTable, names: list[str], total: float | None) -> np.ndarray:
    values = samples.numbers(names)
    if samples.taxa:  # estimates of less than half a cell are zeros
        values = values.round()
    if len(negative := np.argwhere(values < 0)):
        row, column = negative[0]
        raise samples.refusal(
            f"row {samples.rows[row]} of {names[column]!r} is {values[row, column]:g}; no part can be < 0"
        )
    if total and len(over := np.flatnonzero(values.sum(axis=1) > total * (1 + ROUNDING))):
        raise samples.refusal(
            f"the parts of row {samples.rows[over[0]]} sum to {values[over[0]].sum():g}, more than --total "
            f"{total:g}; correct the row or the total"
        )
    return values
