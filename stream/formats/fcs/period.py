"""When an acquisition began and how long it took, according to an FCS file's clocks."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from ..months import month_number
from .text import OWN, Text
from .vendors import vendor_of

DAY = 86_400
LONGEST_SECONDS = 366 * DAY  # of an acquisition; anything longer is damage
_CLOCK = re.compile(r"(\d\d?):(\d\d?)(?::(\d\d?)(?:([:.,])(\d{1,9}))?)?\s*([AP]M)?", re.IGNORECASE)


class Period(NamedTuple):
    start: datetime | None
    seconds: float | None
    problem: str | None = None  # why the start that the file gives cannot be used


def read_period(text: Text) -> Period:
    if text.is_own:
        return Period(_instant(text.first(f"{OWN} START")), _plausible(text.number(f"{OWN} SECONDS")))
    start = _instant(text.first("$BEGINDATETIME"))
    seconds = _plausible(_seconds(text, start)) or None
    date = text.first("$DATE")
    clock = text.first("$BTIM")
    if start or not date:
        return Period(start, seconds)
    days = _possible_days(date)
    if len(days) != 1:
        choices = " or ".join(f"{day:%Y-%m-%d}" for day in days)
        cause = f"could be {choices}" if days else "is not a date"
        problem = f"{text.path}: its $DATE {date!r:.40} {cause}; export it with a date like 21-JUN-2024"
        return Period(None, seconds, problem)
    if not clock:
        return Period(None, seconds)
    begin = _time_of_day(clock)
    if begin is None:
        problem = f"{text.path}: its $BTIM {clock!r:.40} is not a time of day; export it with a valid one"
        return Period(None, seconds, problem)
    return Period(days[0] + timedelta(seconds=begin), seconds)


def _seconds(text: Text, start: datetime | None) -> float | None:
    """From the start to the end. FCS 3.2 gives both with their dates, and older versions as times of day."""
    keyword = vendor_of(text).milliseconds
    if keyword and (milliseconds := text.positive(keyword)):
        return milliseconds / 1000
    stop = _instant(text.first("$ENDDATETIME"))
    begin = _time_of_day(text.first("$BTIM") or "")
    end = _time_of_day(text.first("$ETIM") or "")
    if start and stop and (start.tzinfo is None) == (stop.tzinfo is None):
        return (stop - start).total_seconds()
    if begin is None or end is None:
        return None
    if begin - 60 < end < begin:  # an end just before the start is a fault, and not a run of a whole day
        return None
    return round((end - begin) % DAY, 6)  # a run can cross midnight


def _plausible(seconds: float | None) -> float | None:
    return seconds if seconds is not None and 0 <= seconds <= LONGEST_SECONDS else None


def _instant(text: str | None) -> datetime | None:
    try:
        instant = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return instant if 1900 < instant.year < 3000 else None


def _time_of_day(text: str) -> float | None:
    """Seconds since midnight. After a colon, two digits are sixtieths and three are thousandths."""
    if not (match := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds = (int(part or 0) for part in match.groups()[:3])
    mark, digits, half = match[4], match[5] or "0", match[6]
    if half:
        hours = hours % 12 + 12 * (half.upper() == "PM")
    if hours > 23 or minutes > 59 or seconds > 60:
        return None
    sixtieths = mark == ":" and len(digits) <= 2 and int(digits) < 60
    return 3600 * hours + 60 * minutes + seconds + int(digits) / (60 if sixtieths else 10 ** len(digits))


def _possible_days(date: str) -> list[datetime]:
    """The days that a $DATE could mean. The standard has dd-mmm-yyyy, and instruments write much else."""
    parts = re.findall(r"\d{1,4}|[^\W\d]+", date.upper())[:3]
    if len(parts) < 3:
        return []
    first, second, third = parts
    if len(first) == 4 and first.isdecimal():
        day = _day(first, second, third)
        return [day] if day else []
    days = [day for day in (_day(third, second, first), _day(third, first, second)) if day]
    # Countries differ on 03/04/2020. With other separators the day comes first, as in the standard.
    return sorted(set(days)) if "/" in date else days[:1]


def _day(year: str, month: str, day: str) -> datetime | None:
    month = str(month_number(month) or month)
    if len(year) == 2:
        year = ("19" if year >= "70" else "20") + year
    return _instant(f"{year}-{month:0>2}-{day:0>2}")
