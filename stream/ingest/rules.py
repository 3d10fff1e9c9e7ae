"""What the user says about files that do not say it themselves."""

from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from ..errors import InputError
from ..formats.durations import parse_zone

MAX_SOURCE_LENGTH = 64
MAX_FLOW_UL_PER_MIN = 100_000


@dataclass(frozen=True)
class FileRules:
    source: str | None = None
    time_zone: str = "UTC"
    flow_ul_per_min: float | None = None
    allow_other_instrument: bool = False
    instrument_file: str | None = None  # an absolute path
    fixed: bool = False  # the model is not adapted to each sample

    def __post_init__(self) -> None:
        parse_zone(self.time_zone)
        if self.source is not None and not is_source_name(self.source):
            raise InputError(f"source {self.source!r}: give a name of 1 to 64 printable characters")
        if self.flow_ul_per_min is not None and not 0 < self.flow_ul_per_min <= MAX_FLOW_UL_PER_MIN:
            raise InputError(f"flow rate {self.flow_ul_per_min}: give µL/min, above 0 and up to 100,000")

    def options_unlike(self, earlier: "FileRules") -> list[str]:
        """The options that these rules give, and that a file counted under `earlier` ones lacked."""
        options = {
            "--source": (self.source, earlier.source),
            "--time-zone": (self.time_zone, earlier.time_zone),
            "--flow-ul-per-min": (self.flow_ul_per_min, earlier.flow_ul_per_min),
            "--instrument": (self.instrument_file, earlier.instrument_file),
        }
        changed = [
            f"{option} {quote(str(now))}"
            for option, (now, before) in options.items()
            if now and now != before
        ]
        if self.fixed != earlier.fixed:
            changed.append("--fixed" if self.fixed else "--adapt")
        return changed


def is_source_name(name: str) -> bool:
    return 0 < len(name) <= MAX_SOURCE_LENGTH and name.isprintable()


def instrument_path(path: Path | None) -> str | None:
    """The value of `FileRules.instrument_file` for a path that the user gave. A bad file is refused."""
    if path is None:
        return None
    from ..formats.seaflow.instrument import read_instrument_file

    read_instrument_file(path)
    return str(path.resolve())
