"""Water is counted once: which forms are one sample, and which of them stand for it.

The answer depends only on the forms, and never on the order in which they came.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from .forms import Form, NotedForm
from .sample import NO_DOUBT, Doubt
from .units import SECOND


@dataclass(eq=False)
class Group:
    """The forms of one sample."""

    standing: list[NotedForm]  # the fullest form, and any disjoint gates: their counts add up
    covered: list[NotedForm] = field(default_factory=list)  # copies and subsets, which add nothing
    doubts: Doubt = NO_DOUBT

    @property
    def leader(self) -> NotedForm:
        return self.standing[0]

    @property
    def forms(self) -> list[NotedForm]:
        return self.standing + self.covered


def holds(fuller: Form, other: Form) -> bool:
    """Whether the events of `other` are among those of `fuller`."""
    if other.events > fuller.events:
        return False
    return is_copy(fuller, other) or fuller.signature.holds(other.signature)


def is_copy(one: Form, other: Form) -> bool:
    """A coarse instrument's samples can have equal hashes by chance, but not equal first events too."""
    own = one.signature
    if not own.hashes or own.hashes != other.signature.hashes or one.events != other.events:
        return False
    return own.head == other.signature.head or own.holds(other.signature)


def have_common_events(one: Form, other: Form) -> bool:
    return holds(one, other) or holds(other, one) or one.signature.shares_events(other.signature)


def group_forms(forms: Iterable[NotedForm]) -> list[Group]:
    groups: list[Group] = []
    standing: dict[NotedForm, Group] = {}
    their_marks: set[int] = set()
    for noted in _fullest_first(list(forms)):
        is_related = NotedForm.overlaps if their_marks.isdisjoint(noted.marks) else _are_compared
        relatives = {other: group for other, group in standing.items() if is_related(other, noted)}
        holder = next((group for other, group in relatives.items() if holds(other.form, noted.form)), None)
        if holder is not None:
            holder.covered.append(noted)
            continue
        group = _place_by_time(noted, groups, relatives)
        if noted in group.standing[-1:]:
            standing[noted] = group
            their_marks |= noted.marks
    return groups


def _are_compared(one: NotedForm, other: NotedForm) -> bool:
    """Only forms that a store would find from each other, so that it does not matter which came together."""
    if one.overlaps(other):
        return True
    if one.sample.was_live and other.sample.was_live and one.sample.start != other.sample.start:
        return False  # as when they were live, so that their replay gives the same counts
    are_files = one.form.place is not None and other.form.place is not None
    return are_files and not one.marks.isdisjoint(other.marks)


def _place_by_time(noted: NotedForm, groups: list[Group], relatives: dict[NotedForm, Group]) -> Group:
    """Add a form, whose events no other is known to hold, to the group of its acquisition or to a new one."""
    overlapping = [group for group in groups if group.leader.overlaps(noted)]
    for group in overlapping:
        if not noted.form.finished or _is_unproven_subset(group.leader, noted):
            group.covered.append(noted)
            return group
        if not _is_same_acquisition(group.leader, noted):
            continue
        members = (other for other, own in relatives.items() if own is group)
        if any(other.form.signature.shares_events(noted.form.signature) for other in members):
            group.covered.append(noted)  # gates that overlap cannot be added, so some events are missing
            group.doubts |= Doubt.PARTIAL
        else:
            group.standing.append(noted)
            group.doubts |= Doubt.GATES
        return group
    groups.append(Group([noted]))
    for group in overlapping:
        group.doubts |= Doubt.OVERLAP
        groups[-1].doubts |= Doubt.OVERLAP
    return groups[-1]


def _is_unproven_subset(fuller: NotedForm, other: NotedForm) -> bool:
    """Of two forms that overlap in time: whether one is in the other, though the hashes cannot show it."""
    if not fuller.form.signature.hashes or _are_other_wells(fuller, other):
        return False
    if not other.form.events:
        return _is_same_acquisition(fuller, other)
    if fuller.form.signature.begins_like(other.form.signature):
        return True
    sought, found = fuller.form.signature.look_for(other.form.signature)
    if found < sought or not other.form.signature.hashes:
        return False
    # A subset cannot have more events of any class. A gate of another taxon does.
    return fuller.form.model != other.form.model or all(
        np.greater_equal(fuller.form.counts, other.form.counts)
    )


def _is_same_acquisition(one: NotedForm, other: NotedForm) -> bool:
    """Of two forms that overlap in time and have different events: whether they are gates."""
    if one.form.place is None or other.form.place is None or _are_other_wells(one, other):
        return False
    stated = one.sample.has_header_clocks and other.sample.has_header_clocks
    if stated and abs(one.start - other.start) >= SECOND:
        return False
    # Gates hold different taxa. Forms that look alike need only a hint to be taken for two samples.
    in_repeated_hour = Doubt.REPEATED_HOUR in one.sample.doubts
    told_apart = any(other.cells.get(column, value) != value for column, value in one.cells.items())
    return not ((in_repeated_hour or told_apart or not stated) and _look_alike(one.form, other.form))


def _are_other_wells(one: NotedForm, other: NotedForm) -> bool:
    if one.form.place and other.form.place and one.form.place.reading == other.form.place.reading:
        return True
    pairs = ((one.sample.well, other.sample.well), (one.sample.trigger, other.sample.trigger))
    return any(own and theirs and own != theirs for own, theirs in pairs)


def _look_alike(one: Form, other: Form) -> bool:
    if one.model != other.model or not (one.events and other.events):
        return True
    shares = (np.divide(form.counts, form.events) for form in (one, other))
    return bool(np.minimum(*shares).sum() > 0.5)


def _fullest_first(forms: Sequence[NotedForm]) -> list[NotedForm]:
    """Of equally full forms, the one that says most leads, and of plain copies the original."""

    def modified(noted: NotedForm) -> int:
        return noted.form.place.origin.modified_ns if noted.form.place else 0

    def credibility(noted: NotedForm) -> int:
        """Of copies with different dates, the one that was saved last is taken for the correction.

        But files that are each named for their own start come from an instrument that repeated itself.
        """
        return -noted.start if _is_named_for_start(noted) else modified(noted)

    dated = [noted for noted in forms if Doubt.UNDATED not in noted.sample.doubts]
    likeliest_start = {noted.form.signature.hashes: noted.start for noted in sorted(dated, key=credibility)}

    def rank(noted: NotedForm) -> tuple:
        form = noted.form
        sample = noted.sample
        return (
            not form.finished,
            -form.events,
            form.place is not None,
            Doubt.UNDATED in sample.doubts,
            sample.volume_ml is None,
            not sample.has_header_clocks,
            -sample.filtered,
            noted.start != likeliest_start.get(form.signature.hashes),
            modified(noted),
            form.place.origin.path if form.place else "",
            form.place.number if form.place else 0,
            sample.name,
        )

    return sorted(forms, key=rank)


def _is_named_for_start(noted: NotedForm) -> bool:
    minute = str(np.datetime64(noted.start, "us").astype("datetime64[m]"))
    return re.sub(r"\D", "", minute) in re.sub(r"\D", "", noted.sample.name)
