"""How the reports write rates and probabilities."""

import math


def percent(share: float | None) -> str | None:
    return None if share is None or math.isnan(share) else f"{share:.1%}"


def probability(p: float | None) -> str | None:
    if p is None:
        return None
    return "< 1e-15" if p < 1e-15 else f"{p:.2g}"
