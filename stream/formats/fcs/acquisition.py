"""When, on what and from how much water, according to an FCS file's keywords."""

from collections.abc import Iterator

from ..channels import is_feature
from ..events import AMPLIFIER, Acquisition, Instrument
from .layout import Layout
from .period import read_period
from .text import OWN, Text
from .vendors import LastReading, Vendor, is_diluted, is_reexported, vendor_of

_MOST_ML = 1e6  # in an acquisition; anything more is damage


def read_acquisition(text: Text, layout: Layout, last_reading: LastReading) -> Acquisition:
    if text.is_own:
        return _own_acquisition(text, layout)
    vendor = vendor_of(text)
    gains = {}
    ceilings = {}
    for n, name in _features(layout):
        if gain := vendor.gain(text, n, name):
            gains[name] = gain
        if vendor.has_amplifiers:
            gains[name + AMPLIFIER] = text.positive(f"$P{n}G") or 1.0
        if ceiling := layout.parameters[n - 1].ceiling:
            ceilings[name] = ceiling
    period = read_period(text)
    return Acquisition(
        instrument=Instrument(text.first("$CYT"), text.first("$CYTSN"), gains),
        start=period.start,
        seconds=period.seconds,
        volume_ml=_plausible(vendor.volume_ml(text, period.seconds, last_reading)),
        # A gate keeps the losses of its whole sample, whose size is unknown.
        lost=0 if is_reexported(text) else text.whole("$LOST") + text.whole("$ABRT"),
        ceilings=ceilings,
        name=_name(text, vendor),
        trigger=vendor.trigger(text),
        start_problem=period.problem,
        diluted=is_diluted(text),
    )


def _own_acquisition(text: Text, layout: Layout) -> Acquisition:
    """Exactly what the writer was given. Any vendor's keywords were only copied along."""
    keywords = text.keywords
    gains = {}
    ceilings = {}
    for n, name in _features(layout):
        if gain := text.positive(f"$P{n}V"):
            gains[name] = gain
        if amplifier := text.positive(f"{OWN} P{n} AMPLIFIER"):
            gains[name + AMPLIFIER] = amplifier
        if ceiling := text.positive(f"{OWN} P{n} CEILING"):
            ceilings[name] = ceiling
    period = read_period(text)
    return Acquisition(
        instrument=Instrument(keywords.get("$CYT") or None, keywords.get("$CYTSN") or None, gains),
        start=period.start,
        seconds=period.seconds,
        volume_ml=_plausible(text.number(f"{OWN} ML")),
        lost=text.whole("$LOST"),
        ceilings=ceilings,
        name=keywords.get(f"{OWN} NAME"),
        trigger=keywords.get(f"{OWN} TRIGGER"),
        start_problem=keywords.get(f"{OWN} START PROBLEM"),
        volume_problem=keywords.get(f"{OWN} VOLUME PROBLEM"),
        diluted=f"{OWN} DILUTED" in keywords,
    )


def _plausible(volume_ml: float | None) -> float | None:
    return volume_ml if volume_ml is not None and 0 <= volume_ml <= _MOST_ML else None


def _features(layout: Layout) -> Iterator[tuple[int, str]]:
    """The number in $PnN, and the name, of each channel that measures the particle."""
    return ((n, name) for n, name in enumerate(layout.channels, 1) if is_feature(name))


def _name(text: Text, vendor: Vendor) -> str | None:
    """The well and then the label, since duplicate wells share a label."""
    well = text.first(*vendor.well)
    label = text.first(*vendor.label)
    if well and label and not label.endswith(well):
        return f"{well} {label}"
    return label or well
