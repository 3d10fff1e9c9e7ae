"""The HEADER and TEXT segments of the files that phytostream writes."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta

from ...names import distinct
from ..events import AMPLIFIER, Acquisition
from .text import HEADER_BYTES, OWN

_DELIMITER = "\f"  # in no name or value, so nothing is escaped, which readers do in different ways
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_SPARE_BYTES = 2048  # for keywords that grow after the first events are written
_RANGE_DIGITS = 39  # that $PnR can grow to: those of the largest float32
# Keywords that would contradict the events as written, were they copied from another file.
_DERIVED = re.compile(
    rf"\$(P\d+[BEGNRV]|P\d+DATATYPE|BEGIN.*|END.*|DATE|[BE]TIM|VOL|LOST|ABRT)"
    rf"|{OWN} (P\d+ .*|START.*|SECONDS|ML|VOLUME PROBLEM)"
)


def fcs_header(
    channels: Sequence[str],
    count: int,
    acquisition: Acquisition,
    keywords: Mapping[str, str] | None,
    *,
    highest: Sequence[float] | None = None,
    size: int | None = None,
) -> bytes:
    """HEADER and TEXT for `count` events that follow at once.

    `highest` is each channel's largest finite value. The result is padded to `size` bytes, or else leaves
    room for its keywords to grow.
    """
    pairs = {
        key.upper(): value for key, value in (keywords or {}).items() if not _DERIVED.fullmatch(key.upper())
    }
    pairs |= _acquisition_keywords(acquisition)
    pairs |= _channel_keywords(channels, highest or [0] * len(channels), acquisition)
    pairs |= {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F", "$MODE": "L", "$PAR": str(len(channels))}
    pairs |= dict.fromkeys(("$NEXTDATA", "$BEGINANALYSIS", "$ENDANALYSIS", "$BEGINSTEXT", "$ENDSTEXT"), "0")

    def text(start: int) -> bytes:
        end = start + 4 * len(channels) * count - 1
        pairs.update({"$TOT": str(count), "$BEGINDATA": str(start), "$ENDDATA": str(end)})
        words = (word.replace(_DELIMITER, " ") for pair in pairs.items() if all(pair) for word in pair)
        return (_DELIMITER + _DELIMITER.join(words) + _DELIMITER).encode(errors="replace")

    if size is None:
        needed = HEADER_BYTES + len(text(0)) + _SPARE_BYTES + _RANGE_DIGITS * len(channels)
        size = 512 * math.ceil(needed / 512)
    body = text(size)
    if HEADER_BYTES + len(body) > size:
        raise ValueError(f"the keywords outgrew the {size} bytes that were left for them")
    end = int(pairs["$ENDDATA"])
    data = (size, end) if end <= 99_999_999 else (0, 0)  # HEADER has eight digits; TEXT has any number
    offsets = (HEADER_BYTES, HEADER_BYTES + len(body) - 1, *data, 0, 0)
    return (b"FCS3.1    " + b"%8d" * 6 % offsets + body).ljust(size)


def _acquisition_keywords(acquisition: Acquisition) -> dict[str, str]:
    """Those with an empty value are not written."""
    pairs = {
        OWN: "1",
        "$CYT": acquisition.instrument.name or "",
        "$CYTSN": acquisition.instrument.serial or "",
        "$LOST": str(acquisition.lost),
        f"{OWN} NAME": acquisition.name or "",
        f"{OWN} TRIGGER": acquisition.trigger or "",
        f"{OWN} DILUTED": "TRUE" if acquisition.diluted else "",
    }
    start = acquisition.start
    seconds = acquisition.seconds
    if start:
        pairs[f"{OWN} START"] = start.isoformat()
        pairs["$DATE"] = f"{start.day:02}-{_MONTHS[start.month - 1]}-{start.year}"
        pairs["$BTIM"] = f"{start:%H:%M:%S.%f}"[:11]
    else:
        pairs[f"{OWN} START PROBLEM"] = acquisition.start_problem or ""
    if seconds is not None:
        pairs[f"{OWN} SECONDS"] = str(float(seconds))
        if start:
            pairs["$ETIM"] = f"{start + timedelta(seconds=float(seconds)):%H:%M:%S.%f}"[:11]
    if acquisition.volume_ml is not None:
        pairs[f"{OWN} ML"] = str(float(acquisition.volume_ml))
        pairs["$VOL"] = f"{acquisition.volume_ml * 1e6:.3f}"
    else:
        pairs[f"{OWN} VOLUME PROBLEM"] = acquisition.volume_problem or ""
    return pairs


def _channel_keywords(
    channels: Sequence[str], highest: Sequence[float], acquisition: Acquisition
) -> dict[str, str]:
    gains = acquisition.instrument.gains
    standard_names = distinct(name.replace(",", "_") for name in channels)  # the standard allows no comma
    pairs: dict[str, str] = {}
    for n, (name, standard_name, value) in enumerate(zip(channels, standard_names, highest, strict=True), 1):
        ceiling = acquisition.ceilings.get(name)
        pairs |= {f"$P{n}N": standard_name, f"$P{n}B": "32", f"$P{n}E": "0,0"}
        # flowCore cuts values off at $PnR - 1, and other programs scale their axes by it.
        pairs[f"$P{n}R"] = str(math.ceil(max(value, ceiling or 1)) + 1)
        if name != standard_name:
            pairs[f"{OWN} P{n} NAME"] = name
        if ceiling:
            pairs[f"{OWN} P{n} CEILING"] = str(float(ceiling))
        if name in gains:
            pairs[f"$P{n}V"] = str(float(gains[name]))  # not $PnG: the values are scaled already
        if name + AMPLIFIER in gains:
            pairs[f"{OWN} P{n} AMPLIFIER"] = str(float(gains[name + AMPLIFIER]))
    return pairs
