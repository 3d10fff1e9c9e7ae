"""The `_Info.txt` that CytoClus saves beside a CytoSense listmode export."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

import polars as pl

from ...errors import InputError
from ...names import normalise_name
from ..events import Acquisition, Instrument, Whole
from ..fcs.text import positive
from ..tables.times import parse_times
from .companions import LISTMODE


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
    volume_ml = microlitres and microlitres / 1000
    recorded = fields.get("smarttriggerednumberofparticles") or fields.get("totalnumberofparticles", "")
    total = round(positive(recorded) or 0)
    whole = Whole(total, volume_ml) if count() < total else None
    is_set = len(LISTMODE.sub("", listmode.stem)) > len(info.name) - len("_Info.txt")
    level = positive(fields.get("triggerlevel", ""))
    start = start_problem = None
    try:
        start = _start(fields.get("measurementdate", ""), info)
    except InputError as error:
        start_problem = str(error)
    return Acquisition(
        Instrument(fields.get("instrument") or None, None, gains),
        start,
        positive(fields.get("measurementduration", "")),
        # A set, such as the imaged particles, is an unknown share of each taxon: no volume is behind it.
        None if whole and is_set else volume_ml,
        trigger=f"{level:g} mV" if level else None,
        whole=whole,
        start_problem=start_problem,
    )


def _start(text: str, info: Path) -> datetime | None:
    """The date is in the PC's locale. Where day and month could be swapped, the sample's name settles it."""
    named = re.search(r"(\d{4})-(\d\d)-(\d\d)", info.name)
    if named and (date := re.match(r"(\d\d?)[-/](\d\d?)[-/](\d{4})(.*)", text)):
        first, second, year, clock = date.groups()
        if int(named[2]) in (int(first), int(second)):
            text = f"{year}-{named[2]}-{second if int(first) == int(named[2]) else first}{clock}"
    return parse_times(pl.Series("Measurement date", [text]), None, info)[0]
