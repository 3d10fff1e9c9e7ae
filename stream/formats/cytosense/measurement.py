"""What a `.cyz` file records of its acquisition: time, analysed volume, trigger, gains and position."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import pynmea2

from ..events import Acquisition, Instrument, Whole
from .detectors import Detectors
from .fields import Fields, seconds_between
from .settings import Condition, channel_gains, describe_trigger

LONGEST_SECONDS = 86_400
FASTEST_FLOW = 1000  # µL/s; real pumps reach 30
MOST_ANALYSED = 1.5  # of the pumped water. The count of particles is an estimate, but past this it is faulty.
MOST_MISSING = 0.01  # the share of its recorded particles that a whole file may lack

_ACQUIRING = 6  # among the tasks in a file's log
_BEGINS = 0
_ANY_CONDITION = 1  # a smart trigger needs one of its conditions, not all
_FEATURE_NAMES = (  # by the numbers that a smart trigger has for them
    *("Length", "Total", "Maximum", "Average", "Inertia", "Center of gravity", "Fill factor", "Asymmetry"),
    *("Number of cells", "Sample Length", "Time of Arrival", "First", "Last", "Minimum", "SWS covariance"),
)
_NO_VOLUME = "it records no analysed volume that can be verified; export it from CytoClus, or give a sheet"


class Period(NamedTuple):
    """When pulses were recorded, which leaves out the flushing before and the checks after."""

    start: datetime | None  # to the second, as in an export
    origin: int  # the exact start as a .NET DateTime
    seconds: int | None  # whole ones, as in an export and in the makers' volume


class Measurement:
    """The `DataFile` object of a file, which holds everything but the particles of a segmented one."""

    def __init__(self, data_file: Fields) -> None:
        self.instrument = data_file.child("CytoSenseSetting")
        self.settings = data_file.child("MeasurementSettings")
        self.results = data_file.child("MeasurementInfo")
        self.reduction = data_file.child("ReductionInfo")  # of a set that CytoClus saved as a file
        self.period = _period(self.results)
        self.conditions = _conditions(self.settings)

    def acquisition(self, detectors: Detectors, channels: Sequence[str], count: int) -> Acquisition:
        """What it says of the `count` particles that the file holds."""
        trigger = self._trigger(detectors.names)
        if self.settings.flag("_isBeadsMeasurement"):  # no water from outside, so a series of its own
            trigger = f"{trigger}, bead reservoir" if trigger else "bead reservoir"
        gains = channel_gains(detectors.sensitivities, channels)
        volume_ml = self._volume_ml()
        acquisition = Acquisition(
            # The makers give each instrument a name of its own. An export has no serial number, so with
            # one here, a file and its export would be of two sources, and their water would count twice.
            Instrument(self.instrument.text("name") or None, None, gains),
            self.period.start,
            self.period.seconds,
            volume_ml,
            trigger=trigger,
            volume_problem=None if volume_ml else _NO_VOLUME,
            readings=self._position(),
        )
        saved = self._saved()
        if count < (saved if self.reduction.flag("WasReduced") else saved * (1 - MOST_MISSING)):
            return replace(acquisition, volume_ml=None, whole=Whole(saved, volume_ml))
        return acquisition

    def _downloaded(self) -> int:
        """The particles that reached the computer, before a smart trigger discarded any."""
        if self.reduction.flag("WasReduced"):
            return self.reduction.integer("OriginalNumber")
        return self.results.integer("NumberofParticles") or self.results.integer("_NumberofParticles")

    def _saved(self) -> int:
        """The particles in the instrument's own file."""
        smart = self.results.integer("NumberofParticles_smartTriggered")
        return smart if smart or self.conditions else self._downloaded()

    def _volume_ml(self) -> float | None:
        """The water that was pumped while the instrument was free to record.

        A counter sees every particle, even while the instrument is busy, so the share that was downloaded is
        the share of the water that was analysed. What a smart trigger then discards was still analysed.
        """
        flow = self._microlitres_a_second()
        counted = self._counted()
        downloaded = self._downloaded()
        if not flow or not self.period.seconds or counted is None or bool(counted) != bool(downloaded):
            return None
        analysed_share = downloaded / counted if counted else 1
        if not (0 < flow < FASTEST_FLOW and 0 < analysed_share < MOST_ANALYSED):
            return None
        return flow * self.period.seconds * analysed_share / 1000

    def _microlitres_a_second(self) -> float | None:
        """From the calibration of a DC pump. The makers' source leaves the older stepper pumps in doubt."""
        pump = self.instrument.child("DCSamplePump")
        flows = pump.floats("_byteToSpeed")
        setting = self.settings.integer("_actualSamplePumpSpeedSetting", missing=-1)
        if setting < 0:  # older files count down from 256
            setting = 256 - self.settings.integer("_SamplePompSpeed")
        setting -= max(pump.integer("_stopSpeed"), 0)
        if not self.instrument.flag("hasDCSamplePump") or not 0 <= setting < len(flows):
            return None
        return round(float(flows[setting]), 2)  # as CytoClus does

    def _counted(self) -> float | None:
        """The particles that passed the trigger level, recorded or not."""
        if self.instrument.flag("hasFJDataElectronics"):
            counters = self.results.child("MeasurementCounters")
            return counters.number("ValidTriggerCount") if counters else None
        if not self.instrument.child("PIC").flag("hasConcentrationCounter") or not self.period.seconds:
            return None
        seconds, rates = self.results.child("sensorLogs").log("PICConcentration", self.period.origin)
        during = rates[(seconds > 0) & (seconds <= self.period.seconds)].tolist()
        return sum(during) / len(during) * self.period.seconds if during else None

    def _trigger(self, names: Sequence[str]) -> str | None:
        chosen = [
            at for at, is_on in enumerate(self.settings.array("_TriggerChannelArray")[: len(names)]) if is_on
        ]
        step = self.instrument.number("triggerlevelConstant")
        if self.instrument.flag("hasFJDataElectronics"):
            levels = self.settings.floats("_TriggerLevelsFJ")
            millivolts = step * float(levels[chosen[0]]) if chosen and chosen[0] < len(levels) else 0.0
        else:
            offset = self.instrument.number("triggerlevelOffset")
            millivolts = step * self.settings.number("_TriggerLevel1e") + offset
        any_suffices = self.settings.integer("_smartTriggerCombinationType") == _ANY_CONDITION
        return describe_trigger([names[at] for at in chosen], millivolts, self.conditions, any_suffices)

    def _position(self) -> dict[str, float]:
        """The valid fix that is nearest to the middle of the acquisition."""
        middle = (self.period.seconds or 0) / 2

        def seconds_off(fix: Fields) -> float:
            return abs(seconds_between(self.period.origin, fix.integer("_timestamp")) - middle)

        for fix in sorted(self.results.children("_GPSData"), key=seconds_off):
            if position := _read_fix(fix.text("_string")):
                return position
        return {}


def _period(results: Fields) -> Period:
    entries = [
        entry for entry in results.child("log").children("tasklog") if entry.integer("task") == _ACQUIRING
    ]
    if len(entries) >= 2 and entries[0].integer("BeginorEnd") == _BEGINS:
        start = entries[0].time("time")
        origin = entries[0].integer("time")
        seconds = seconds_between(origin, entries[1].integer("time"))
    else:  # the oldest files have no log of tasks
        start = results.time("MeasurementStartTime")
        origin = results.integer("MeasurementStartTime")
        block_ends, _ = results.log("BlockInfo", origin)
        seconds = block_ends[-1] if len(block_ends) else results.number("MeasureTime")
    return Period(start, origin, int(seconds) if 1 <= seconds <= LONGEST_SECONDS else None)


def _conditions(settings: Fields) -> list[Condition]:
    """Those of the smart trigger. Older files call it a pre-sift, and have whole numbers as minimums."""
    conditions = []
    for rule in settings.children("_smartTriggerSettings") or settings.children("_preSiftSettings"):
        signal = rule.text("_channelName") or rule.child("_channel").text("name")
        number = rule.integer("_parameter")
        feature = _FEATURE_NAMES[number] if 0 <= number < len(_FEATURE_NAMES) else f"feature {number}"
        minimum = rule.number("_minimumValue_single") or rule.number("_minimumValue")
        conditions.append(Condition(f"{signal} {feature}", minimum))
    return conditions


def _read_fix(sentence: str) -> dict[str, float]:
    """The position in an NMEA sentence, in degrees north and east, if it has a valid one."""
    if len(sentence) > 200 or sentence.lstrip("$")[2:5] != "GGA":  # the standard allows 82 characters
        return {}
    with suppress(ValueError, TypeError, AttributeError, OverflowError):
        fix = pynmea2.parse(sentence)
        if fix.is_valid and fix.lat and fix.lon and abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180:
            return {"latitude": fix.latitude, "longitude": fix.longitude}
    return {}
