"""The members of a .NET object, by the types that they should have.

Members came and went over the years, so one that is missing or of another type reads as empty.
"""

import math
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, BinaryIO

import numpy as np

from .nrbf import CutShort, Instance, Numbers, TooLarge

MAX_NUMBERS = 2_000_000  # in one log or table
TICKS_A_SECOND = 10_000_000
_TICK_BITS = 62  # of a DateTime. The two above them say whether it is in UTC.
_IN_UTC = 1


class Fields:
    """Members are named as in the makers' source. Case does not matter, as it does not in Visual Basic."""

    def __init__(self, value: Any, file: BinaryIO) -> None:
        instance = value if isinstance(value, Instance) else Instance("")
        self.class_name = instance.class_name
        self._members = instance.members
        self._file = file

    def __bool__(self) -> bool:
        return bool(self._members)

    def child(self, name: str) -> "Fields":
        return Fields(self._value(name), self._file)

    def children(self, name: str) -> list["Fields"]:
        """The objects in an array or a List."""
        return [Fields(item, self._file) for item in self.items(name)]

    def items(self, name: str) -> list[Any]:
        """What an array or a List holds. A List keeps spare room at the end of its array."""
        value = self._value(name)
        if isinstance(value, list):
            return value
        holder = self.child(name)
        items = holder._value("_items")
        return items[: max(holder.integer("_size"), 0)] if isinstance(items, list) else []

    def text(self, name: str) -> str:
        value = self._value(name)
        return value.strip() if isinstance(value, str) else ""

    def flag(self, name: str) -> bool:
        return self._value(name) is True

    def number(self, name: str) -> float:
        """0 unless it is a finite number."""
        value = self._value(name)
        return float(value) if isinstance(value, int | float) and math.isfinite(value) else 0.0

    def integer(self, name: str, missing: int = 0) -> int:
        """A whole number, or the value of an enumeration."""
        value = self._value(name)
        if isinstance(value, Instance):
            value = value.members.get("value__")
        return int(value) if isinstance(value, int) else missing

    def time(self, name: str) -> datetime | None:
        """Naive, by the clock of the instrument's computer, unless it is marked as UTC."""
        stored = self.integer(name)
        if ticks := stored % 2**_TICK_BITS:
            zone = UTC if stored >> _TICK_BITS == _IN_UTC else None
            with suppress(OverflowError):
                return datetime.min.replace(tzinfo=zone) + timedelta(seconds=ticks // TICKS_A_SECOND)
        return None

    def place(self, name: str) -> Numbers | None:
        """Where an array of numbers lies in the file."""
        value = self._value(name)
        return value if isinstance(value, Numbers) else None

    def array(self, name: str) -> np.ndarray:
        """An array of numbers."""
        numbers = self.place(name)
        if numbers is None:
            return np.empty(0, np.int64)
        if numbers.length > MAX_NUMBERS:
            raise TooLarge(f"it has over {MAX_NUMBERS:,} entries in one log")
        dtype = np.dtype("<" + numbers.code)
        self._file.seek(numbers.offset)
        data = self._file.read(numbers.length * dtype.itemsize)
        if len(data) < numbers.length * dtype.itemsize:
            raise CutShort("it ends too soon")
        return np.frombuffer(data, dtype)

    def floats(self, name: str) -> np.ndarray:
        """An array of numbers as float64, with 0 for any that is not finite."""
        numbers = self.array(name)
        return np.where(np.isfinite(numbers), numbers, 0).astype(np.float64)

    def log(self, name: str, origin: int) -> tuple[np.ndarray, np.ndarray]:
        """A sensor's log: the seconds of each entry since the DateTime `origin`, and its values."""
        log = self.child(name)
        times = log.array("d")
        values = log.floats("data")
        count = max(min(log.integer("count"), len(times), len(values)), 0) if times.dtype == np.uint64 else 0
        return seconds_since(times[:count], origin), values[:count]

    def _value(self, name: str) -> Any:
        return self._members.get(name.lower())


def seconds_since(times: np.ndarray, origin: int) -> np.ndarray:
    """The float64 seconds from one .NET DateTime to each of an integer array of them."""
    ticks = times.astype(np.int64) & (2**_TICK_BITS - 1)
    return (ticks - origin % 2**_TICK_BITS) / TICKS_A_SECOND


def seconds_between(origin: int, time: int) -> float:
    """The seconds from one .NET DateTime to another."""
    return (time % 2**_TICK_BITS - origin % 2**_TICK_BITS) / TICKS_A_SECOND
