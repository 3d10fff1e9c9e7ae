"""Which channels measure a particle, and which only keep the books."""

import re
from functools import lru_cache

from ..names import LABEL_MARK, normalise_name

# These three are matched against whole normalised names.
_UNIT = r"(s|secs?|seconds|ms|us|μs|min|utc)?"
_TIME = (
    rf"(elapsed|computed|arrival|event|acq|acquisition|date|delta)?time(stamp|msw|lsw)?\d*{_UNIT}\d*"
    rf"|.*(timeofarrival|arrivaltime){_UNIT}|elapsed{_UNIT}\d*|seconds|date|t[lm]sw|hdr(t|tm|ce|se|v)"
)
_SORTING = (
    r"sort(ed|ing|er)?(result|enable|classifier|decision|index|stream|flag|id)?(bits)?\d*"
    r"|(roi|classifier)bits\d*|classifier|classification|(tray|plate|well|index|sort)(location)?[xy](kw)?"
    r"|[xy]loc|dropphase|dropid|eventinfo|index"
)
_NUMBERING = (
    r"(event|particle|cell|row|object|file|sample|well)(id|no|nr|num|number|index|count|counter)?"
    r"|event(id|no|nr|num|number|index|count|counter)\d+|id|indexlevel\d+|unnamed\d*|"
)
# CytoClus's features that cannot be worked out from a .cyz, which a model that used them could not read.
_NOT_IN_CYZ = r"curvature(total|average|inertia|centerofgravity|fillfactor|asymmetry)"
_TIME_OR_SORTING = re.compile(f"{_TIME}|{_SORTING}")
_BOOKKEEPING = re.compile(f"{_TIME}|{_SORTING}|{_NUMBERING}|{_NOT_IN_CYZ}")
_CLOCK_WORDS = {"time", "timestamp", "clock", "ticks", "sort"}
# With one of these, a time is that of the particle's own pulse.
_PULSE_WORDS = {"flight", "rise", "fall", "transit", "dwell", "decay", "life", "peak", "pulse"}


@lru_cache(maxsize=4096)
def is_feature(name: str) -> bool:
    """False for times, a sorter's records and the numbers of particles, rows and files: they leak labels."""
    channel, _, label = name.partition(LABEL_MARK)
    if _BOOKKEEPING.fullmatch(normalise_name(channel)) or is_time_or_sorting(label):
        return False
    words = [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", channel)]
    if _CLOCK_WORDS.intersection(words) and not _PULSE_WORDS.intersection(words):
        return False
    return not re.search(r"[\W_]id\s*$", channel, re.IGNORECASE)


def is_time_or_sorting(label: str) -> bool:
    """Whether a channel's label, which is otherwise free text, marks it as a clock or a sorter's record."""
    return bool(_TIME_OR_SORTING.fullmatch(normalise_name(label)))
