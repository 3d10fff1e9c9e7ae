"""Where the events of an FCS data set lie, and how each channel is stored and scaled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ...errors import InputError
from ...names import LABEL_MARK, distinct, find_column, normalise_name
from ..channels import is_feature, is_time_or_sorting
from .text import HEADER_BYTES, OWN, Text, number, positive

# Normalised names, in order of preference.
_TIME_CHANNELS = ("time", "hdrt", "hdrtm", "times", "timelsw")
MAX_PARAMETERS = 4096
CRC_BYTES = 8  # the field that closes a data set
_ENDINGS = ("N", "S", "B", "R", "G", "E", "TYPE", "DATATYPE")  # of the keywords $PnN, $PnS and so on


class Parameter(NamedTuple):
    """One channel's place in a record. The scaled value is `factor` × x, or `factor` × 10^(`decades` × x)."""

    datatype: str  # I, F, D or A
    offset: int
    width: int  # bytes
    range: float  # $PnR, or 0
    factor: float
    decades: float  # for each unit of x; 0 on a linear channel
    ceiling: float | None

    @property
    def mask(self) -> int:
        """Instruments keep flags in the bits of an integer above its range."""
        bits = (math.ceil(self.range) - 1).bit_length() if self.range > 1 else 63
        return (1 << min(bits, 8 * self.width, 63)) - 1

    @property
    def fits_float32(self) -> bool:
        return self.datatype == "F" or (self.datatype == "I" and self.mask < 2**24)


@dataclass(frozen=True)
class Layout:
    channels: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    big_endian: bool
    record: int  # bytes an event
    start: int  # of DATA, in the file
    count: int


def read_layout(text: Text, scale: bool) -> Layout:
    keywords = text.keywords
    if keywords.get("$MODE", "L").upper() != "L":
        raise text.damaged("holds histograms, not events")
    width = text.whole("$PAR")
    if not 0 < width <= MAX_PARAMETERS:
        raise text.damaged(f"$PAR is {keywords.get('$PAR')!r:.20}, not a number from 1 to {MAX_PARAMETERS}")
    if text.is_own:  # a name with a comma cannot be written in $PnN
        names = {f"$P{n}N": keywords.get(f"{OWN} P{n} NAME") for n in range(1, width + 1)}
        keywords = {**keywords, **{key: name for key, name in names.items() if name}}
    described = tuple(map(keywords.get, _parameter_keys(width)))
    try:
        channels, parameters = _parameters(described, keywords.get("$DATATYPE", ""), scale)
    except ValueError as error:
        raise text.damaged(str(error)) from error
    record = parameters[-1].offset + parameters[-1].width
    start, count = _locate(text, record)
    return Layout(channels, parameters, _is_big_endian(text), record, text.base + start, count)


def _is_big_endian(text: Text) -> bool:
    order = "".join(filter(str.isdigit, text.keywords.get("$BYTEORD", "")))
    if order and "12345678".startswith(order):
        return False
    if order and "87654321".endswith(order):
        return True
    raise text.damaged(
        f"its byte order {text.keywords.get('$BYTEORD')!r:.20} is neither little- nor big-endian"
    )


@lru_cache(maxsize=16)
def _parameter_keys(width: int) -> tuple[str, ...]:
    return tuple(f"$P{n}{ending}" for n in range(1, width + 1) for ending in _ENDINGS)


@lru_cache(maxsize=16)  # the thousands of files of a cruise describe their channels alike
def _parameters(
    values: tuple[str | None, ...], datatype: str, scale: bool
) -> tuple[tuple[str, ...], tuple[Parameter, ...]]:
    step = len(_ENDINGS)
    described = [
        dict(zip(_ENDINGS, values[at : at + step], strict=True)) for at in range(0, len(values), step)
    ]
    channels = distinct(_channel_name(n, keys) for n, keys in enumerate(described, 1))
    parameters = []
    offset = 0
    for name, keys in zip(channels, described, strict=True):
        # $PnG on time repeats $TIMESTEP, or is junk.
        is_time = time_channel([name]) is not None or normalise_name(name) == "timemsw"
        kind = (keys["DATATYPE"] or datatype).upper()
        parameters.append(_parameter(name, keys, kind, offset, scale and not is_time))
        offset += parameters[-1].width
    return channels, tuple(parameters)


def _channel_name(n: int, keys: Mapping[str, str | None]) -> str:
    """$PnN. Where only its label or type shows that it is the time or no feature, that is added."""
    name = keys["N"] or keys["S"] or f"P{n}"
    for label in (keys["S"], keys["TYPE"]):
        if not label or not is_time_or_sorting(label):
            continue
        if is_feature(name) or (time_channel([label]) and not time_channel([name])):
            return f"{name} {LABEL_MARK} {label}"
    return name


def time_channel(channels: Sequence[str]) -> str | None:
    """The channel that holds each event's time: by its name, or else by its label."""
    labelled = (name for name in channels if normalise_name(name.partition(LABEL_MARK)[2]) in _TIME_CHANNELS)
    return find_column(channels, *_TIME_CHANNELS) or next(labelled, None)


def _parameter(
    name: str, keys: Mapping[str, str | None], datatype: str, offset: int, scale: bool
) -> Parameter:
    bits = int(positive(keys["B"]) or 0)
    width = bits if datatype == "A" else -(-bits // 8)  # ten bits take a 16-bit word
    if width not in {"I": range(1, 9), "F": (4,), "D": (8,), "A": range(1, 19)}.get(datatype, ()):
        raise ValueError(f"channel {name!r:.40} has the unknown type {datatype!r:.20} of {bits} bits")
    top = positive(keys["R"]) or 0.0
    gain = (positive(keys["G"]) or 1.0) if scale else 1.0
    decades, bottom = _amplification(name, keys["E"] or "0,0")
    if datatype in "FD":
        # Floats with a log $PnE mean something else on each instrument, so they stay as stored.
        # A small $PnR on floats is only the data's maximum, from a program that transformed them.
        if decades:
            return Parameter(datatype, offset, width, top, 1.0, 0.0, None)
        return Parameter(
            datatype, offset, width, top, 1 / gain, 0.0, (top - 1) / gain if top >= 1000 else None
        )
    if decades and scale:
        if not 1 < top <= 2**32 or decades > 20:
            raise ValueError(f"channel {name!r:.40} has {decades:g} decades in a range of {top:g}")
        ceiling = bottom * 10 ** (decades * (top - 1) / top)
        return Parameter(datatype, offset, width, top, bottom, decades / top, ceiling)
    return Parameter(datatype, offset, width, top, 1 / gain, 0.0, (top - 1) / gain if top > 1 else None)


def _amplification(name: str, value: str) -> tuple[float, float]:
    """$PnE: the decades of a logarithmic channel, and the value at its bottom."""
    parts = value.split(",")
    if len(parts) == 4:  # written with decimal commas
        parts = [",".join(parts[:2]), ",".join(parts[2:])]
    if len(parts) > 2 or number(parts[0]) is None:
        raise ValueError(f"channel {name!r:.40} has the $PnE {value!r:.20}, which is not two numbers")
    return positive(parts[0]) or 0.0, positive("".join(parts[1:])) or 1.0


def _locate(text: Text, record: int) -> tuple[int, int]:
    """The start of DATA and its events, from the offsets that best fit $TOT; HEADER's on a tie."""
    pairs = [text.header_data, (text.whole("$BEGINDATA"), text.whole("$ENDDATA"))]
    spans = [(start, end - start + 1) for start, end in pairs if HEADER_BYTES <= start <= end]
    total = text.number("$TOT")  # optional in FCS 2.0
    if total == 0 and all(length <= 1 for _, length in spans):
        return max(pairs)[0], 0
    candidates = []
    # An exact fit; an end one byte late; then one byte early, or padding too short to be an event.
    for least, most in ((0, 0), (1, 1), (-1, record - 1)):
        for start, length in spans:
            count = length // record if total is None else int(total)
            if count >= 0 and least <= length - count * record <= most:
                candidates.append((start, count))
    # Some writers never fill in the end. Then the events have to reach the end of the file.
    count = text.whole("$TOT")
    for start, end in pairs:
        has_only_a_start = start >= max(end, HEADER_BYTES)
        if has_only_a_start and count and text.room <= start + count * record + CRC_BYTES:
            candidates.append((start, count))
    for start, count in candidates:
        if start + count * record <= text.room:
            return start, count
    if candidates:
        start, count = candidates[0]
        held = max(text.room - start, 0) // record
        raise InputError(
            f"{text.path}: is truncated, with {held:,} of its {count:,} events; "
            "copy it again once it is complete"
        )
    raise text.damaged(
        f"no DATA offsets fit its $TOT of {text.keywords.get('$TOT')!r:.20} events of {record} bytes"
    )
