"""The rows of a SeaFlow's log, whether they come from an .sfl file or from a popcycle database."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime

from .records import LogRow

DURATION = "file_duration"  # seconds
PRESSURE = "stream_pressure"  # psi
# The numeric columns, by their names in a database.
COLUMNS = (
    DURATION,
    PRESSURE,
    "lat",
    "lon",
    "ocean_tmp",
    "salinity",
    "conductivity",
    "par",
    "bulk_red",
    "event_rate",
)
LONGEST_FILE_SECONDS = 3600
HIGHEST_PRESSURE = 1000


def log_row(start: datetime | None, cells: Mapping[str, object]) -> LogRow:
    """A row with the numbers among `cells` that can be right, and its position in decimal degrees."""
    numbers = {
        name: float(cell)
        for name, cell in cells.items()
        if isinstance(cell, int | float) and math.isfinite(cell)
    }
    for name, highest in ((DURATION, LONGEST_FILE_SECONDS), (PRESSURE, HIGHEST_PRESSURE)):
        if not 0 < numbers.get(name, 0) <= highest:
            numbers.pop(name, None)
    position = _position(numbers.pop("lat", math.nan), numbers.pop("lon", math.nan))
    return LogRow(start, position | numbers)


def agreed_row(rows: Sequence[LogRow]) -> LogRow:
    """One row for a file that was logged several times, without the numbers on which they disagree."""
    numbers = {name: value for row in rows for name, value in row.numbers.items()}
    disputed = {name for row in rows for name, value in row.numbers.items() if value != numbers[name]}
    start = next((row.start for row in rows if row.start), None)
    return LogRow(start, {name: value for name, value in numbers.items() if name not in disputed})


def _position(latitude: float, longitude: float) -> dict[str, float]:
    """Some ships feed the instrument degrees and minutes, as in 2116.69 for 21 degrees and 16.69 minutes."""
    if abs(latitude) > 90 or abs(longitude) > 360:
        latitude = _from_degrees_and_minutes(latitude)
        longitude = _from_degrees_and_minutes(longitude)
    if 180 < longitude <= 360:
        longitude -= 360
    if abs(latitude) <= 90 and abs(longitude) <= 180:
        return {"latitude": latitude, "longitude": longitude}
    return {}


def _from_degrees_and_minutes(value: float) -> float:
    degrees, minutes = divmod(abs(value), 100)
    return math.copysign(degrees + minutes / 60, value) if minutes < 60 else math.nan
