"""Which columns hold a position, and which values can be one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

# Words in the name of a column that is about the position, or only sounds like it.
_OTHER_THAN_POSITION = re.compile(r"err(or)?|st?d(ev)?|sigma|acc(uracy)?|q[cf]|flag|quality|wave|speed|term")


@dataclass(frozen=True)
class Axis:
    """Latitude or longitude."""

    word: str  # a pattern for the word that names it
    positive: str  # the letters of its hemispheres
    negative: str
    lowest: float  # degrees
    highest: float

    def columns(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that stand for this axis, such as `gps_lat` or `Lat (deg N)`, plainest first."""
        found = [
            name
            for name in names
            if any(re.fullmatch(self.word, word) for word in name_words(name))
            and not any(map(_OTHER_THAN_POSITION.fullmatch, name_words(name)))
        ]
        return sorted(found, key=lambda name: len(name_words(name)))

    def qualifier(self, name: str) -> tuple[str, ...]:
        """The words that a column shares with its partner on the other axis, as gps is in `gps_lat`."""
        own = f"{self.word}|n|s|e|w|north|south|east|west|d+m+"
        return tuple(word for word in name_words(name) if not re.fullmatch(own, word))

    def in_range(self, degrees: np.ndarray) -> np.ndarray:
        """The degrees, with NaN for any that is no place on Earth."""
        return np.where((self.lowest <= degrees) & (degrees <= self.highest), degrees, np.nan)


LATITUDE = Axis(r".*latitude.*|(gps|gnss|ship|nav|dec|d)?lat(dd|deg|dec)?", "N", "S", -90, 90)
LONGITUDE = Axis(r".*longitude.*|(gps|gnss|ship|nav|dec|d)?(long?|lng)(dd|deg|dec)?", "E", "W", -180, 360)


def name_words(name: str) -> list[str]:
    """The words of a column's name in lower case: `GPSLat_DD` has gps, lat and dd."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
