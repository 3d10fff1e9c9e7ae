"""Where each maker's software keeps the facts that the FCS standard leaves out or makes optional.

`VENDORS` is the table. The functions above it read the facts that take more than one keyword.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from .text import Text, number

# From a channel's name to its last reading, or to None where the file has no such channel or no events.
LastReading = Callable[[str], float | None]

_MICROLITRES = 1e3  # in a millilitre
_NANOLITRES = 1e6
# flowCore writes the first three, and FlowJo the last.
_EXPORT_KEYWORDS = ("FLOWCORE_$P1RMAX", "FCSVERSION", "ORIGINALGUID", "FJ_FCS_VERSION")
_CHANGED_EVENTS = ("DATAMODIFIED", "APPENDED")  # values of $ORIGINALITY
_DILUTION_KEYWORDS = ("GTI$DILUTIONFACTOR", "DILUTION", "DILUTION FACTOR", "DILUTIONFACTOR")
_THRESHOLD = re.compile(r"([^,()]+),\s*(-?\d+(?:[.,]\d+)?(?:[Ee][-+]?\d+)?)")  # a channel and its level
_CYTOFLEX_DETECTORS = tuple(f"CH{n}" for n in range(1, 100))
_CELLQUEST_VOLTAGES = {"SSC": "BD$WORD14", "FL1": "BD$WORD15", "FL2": "BD$WORD16", "FL3": "BD$WORD17"}


def is_reexported(text: Text) -> bool:
    """Whether analysis software wrote the file, which may then hold only a gate of the sample."""
    changed = text.keywords.get("$ORIGINALITY", "").upper() in _CHANGED_EVENTS
    return changed or any(key in text.keywords for key in _EXPORT_KEYWORDS)


def is_diluted(text: Text) -> bool:
    """Laboratories write one part in 40 as 40 or as 0.025, so the factor itself is of no use."""
    factors = filter(None, map(text.first, _DILUTION_KEYWORDS))
    return any(number(factor) not in (0, 1) for factor in factors)


def _product(*factors: float | None) -> float | None:
    known = [factor for factor in factors if factor]
    return math.prod(known) if len(known) == len(factors) else None


def _facsuite_volume(text: Text, last_reading: LastReading) -> float | None:
    nanolitres = text.positive("VOL")
    return nanolitres and nanolitres / _NANOLITRES


def _guava_volume(text: Text, last_reading: LastReading) -> float | None:
    """The pump's flow in µL/s, times the ticks of the clock and their length."""
    flow = _product(text.positive("GTI$FLOWRATECAL"), text.positive("GTI$PUMPSAMPLESPEED"))
    ticks = text.positive("GTI$TOTALNUMREADINGS") or last_reading("Time")
    return _product(flow, ticks, text.positive("$TIMESTEP"), 1 / _MICROLITRES)


def _macsquant_volume(text: Text, last_reading: LastReading) -> float | None:
    return _product(last_reading("HDR-V"), 1 / _MICROLITRES)


def _partec_volume(text: Text, last_reading: LastReading) -> float | None:
    """P$COUNTVOLUME, in mL, holds only the events after the start electrode. Scale it to all of them.

    It is a setting, so it is not used where the instrument's own concentration shows that no count was made.
    """
    volume = text.positive("P$COUNTVOLUME")
    counted = text.whole("$TOT") - text.whole("P$CNTSENO")
    if not volume or counted <= 0 or is_reexported(text):
        return None
    concentration = text.number("P$CELLCONC")
    if concentration is not None and not math.isclose(concentration, counted / volume, rel_tol=0.01):
        return None
    return volume * text.whole("$TOT") / counted


def _standard_gain(text: Text, n: int, channel: str) -> float | None:
    return text.positive(f"$P{n}V") or text.positive(f"$P{n}G")


def _cellquest_gain(text: Text, n: int, channel: str) -> float | None:
    return _standard_gain(text, n, channel) or text.positive(_CELLQUEST_VOLTAGES.get(channel[:3], ""))


def _cytoflex_gain(text: Text, n: int, channel: str) -> float | None:
    """$PnG is always 1. The channels FL1-H, FL1-A and FL1-Width have the gain of the detector FL1."""
    name = channel.rpartition("-")[0] or channel
    detector = _cytoflex_detector(text, name, "ID") or _cytoflex_detector(text, name, "NM")
    return text.positive(f"$P{n}V") or (text.positive(f"{detector}GAIN") if detector else None)


def _cytoflex_detector(text: Text, name: str, ending: str) -> str | None:
    """How a detector's keywords start, such as CH3, given its ID or the name (NM) that the user gave it."""
    get = text.keywords.get
    return next((detector for detector in _CYTOFLEX_DETECTORS if get(detector + ending) == name), None)


def _cytoflex_trigger(text: Text) -> str | None:
    """PCHID names the primary detector, and CHnTH is its threshold."""
    name = text.first("PCHID")
    if name is None:
        return _STANDARD_TRIGGER(text)
    detector = _cytoflex_detector(text, name, "NM") or _cytoflex_detector(text, name, "ID")
    level = text.number(f"{detector}TH")
    return f"{name} {level:.10g}" if level else name


def _thresholds_in(*keys: str) -> Callable[[Text], str | None]:
    """Reads a trigger, such as `FSC 200`, from keywords such as `FSC,200.0` or `(FSC,200)Or(SSC,50)`."""

    def read(text: Text) -> str | None:
        found = [pair for key in keys for pair in _THRESHOLD.findall(text.first(key) or "")]
        thresholds = (f"{channel.strip()} {number(level) or 0:.10g}" for channel, level in found)
        return ", ".join(dict.fromkeys(thresholds)) or None

    return read


_STANDARD_TRIGGER = _thresholds_in("$TR", "THRESHOLD")


@dataclass(frozen=True)
class Vendor:
    """The keywords of one family of instruments. The defaults are the standard's, and those in wide use."""

    instruments: str = ""  # a pattern for $CYT, in lower case
    mark: str | None = None  # a keyword that only its software writes
    well: tuple[str, ...] = ("$WELLID", "$LOCATIONID", "WELL ID")
    label: tuple[str, ...] = ("TUBE NAME", "TUBENAME", "TUBE_NAME", "SAMPLE ID", "$SMNO")
    trigger: Callable[[Text], str | None] = _STANDARD_TRIGGER
    gain: Callable[[Text, int, str], float | None] = _standard_gain  # from a channel's number and name
    has_amplifiers: bool = False  # $PnG is a second setting, which changes while $PnV does not
    own_volume: Callable[[Text, LastReading], float | None] | None = None  # mL, where $VOL is absent
    may_write_microlitres: bool = False  # in $VOL
    milliseconds: str | None = None  # a keyword for the duration that is truer than $BTIM to $ETIM
    time_step: float | None = None  # seconds a tick, where $TIMESTEP is absent

    def volume_ml(self, text: Text, seconds: float | None, last_reading: LastReading) -> float | None:
        written = text.positive("$VOL")
        # Read as nanolitres, microlitres would give a flow of under 0.3 µL/min, which no pump makes.
        if written and self.may_write_microlitres and written < 5 * (seconds or 0):
            return written / _MICROLITRES
        if written:
            return written / _NANOLITRES
        return self.own_volume(text, last_reading) if self.own_volume else None


VENDORS = (
    Vendor(
        "accuri",
        mark="#ACQUISITIONTIMEMILLI",
        well=("$WELLID", "$SMNO"),
        label=("#SAMPLE", "$SMNO"),
        trigger=_thresholds_in("$TR", "#SECONDARYTHRESHOLD"),
        milliseconds="#ACQUISITIONTIMEMILLI",
    ),
    Vendor("attune", label=("$SMNO",), trigger=_thresholds_in("$TR", "#TR1", "#TR2", "#TR3", "#TR4")),
    Vendor("aurora|northern lights", may_write_microlitres=True),
    Vendor(
        "cytoflex",
        mark="CH1GAIN",
        well=("$WELLID", "$SMNO"),
        label=("TBNM",),
        trigger=_cytoflex_trigger,
        gain=_cytoflex_gain,
    ),
    Vendor(
        "cytomics",
        mark="@SAMPLEID1",
        well=("$SMNO",),
        label=("@SAMPLEID1",),
        trigger=_thresholds_in("$TR", "@DISCRIMINATOR"),
    ),
    Vendor("facscalibur", mark="BD$WORD14", gain=_cellquest_gain),
    Vendor("facsverse|facslyric", own_volume=_facsuite_volume),
    Vendor(
        "guava",
        mark="GTI$PUMPSAMPLESPEED",
        well=("GTI$WELL", "$WELLID"),
        label=("GTI$SAMPLEID", "$SMNO"),
        has_amplifiers=True,
        own_volume=_guava_volume,
    ),
    Vendor(
        "macsquant", well=("$WELLID", "$SRC"), label=("$CELLS",), own_volume=_macsquant_volume, time_step=1
    ),
    Vendor("partec", mark="P$COUNTVOLUME", own_volume=_partec_volume),
)


def vendor_of(text: Text) -> Vendor:
    instrument = (text.first("$CYT") or "").casefold()
    for vendor in VENDORS:
        if vendor.mark in text.keywords or re.search(vendor.instruments, instrument):
            return vendor
    return Vendor()
