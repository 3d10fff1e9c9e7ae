"""One sample as rows of the table `placed`: its tallies and its water, in the windows where they belong."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..ingest.forms import LARGEST_AMOUNT, NotedForm
from ..ingest.grouping import Group
from ..ingest.settling import SettledSample, Share, share_by_window
from ..ingest.units import MILLILITRE, SECOND
from .record import Amounts, pack


class StoredTally(NamedTuple):
    counts: bytes
    saturated: int = 0
    drift: float | None = None
    misfit: float = 0.0

    @property
    def events(self) -> int:
        return int(np.frombuffer(self.counts, "<i8").sum())


class PlacedRow(NamedTuple):
    start: int
    form: int
    tallied: int
    sample: int
    series: int
    model: str
    events: int
    shown: bool
    record: bytes


def placed_rows(
    group: Group,
    sample: SettledSample,
    tallies: Sequence[Mapping[int, StoredTally]],
    series: int,
    window: int,
) -> list[PlacedRow]:
    """`tallies` has those of each standing form. The leader's rows carry all of the water."""
    leader = group.leader
    first_window = sample.start // (window * SECOND) * window
    shares = _shares(leader, sample, tallies[0], window) or {
        min(tallies[0], default=0): Share(first_window, 0, 1)
    }
    totals = Amounts(
        microseconds=round((sample.seconds or 0) * SECOND),
        femtolitres=min(round((sample.volume_ml or 0) * MILLILITRE), LARGEST_AMOUNT),
        filtered=sum(noted.sample.filtered for noted in group.standing),
        lost_events=sample.lost,
        lost_batches=leader.form.live.lost_batches if leader.form.live else 0,
    )
    is_in_windows = not (sample.excluded or sample.start_problem)

    rows = []
    for noted, own in zip(group.standing, tallies, strict=True):
        no_events = StoredTally(bytes(8 * len(noted.form.counts)))
        for tallied in {*own, *(shares if noted is leader else ())}:
            tally = own.get(tallied, no_events)
            share = shares.get(tallied) if sample.periods or noted is leader else None
            water = _part(totals, share) if share and noted is leader else Amounts()
            events = tally.events
            amounts = water._replace(
                without_volume=0 if sample.volume_ml else events,
                saturated=tally.saturated,
                doubts=sample.doubts,
                dilution=sample.dilution or math.nan,
                drift=math.nan if tally.drift is None else tally.drift,
                misfit=tally.misfit,
            )
            has_data = (
                events or water.filtered or water.femtolitres or water.lost_events or water.lost_batches
            )
            rows.append(
                PlacedRow(
                    start=share.window_start if share else _nearest(shares, tallied).window_start,
                    form=noted.form.id,
                    tallied=tallied,
                    sample=leader.form.id,
                    series=series,
                    model=noted.form.model,
                    events=events + water.filtered,
                    shown=bool(is_in_windows and has_data),
                    record=pack(amounts, tally.counts),
                )
            )
    return rows


def _shares(
    leader: NotedForm, sample: SettledSample, tallies: Mapping[int, StoredTally], window: int
) -> dict[int, Share]:
    """Water is shared among windows by time. Where nothing timed it, it is shared by events."""
    shares = share_by_window(sample, leader.sample.origin, window)
    if leader.sample.seconds or len(shares) < 2:
        return shares
    by_events = {}
    before = 0
    for tallied in sorted(shares.keys() & tallies.keys()):
        after = before + tallies[tallied].events
        by_events[tallied] = Share(
            shares[tallied].window_start, before / leader.form.events, after / leader.form.events
        )
        before = after
    return by_events


def _part(totals: Amounts, share: Share) -> Amounts:
    """The parts of consecutive shares add up exactly."""

    def part(total: int) -> int:
        return round(total * share.end) - round(total * share.begin)

    return Amounts(
        microseconds=part(totals.microseconds),
        femtolitres=part(totals.femtolitres),
        filtered=part(totals.filtered),
        lost_events=part(totals.lost_events),
        lost_batches=part(totals.lost_batches),
    )


def _nearest(shares: Mapping[int, Share], tallied: int) -> Share:
    """No event goes to a window without its water."""
    return shares[min(shares, key=lambda start: abs(start - tallied))]
