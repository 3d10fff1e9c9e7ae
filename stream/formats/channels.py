"""Which channels measure a particle, and which only keep the books."""

import re
from functools import lru_cache

from ..names import normalise_name

_UNIT = r"(s|secs?|seconds|ms|us|μs|min|utc)?"
# Matched against normalised names. A pulse's "time of flight" and "sample length" measure the particle.
_BOOKKEEPING = re.compile(
    rf"(elapsed|computed|arrival|event|acquisition|date)?time(stamp|msw|lsw)?{_UNIT}\d*"
    rf"|.*(timeofarrival|arrivaltime){_UNIT}|elapsed{_UNIT}\d*|seconds|date|hdr(t|ce|se|v)"
    r"|(event|particle|cell|row|object|file|sample)(id|no|nr|num|number|index|count|counter)?"
    r"|id|index|indexlevel\d+|unnamed\d*|"
)


@lru_cache(maxsize=4096)
def is_feature(name: str) -> bool:
    """False for times and for the numbers of particles, rows and files, which would leak a label."""
    return not (_BOOKKEEPING.fullmatch(normalise_name(name)) or re.search(r"[\W_]id$", name, re.IGNORECASE))
