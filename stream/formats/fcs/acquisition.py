"""When, on what and from how much water, according to an FCS file's keywords."""

import re
from datetime import datetime, timedelta

from ..channels import is_feature
from ..events import Acquisition, Instrument
from ..months import month_number
from .layout import Layout
from .text import Text

OWN = "PHYTOSTREAM"  # starts the keywords that hold exactly what the standard ones round or lack
DAY = 86_400
_CLOCK = re.compile(r"(\d\d?):(\d\d?)(?::(\d\d?)(?:([:.,])(\d{1,9}))?)?\s*([AP]M)?", re.IGNORECASE)


def read_acquisition(text: Text, layout: Layout) -> Acquisition:
    keywords = text.keywords
    gains, ceilings = {}, {}
    for n, (name, parameter) in enumerate(zip(layout.channels, layout.parameters, strict=True), 1):
        if not is_feature(name):
            continue
        if gain := text.positive(f"$P{n}V") or text.positive(f"$P{n}G"):
            gains[name] = gain
        if ceiling := text.positive(f"{OWN} P{n} CEILING") if OWN in keywords else parameter.ceiling:
            ceilings[name] = ceiling
    instrument = Instrument(keywords.get("$CYT") or None, keywords.get("$CYTSN") or None, gains)
    start, seconds = _period(text)
    lost = text.whole("$LOST") + text.whole("$ABRT")
    return Acquisition(instrument, start, seconds, _volume_ml(text, seconds), lost, ceilings)


def _volume_ml(text: Text, seconds: float | None) -> float | None:
    if OWN in text.keywords:
        return text.number(f"{OWN} ML")
    if (nanolitres := text.positive("$VOL")) is None:
        return None
    # Cytek's spectral instruments write microlitres: as nanolitres, their flow would be under 0.3 µL/min.
    spectral = re.search("aurora|northern lights", text.keywords.get("$CYT", ""), re.IGNORECASE)
    return nanolitres / (1e3 if spectral and nanolitres < 5 * (seconds or 0) else 1e6)


def _period(text: Text) -> tuple[datetime | None, float | None]:
    keywords = text.keywords
    if OWN in keywords:
        return _instant(keywords.get(f"{OWN} START")), text.number(f"{OWN} SECONDS")
    begin, end = _time_of_day(keywords.get("$BTIM", "")), _time_of_day(keywords.get("$ETIM", ""))
    start, stop = _instant(keywords.get("$BEGINDATETIME")), _instant(keywords.get("$ENDDATETIME"))
    seconds = 0.0
    if start and stop and (start.tzinfo is None) == (stop.tzinfo is None):
        seconds = (stop - start).total_seconds()
    elif begin is not None and end is not None and not begin - 60 < end < begin:
        seconds = round(
            (end - begin) % DAY, 6
        )  # across midnight; an end just before the start is no day's run
    if not start and begin is not None and (day := _day(keywords.get("$DATE", ""))):
        start = day + timedelta(seconds=begin)
    return start, seconds if seconds > 0 else None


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


def _day(text: str) -> datetime | None:
    """dd-mmm-yyyy as the standard has it, and what instruments write in its place."""
    parts = re.findall(r"\d{1,4}|[^\W\d]+", text.upper())[:3]
    if len(parts) < 3:
        return None
    if len(parts[0]) == 4 and parts[0].isdecimal():
        year, month, day = parts
    else:
        day, month, year = parts
        if not day.isdecimal() or (month.isdecimal() and int(month) > 12):
            day, month = month, day
        elif "/" in text and month.isdecimal() and int(month) != int(day) <= 12:
            return None  # 03/04/2020 is March in some countries and April in others
    month = str(month_number(month) or month)
    if len(year) == 2:
        year = ("19" if year >= "70" else "20") + year
    return _instant(f"{year}-{month:0>2}-{day:0>2}")
