"""Durations, moments and time zones, as people type them."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..errors import InputError

_UNITS = {"ms": 0.001, "": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def parse_duration(text: str | float, name: str = "duration") -> float:
    """Seconds from `90`, `90s`, `1.5m`, `2h` or `1d`. `name` is the setting, for the message."""
    found = re.fullmatch(r"\s*(\d{1,9}\.?\d*|\.\d+)\s*([a-z]*)\s*", str(text).lower())
    if not found or found[2] not in _UNITS:
        raise InputError(f"{name}: {text!r} is no duration; write it like 30s, 5m or 1h")
    return float(found[1]) * _UNITS[found[2]]


def parse_window(text: str | float, name: str = "window") -> int:
    seconds = round(parse_duration(text, name), 6)
    if seconds < 1 or seconds % 1:
        raise InputError(f"{name}: {text!r} is not a whole number of seconds; write it like 1s, 60s or 5m")
    return int(seconds)


def parse_moment(text: str | None) -> float | None:
    """Unix seconds from ISO 8601, which is UTC unless it says otherwise."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{text}: not a time; write it like 2026-05-04T12:00") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def parse_zone(name: str) -> tzinfo:
    """A zone by its name, or a fixed offset such as +05:30."""
    if re.fullmatch(r"[-+]([01]\d|2[0-3]):[0-5]\d", name):
        return datetime.strptime(name, "%z").tzinfo or UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{name}: no such time zone; give a name like UTC or Europe/London") from None
