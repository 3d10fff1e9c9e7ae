"""What becomes of the forms that a store holds when their files change, move or are overwritten."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from .forms import Form, History, periods_overlap
from .grouping import have_common_events, holds
from .sample import Doubt, Sample
from .units import SECOND


def is_later_state(old: Form, new: Form) -> bool:
    """Of two forms from one path: whether the file was changed, and not overwritten by another sample."""
    assert old.sample is not None
    assert new.sample is not None
    if not old.events and not old.sample.volume_ml:
        return True
    if have_common_events(old, new) or old.signature.begins_like(new.signature):
        return True
    first_events = (form.signature.first_events[:1].tobytes() for form in (old, new))
    if old.events and len(set(first_events)) == 1 and min(old.events, new.events) < 8:
        return True
    if Doubt.UNDATED in old.sample.doubts | new.sample.doubts:
        return False
    periods = [edge for one in (old.sample, new.sample) for edge in (one.start, one.start + one.length)]
    return old.sample.start == new.sample.start or periods_overlap(*periods)


def grew_without_clock(old: Form, new: Form) -> bool:
    """Whether rows were added to a table with no date and no time, which only its writing can date."""
    samples = [form.sample for form in (old, new) if form.sample]
    return (
        all(Doubt.UNDATED in sample.doubts and sample.seconds is None for sample in samples)
        and samples[1].start >= samples[0].start + samples[0].length - 1
        and old.model == new.model
        and old.signature.head == new.signature.head
        and all(before <= after for before, after in zip(old.counts, new.counts, strict=True))
    )


def with_added_rows(old: Sample, new: Sample, window: int) -> tuple[Sample, int]:
    """The grown table's description, and the window's start, in seconds since its own, of the added rows."""
    length = window * SECOND
    offset = (new.start // length - old.start // length) * length
    periods = old.periods or ((0, 1),)
    if new.events > old.events:
        periods = tuple(dict.fromkeys([*periods, (offset, offset + 1)]))
    return replace(new, start=old.start, periods=periods), offset // SECOND


def moved_forms(forms: Sequence[Form], present: Form | None = None) -> Iterator[tuple[Form, Form]]:
    """Each form whose file is gone, with a file that is there and holds all its events: it was renamed.

    That heir takes over its name and its exclusion. `present` counts as being there, whatever became of it.
    """
    files = [form for form in forms if form.place and form.finished]
    gone = [form for form in files if form is not present and form.is_gone()]
    gone_ids = {form.id for form in gone}
    for form in gone:
        assert form.place is not None
        heir = next((other for other in files if other.id not in gone_ids and holds(other, form)), None)
        if heir is not None:
            name = History() if form.overwritten else History((form.place.origin.path,))
            heir.history += form.history + name
            yield form, heir
