"""Where each maker's software keeps the facts that the FCS standard leaves out or makes optional."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from .text import Text, number

# flowCore writes the first three, and FlowJo the last.
_EXPORT_KEYWORDS = ("FLOWCORE_$P1RMAX", "FCSVERSION", "ORIGINALGUID", "FJ_FCS_VERSION")
_CHANGED_EVENTS = ("DATAMODIFIED", "APPENDED")  # values of $ORIGINALITY
_DILUTION_KEYWORDS = ("GTI$DILUTIONFACTOR", "DILUTION", "DILUTION FACTOR", "DILUTIONFACTOR")


def _threshold(value: str) -> str | None:
    """`FSC,200.0` as `FSC 200`. A threshold with no channel is none."""
    channel, _, level = value.strip("()").partition(",")
    if not channel.strip():
        return None
    if (parsed := number(level)) is not None:
        level = f"{parsed:.10g}"
    return f"{channel.strip()} {level.strip()}".strip()


def _thresholds_in(*keys: str) -> Callable[[Text], str | None]:
    """Reads a trigger from keywords that each hold a channel and a level."""

    def read(text: Text) -> str | None:
        thresholds = (_threshold(text.first(key) or "") for key in keys)
        return ", ".join(dict.fromkeys(filter(None, thresholds))) or None

    return read


def _cytoflex_trigger(text: Text) -> str | None:
    """PCHID names the primary detector, and SCHID the secondary one. CHnTH is a detector's threshold."""
    levels = {text.first(f"CH{n}NM"): text.first(f"CH{n}TH") for n in range(1, 100)}
    keys = ("PCHID", "SCHID") if text.first("TRLGC") else ("PCHID",)
    detectors = filter(None, map(text.first, keys))
    return ", ".join(f"{name} {levels.get(name) or ''}".strip() for name in detectors) or None


_STANDARD_TRIGGER = _thresholds_in("$TR", "THRESHOLD")


@dataclass(frozen=True)
class Vendor:
    """The keywords of one family of instruments. The defaults are the standard's, and those in wide use."""

    instruments: str = ""  # a pattern for $CYT
    mark: str = ""  # a keyword that only its software writes
    well: tuple[str, ...] = ("$WELLID", "$LOCATIONID", "WELL ID")
    label: tuple[str, ...] = ("TUBE NAME", "TUBENAME", "TUBE_NAME", "SAMPLE ID", "$SMNO")
    trigger: Callable[[Text], str | None] = _STANDARD_TRIGGER


VENDORS = (
    Vendor("guava", "GTI$PUMPSAMPLESPEED", well=("GTI$WELL", "$WELLID"), label=("GTI$SAMPLEID",)),
    Vendor("cytoflex", "CH1ID", well=("$SMNO",), label=("TBNM",), trigger=_cytoflex_trigger),
    Vendor(
        "accuri",
        "#ACQUISITIONTIMEMILLI",
        well=("$WELLID", "$SMNO"),
        label=("#SAMPLE", "$SMNO"),
        trigger=_thresholds_in("$TR", "#SECONDARYTHRESHOLD"),
    ),
    Vendor("attune", label=("$SMNO",), trigger=_thresholds_in("$TR", "#TR1", "#TR2", "#TR3", "#TR4")),
    Vendor("macsquant", well=("$WELLID", "$SRC"), label=("$CELLS",)),
    Vendor(
        "cytomics|gallios|navios",
        "@SAMPLEID1",
        well=("$SMNO",),
        label=("@SAMPLEID1",),
        trigger=_thresholds_in("$TR", "@DISCRIMINATOR"),
    ),
)


def vendor_of(text: Text) -> Vendor:
    instrument = text.keywords.get("$CYT", "").casefold()
    for vendor in VENDORS:
        if vendor.mark in text.keywords or re.search(vendor.instruments, instrument):
            return vendor
    return Vendor()


def is_reexported(text: Text) -> bool:
    """Whether analysis software wrote the file, which may then hold only a gate of the sample."""
    changed = text.keywords.get("$ORIGINALITY", "").upper() in _CHANGED_EVENTS
    return changed or any(key in text.keywords for key in _EXPORT_KEYWORDS)


def is_diluted(text: Text) -> bool:
    """Laboratories write one part in 40 as 40 or as 0.025, so the factor itself is of no use."""
    return any(text.positive(key) not in (None, 1) for key in _DILUTION_KEYWORDS)
