"""The `_Info.txt` that CytoClus saves beside a CytoSense listmode export."""

import logging
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

import polars as pl

from ...errors import InputError
from ...names import normalise_name
from ..events import Acquisition, Instrument
from ..fcs.text import positive
from ..tables.times import parse_times
from .companions import LISTMODE

log = logging.getLogger(__name__)


def read_info(info: Path, listmode: Path, channels: Sequence[str], count: Callable[[], int]) -> Acquisition:
    text = info.read_text("utf-8-sig", "replace")
    pairs = [line.partition(":") for line in text.splitlines()]
    fields = {normalise_name(key.partition("(")[0]): value.strip() for key, _, value in pairs}
    gains: dict[str, float] = {}
    for detector, level in re.findall(
        r"(?im)^channel \d+: *(.+?)(?: +- trigger)? *\n\s*- sensitivity level: *(\S+)", text
    ):
        if gain := positive(level):
            gains |= {
                name: gain for name in channels if normalise_name(name).startswith(normalise_name(detector))
            }
    microlitres = positive(fields.get("volume", ""))
    recorded = fields.get("smarttriggerednumberofparticles") or fields.get("totalnumberofparticles", "")
    if microlitres and count() < (total := positive(recorded) or 0):
        one_set = len(LISTMODE.sub("", listmode.stem)) > len(info.name) - len("_Info.txt")
        # A set, such as the imaged particles, is an unknown share of each species: no volume is behind it.
        outcome = "its analysed volume is unknown" if one_set else "concentrations count only those"
        log.warning("%s: holds %d of the sample's %d particles, so %s", listmode, count(), total, outcome)
        microlitres = None if one_set else microlitres
    return Acquisition(
        Instrument(fields.get("instrument") or None, None, gains),
        _start(fields.get("measurementdate", ""), info),
        positive(fields.get("measurementduration", "")),
        microlitres and microlitres / 1000,
    )


def _start(text: str, info: Path) -> datetime | None:
    """The date is in the PC's locale. Where day and month could be swapped, the sample's name settles it."""
    named = re.search(r"(\d{4})-(\d\d)-(\d\d)", info.name)
    if named and (date := re.match(r"(\d\d?)[-/](\d\d?)[-/](\d{4})(.*)", text)):
        first, second, year, clock = date.groups()
        if int(named[2]) in (int(first), int(second)):
            text = f"{year}-{named[2]}-{second if int(first) == int(named[2]) else first}{clock}"
    try:
        return parse_times(pl.Series("Measurement date", [text]), None, info)[0]
    except InputError as error:
        log.warning("%s (its events have no date until then)", error)
        return None
