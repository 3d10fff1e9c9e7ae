"""A sample's stored adaptation, by the names of its channels and classes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Shift(NamedTuple):
    channel: str
    sd: float  # in standard deviations of the class; negative is dimmer


class SampleAdaptation:
    def __init__(self, fields: Mapping[str, Any], channels: Sequence[str]) -> None:
        """`fields` are those of an `Adaptation` of a model with these channels."""
        self.gains: dict[str, float] = dict(zip(channels, fields["gains"], strict=True))
        self.misfit: float = fields["misfit"]
        # How far each population was moved beyond the gains, and how far it is still off, where that is most.
        self.shifts = {
            name: max(map(Shift, channels, shift), key=lambda one: abs(one.sd))
            for name, shift in fields["shifts"].items()
        }
        self.drift = {offset["taxon"]: Shift(offset["channel"], offset["sd"]) for offset in fields["off"]}

    def summary(self) -> dict[str, Any]:
        return {
            "gains": self.gains,
            "shifts": {name: shift._asdict() for name, shift in self.shifts.items()},
            "drift": {name: shift._asdict() for name, shift in self.drift.items()},
            "misfit": self.misfit,
        }
