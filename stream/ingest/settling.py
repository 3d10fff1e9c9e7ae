"""Water is never invented: one sample's time and volume, from all its forms and the user's notes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .forms import NotedForm
from .grouping import Group, is_copy
from .sample import Doubt, Period, flowing_time
from .sheet import LARGEST, Value
from .units import SECOND, flow_volume_ml

MOST_WINDOWS = 3_000_000  # beyond which a sample is kept whole
SETTINGS = (*LARGEST, "start", "source", "exclude", "sample")  # the columns that are not carried along


@dataclass(frozen=True)
class SettledSample:
    name: str
    source: str
    trigger: str | None
    start: int  # Unix microseconds
    periods: tuple[Period, ...]
    seconds: float | None
    volume_ml: float | None  # analysed, less the share that went with lost events
    dilution: float | None  # None if it is in doubt
    lost: int
    doubts: Doubt
    excluded: bool
    start_problem: str | None
    volume_problem: str | None
    columns: dict[str, Value]  # the sheet's own

    @property
    def end(self) -> int:
        return self.start + (self.periods[-1][1] if self.periods else round((self.seconds or 0) * SECOND))


def settle(group: Group) -> SettledSample:
    leader = group.leader
    notes = sorted({note for noted in group.forms for note in noted.notes}, key=lambda note: note.number)
    cells = {note.column: note.value for note in notes}
    doubts = leader.sample.doubts | group.doubts

    start = int(cells.get("start") or leader.sample.start)
    if "start" in cells:
        doubts &= ~(Doubt.UNDATED | Doubt.REPEATED_HOUR)
    elif any(_is_dated_otherwise(leader, copy) for copy in _copies(group)):
        doubts |= Doubt.TIME_IN_DOUBT

    seconds = (
        _number(cells, "duration_s") or max(noted.sample.seconds or 0 for noted in group.standing) or None
    )
    events = sum(noted.sample.events + noted.sample.filtered for noted in group.standing)
    if leader.form.finished and events < (leader.sample.whole_events or 0):
        doubts |= Doubt.PARTIAL
    volume_ml, volume_problem = _volume(group, cells, seconds, doubts)
    if volume_problem:
        doubts |= Doubt.VOLUME_IN_DOUBT
    lost = leader.sample.lost  # each gate repeats that of the whole sample
    if volume_ml and lost:
        volume_ml *= events / (events + lost)
    if "dilution" in cells:
        doubts &= ~Doubt.DILUTION_UNKNOWN

    decisions = [noted.form.history.decision for noted in group.forms if noted.form.history.decision]
    decisions += [(note.number, bool(note.value)) for note in notes if note.column == "exclude"]
    return SettledSample(
        name=str(cells.get("sample") or leader.sample.name),
        source=str(cells.get("source") or leader.sample.source),
        trigger=leader.sample.trigger,
        start=start,
        periods=_periods(group),
        seconds=seconds,
        volume_ml=volume_ml or None,
        dilution=None if Doubt.DILUTION_UNKNOWN in doubts else _number(cells, "dilution") or 1.0,
        lost=lost,
        doubts=doubts,
        excluded=max(decisions)[1] if decisions else leader.sample.rejected,
        start_problem=None if "start" in cells else leader.sample.start_problem,
        volume_problem=volume_problem,
        columns={column: value for column, value in cells.items() if column not in SETTINGS},
    )


def _volume(
    group: Group, cells: Mapping[str, Value], seconds: float | None, doubts: Doubt
) -> tuple[float | None, str | None]:
    """The analysed volume in mL, or else why it is withheld. With neither, nothing gives one."""
    sample = group.leader.sample
    if len({noted.form.model for noted in group.standing}) > 1:
        return None, "its gates were counted by different models; run `phytostream recount`"
    if "volume_ml" in cells and group.leader.form.finished:
        return _number(cells, "volume_ml"), None
    if Doubt.PARTIAL in doubts:
        return None, "its files hold only some of its events; export them all"

    if "flow_ul_per_min" not in cells:
        if sample.volume_problem:
            return None, sample.volume_problem
        copies = [copy for copy in _copies(group) if not _is_dated_otherwise(group.leader, copy)]
        witnesses = group.standing + copies
        stated = [noted.sample.volume_ml for noted in witnesses if noted.sample.volume_ml]
        if stated and not math.isclose(min(stated), max(stated), rel_tol=0.01):
            return None, f"its files state {min(stated):g} and {max(stated):g} mL; give volume_ml in a sheet"
        if stated:
            return stated[0], None

    flow = _number(cells, "flow_ul_per_min") or sample.flow_ul_per_min
    if not flow:
        return None, None
    if not seconds or (sample.duration_problem and "duration_s" not in cells):
        cause = sample.duration_problem or "nothing says how long it lasted"
        return None, f"{cause}; give duration_s or volume_ml in a sheet"
    return flow_volume_ml(flow, seconds), None


def _copies(group: Group) -> Iterator[NotedForm]:
    """The other files that hold all of the leader's events."""
    leader = group.leader.form
    for noted in group.covered if leader.place else ():
        if noted.form.place and noted.form.finished and is_copy(leader, noted.form):
            yield noted


def _is_dated_otherwise(leader: NotedForm, copy: NotedForm) -> bool:
    return Doubt.UNDATED not in copy.sample.doubts and abs(copy.start - leader.start) > max(
        leader.sample.length, SECOND
    )


def _periods(group: Group) -> tuple[Period, ...]:
    """Gates that disagree on when the water flowed are kept whole together."""
    leader = group.leader
    same = all(
        (noted.start, noted.sample.periods) == (leader.start, leader.sample.periods)
        for noted in group.standing
    )
    return leader.sample.periods if same else ()


def _number(cells: Mapping[str, Value], column: str) -> float | None:
    value = cells.get(column)
    return None if value is None else float(value)


@dataclass(frozen=True)
class Share:
    """A sample's part in one of the windows in which its events were tallied."""

    window_start: int  # Unix seconds: where that part belongs, now that the sample's start is settled
    begin: float  # the share of the sample's water before it
    end: float  # and up to its end


def share_by_window(sample: SettledSample, origin: int, window: int) -> dict[int, Share]:
    """The shares of a sample that has periods, by the start of the window in which each was tallied.

    `origin` is where the sample began when it was tallied. If its start has since moved, each share goes to
    the window that holds its middle. `window` is in seconds.
    """
    length = window * SECOND
    if flowing_time(sample.periods) > MOST_WINDOWS * length:
        return {}
    pieces: dict[int, list[Period]] = {}
    for begin, end in sample.periods:
        first = origin + begin
        stop = origin + end
        for edge in range(first - first % length, stop, length):
            pieces.setdefault(edge, []).append((max(first, edge), min(stop, edge + length)))

    shares = {}
    total = flowing_time(sample.periods)
    flowed = 0
    for edge, own in pieces.items():
        middle = (own[0][0] + own[-1][1] - 1) // 2 + sample.start - origin
        later = flowed + flowing_time(tuple(own))
        shares[edge // SECOND] = Share(middle // length * window, flowed / total, later / total)
        flowed = later
    return shares
