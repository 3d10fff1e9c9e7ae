"""The `_Info.txt` that CytoClus saves beside a CytoSense listmode export."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl

from ...errors import InputError
from ...names import normalise_name
from ..events import Acquisition, Instrument, Whole
from ..fcs.text import number, positive
from ..tables.times import parse_times
from .companions import set_name
from .settings import Condition, channel_gains, describe_trigger

MAX_INFO_BYTES = 1 << 16

_SENSITIVITY = re.compile(r"(?im)^channel \d+: *(.{1,80}?)(?: +- trigger)? *\n\s*- sensitivity level: *(\S+)")
_TRIGGER_DETECTOR = re.compile(r"(?im)^channel \d+: *(.{1,80}?) +- trigger *$")
_SMART_TRIGGER = re.compile(r"(?i)smart triggered!.*((?:\n.*>.*)*)")
_CONDITION = re.compile(r"(?i)(?:(?:and|or)\b[ (]*)?(\w[^>\n]{0,80}?) *> *(-?\d+(?:[.,]\d+)?(?:e[-+]\d+)?)")


def read_info(info: Path, export: Path, channels: Sequence[str], count: Callable[[], int]) -> Acquisition:
    """How the events of `export`, which has `channels` and `count()` rows, were acquired."""
    text = read_settings_text(info)
    fields = read_fields(text)
    sensitivities = {detector: positive(level) or 0.0 for detector, level in _SENSITIVITY.findall(text)}
    microlitres = positive(fields.get("volume"))
    start = None
    start_problem = None
    try:
        start = _start(fields.get("measurementdate", ""), info)
    except InputError as error:
        start_problem = str(error)
    acquisition = Acquisition(
        Instrument(fields.get("instrument") or None, None, channel_gains(sensitivities, channels)),
        start,
        positive(fields.get("measurementduration")),
        microlitres and microlitres / 1000,
        trigger=_trigger(text, fields),
        start_problem=start_problem,
    )
    saved = fields.get("smarttriggerednumberofparticles") or fields.get("totalnumberofparticles")
    sample = info.name[: -len("_Info.txt")]
    return of_export(acquisition, round(positive(saved) or 0), count(), set_name(export, sample))


def of_export(sample: Acquisition, saved: int, exported: int, exported_set: str) -> Acquisition:
    """The acquisition of a file that holds `exported` of a sample's `saved` particles (0 if unknown)."""
    is_set = normalise_name(exported_set) not in ("", "defaultall", "default")
    if exported < saved:
        # A set, such as the imaged particles, is an unknown share of each taxon: no volume is behind it.
        volume_ml = None if exported_set else sample.volume_ml
        return replace(sample, volume_ml=volume_ml, whole=Whole(saved, sample.volume_ml))
    if is_set and not saved:
        problem = f"it holds only the set {exported_set}; export the set Default (all)"
        return replace(sample, volume_ml=None, volume_problem=problem)
    return sample


def read_settings_text(path: Path) -> str:
    """The start of a file of settings, which is all of a real one."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(MAX_INFO_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error


def read_fields(text: str) -> dict[str, str]:
    """The value of each line such as `Volume (μL): 902`, by its normalised name without the unit."""
    pairs = [line.partition(":") for line in text.splitlines()]
    return {normalise_name(key.partition("(")[0]): value.strip() for key, _, value in pairs}


def _trigger(text: str, fields: dict[str, str]) -> str | None:
    detectors = _TRIGGER_DETECTOR.findall(text) or re.findall(r"\w[^,]*", fields.get("triggerchannel", ""))
    smart = _SMART_TRIGGER.search(text)
    rules = smart[1] if smart else ""
    conditions = [
        Condition(feature, number(minimum) or 0.0) for feature, minimum in _CONDITION.findall(rules)
    ]
    any_suffices = bool(smart and re.search(r"(?i)\bor\b", smart[0]))
    return describe_trigger(detectors, positive(fields.get("triggerlevel")) or 0.0, conditions, any_suffices)


def _start(text: str, info: Path) -> datetime | None:
    """The date is in the PC's locale. Where day and month could be swapped, the sample's name settles it."""
    named = re.search(r"(\d{4})-(\d\d)-(\d\d)", info.name)
    if named and (date := re.match(r"(\d\d?)[-/](\d\d?)[-/](\d{4})(.*)", text)):
        first, second, year, clock = date.groups()
        if int(named[2]) in (int(first), int(second)):
            text = f"{year}-{named[2]}-{second if int(first) == int(named[2]) else first}{clock}"
    return parse_times(pl.Series("Measurement date", [text]), None, info)[0]
