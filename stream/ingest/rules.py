"""What the user says about files that do not say it themselves."""

from dataclasses import dataclass

from ..errors import InputError
from ..formats.durations import parse_zone


@dataclass(frozen=True)
class FileRules:
    """What the user says about files that do not say it themselves."""

    source: str | None = None
    time_zone: str = "UTC"
    flow_ul_per_min: float | None = None
    allow_other_instrument: bool = False
    instrument_file: str | None = None  # the path of what an instrument's files do not say

    def __post_init__(self) -> None:
        parse_zone(self.time_zone)
        if self.source is not None and not (0 < len(self.source) <= 64 and self.source.isprintable()):
            raise InputError(f"source {self.source!r}: give a name of 1 to 64 printable characters")
        if self.flow_ul_per_min is not None and not 0 < self.flow_ul_per_min <= 1e5:
            raise InputError(f"flow rate {self.flow_ul_per_min}: give µL/min, above 0 and up to 100,000")
