"""When, on what and from how much water, according to an FCS file's keywords."""

import re

from ..channels import is_feature
from ..events import Acquisition, Instrument
from .layout import Layout
from .period import read_period
from .text import OWN, Text
from .vendors import Vendor, is_diluted, is_reexported, vendor_of


def read_acquisition(text: Text, layout: Layout) -> Acquisition:
    vendor = vendor_of(text)
    gains, ceilings = {}, {}
    for n, (name, parameter) in enumerate(zip(layout.channels, layout.parameters, strict=True), 1):
        if not is_feature(name):
            continue
        if gain := text.positive(f"$P{n}V") or text.positive(f"$P{n}G"):
            gains[name] = gain
        if ceiling := text.positive(f"{OWN} P{n} CEILING") if text.is_own else parameter.ceiling:
            ceilings[name] = ceiling
    period = read_period(text)
    return Acquisition(
        instrument=Instrument(text.first("$CYT"), text.first("$CYTSN"), gains),
        start=period.start,
        seconds=period.seconds,
        volume_ml=_volume_ml(text, period.seconds),
        lost=_lost(text),
        ceilings=ceilings,
        name=text.first(f"{OWN} NAME") if text.is_own else _name(text, vendor),
        trigger=text.first(f"{OWN} TRIGGER") if text.is_own else vendor.trigger(text),
        start_problem=period.problem,
        diluted=f"{OWN} DILUTED" in text.keywords if text.is_own else is_diluted(text),
    )


def _lost(text: Text) -> int:
    """A gate keeps the losses of its whole sample, whose size is unknown, so an export's are not used."""
    if is_reexported(text) and not text.is_own:
        return 0
    return text.whole("$LOST") + text.whole("$ABRT")


def _name(text: Text, vendor: Vendor) -> str | None:
    """The well and then the label, since duplicate wells share a label."""
    well = text.first(*vendor.well)
    label = text.first(*vendor.label)
    if well and label and well not in label:
        return f"{well} {label}"
    return label or well


def _volume_ml(text: Text, seconds: float | None) -> float | None:
    if OWN in text.keywords:
        return text.number(f"{OWN} ML")
    if (nanolitres := text.positive("$VOL")) is None:
        return None
    # Cytek's spectral instruments write microlitres: as nanolitres, their flow would be under 0.3 µL/min.
    spectral = re.search("aurora|northern lights", text.keywords.get("$CYT", ""), re.IGNORECASE)
    return nanolitres / (1e3 if spectral and nanolitres < 5 * (seconds or 0) else 1e6)
