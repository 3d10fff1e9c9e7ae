"""What is lost without each channel, or group of them: Tables 3 and 4 of Wilkins et al. (1999)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..model.fitting import Progress
from ..model.labelled import Labelled
from ..model.model import Model
from ..model.recipe import Recipe
from ..model.training import train
from ..names import pick_channels
from ..report.charts import Axis, heatmap, intervals
from ..report.page import Facts, Section, Table
from .scores import balanced, balanced_error, percent, species_means
from .splits import Split

MAX_DRAWN = 40  # cases and species in the heat map, those that change most


@dataclass(frozen=True)
class Case:
    name: str
    left_out: tuple[str, ...]
    training_accuracy: float  # balanced, as is the next
    balanced_accuracy: float
    change: float  # from that with all channels
    margin: float  # half the 95% interval of `change`, from the number of test events alone
    success: dict[str, float]


@dataclass(frozen=True)
class ChannelStudy:
    data: str
    cases: list[Case]  # with all channels, and then from the greatest loss to the least

    def table(self) -> Table:
        rows = []
        for case, changes in zip(self.cases, self._changes(), strict=True):
            worst = (
                f"{list(case.success)[changes.argmin()]} ({_points(changes.min())})"
                if changes.min() < 0
                else ""
            )
            change = f"{_points(case.change)} ± {100 * case.margin:.1f}" if case.left_out else ""
            rows.append(
                (case.name, percent(case.training_accuracy), percent(case.balanced_accuracy), change, worst)
            )
        header = (
            "Channels",
            "Training events",
            "Test events",
            "Change, in points",
            "Species that loses most",
        )
        caption = "The 95% margins allow for the number of test events, but not for chance in training."
        return Table("Balanced accuracy", header, rows, caption)

    def sections(self) -> list[Section]:
        whole, *cases = self.cases
        names = [case.name for case in cases]
        change, margin = 100 * np.array([(case.change, case.margin) for case in cases]).T
        axis = "Change in balanced accuracy, in points"
        overall = intervals(
            "What is lost, with 95% intervals", names, change, change - margin, change + margin, axis
        ).mark("", x=0)
        changes = 100 * self._changes()[1 : MAX_DRAWN + 1]
        species = np.sort(np.argsort(changes.min(axis=0))[:MAX_DRAWN])
        each = heatmap(
            "Each species",
            changes[:, species].T.round(),
            [list(whole.success)[at] for at in species],
            names[:MAX_DRAWN],
            scale=Axis("Change in success, in points"),
            diverging=True,
        )
        facts = {
            f"Balanced accuracy, {case.name}": percent(case.balanced_accuracy) for case in (whole, cases[0])
        }
        return [Section("", [Facts(facts)]), Section("", [overall, self.table(), each])]

    def _changes(self) -> np.ndarray:
        """Cases × species."""
        success = np.array([list(case.success.values()) for case in self.cases])
        return success - success[0]


def parse_groups(options: Iterable[str], channels: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Groups written as NAME=A,B, where * in a channel's name stands for any text."""
    groups = {}
    for option in options:
        name, _, members = option.rpartition("=")
        found = pick_channels(filter(None, map(str.strip, members.split(","))), channels, f"--group {option}")
        if not 0 < len(found) < len(channels):
            raise InputError(
                f"--group {option}: a group is some of the channels, as in 'red laser=FL4-A,FL4-H'"
            )
        groups[name.strip() or members] = found
    return groups


def study_channels(
    split: Split,
    recipe: Recipe,
    groups: Mapping[str, tuple[str, ...]],
    *,
    singly: bool = True,
    seed: int = 0,
    progress: Progress = lambda done: None,
) -> ChannelStudy:
    """Train again without each channel, without each group, and with each group alone."""
    channels, truth = split.train.channels, split.test.labels
    plans: dict[str, tuple[str, ...]] = {"all channels": ()}
    if singly and len(channels) > 1:
        plans |= {f"without {name}": (name,) for name in channels}
    for name, members in groups.items():
        plans |= {f"without {name}": members, f"only {name}": tuple(c for c in channels if c not in members)}
    if len(plans) == 1:
        raise InputError("there is nothing to leave out; give at least two channels, or a --group")
    cases: list[Case] = []
    for name, left_out in plans.items():
        kept = [channel for channel in channels if channel not in left_out]
        model = train(split.train.select(kept), recipe, seed=seed).with_theta(0)
        right = _right(model, split.test)
        if not cases:
            with_all = right
        gain = right.astype(float) - with_all
        cases.append(
            Case(
                name,
                left_out,
                training_accuracy=balanced(_right(model, split.train), split.train.labels),
                balanced_accuracy=balanced(right, truth),
                change=balanced(gain, truth),
                margin=1.96 * balanced_error(gain, truth),
                success=dict(zip(model.classes, species_means(right, truth).tolist(), strict=True)),
            )
        )
        progress(len(cases) / len(plans))
    return ChannelStudy(split.description, [cases[0], *sorted(cases[1:], key=lambda case: case.change)])


def _right(model: Model, events: Labelled) -> np.ndarray:
    return model.classify(events.values, columns=model.columns(events.channels)).labels == events.labels


def _points(change: float) -> str:
    return f"{100 * change:+.1f}".replace("-", "−")
