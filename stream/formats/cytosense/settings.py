"""Gains and triggers in the same words for a `.cyz` file and for its export."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ...names import normalise_name


class Condition(NamedTuple):
    """One rule of a smart trigger: a particle is kept if this feature is above `minimum`."""

    feature: str  # such as "FL Red Maximum"
    minimum: float


def channel_gains(sensitivities: Mapping[str, float], channels: Sequence[str]) -> dict[str, float]:
    """Each channel's gain, which is the sensitivity level of the detector that its name starts with."""
    longest_first = sorted(
        sensitivities, key=len, reverse=True
    )  # "SWS HS Total" is not of the detector "SWS"
    gains = {}
    for channel in channels:
        for detector in longest_first:
            if normalise_name(channel).startswith(normalise_name(detector)):
                gains[channel] = sensitivities[detector]
                break
    return {channel: gain for channel, gain in gains.items() if gain > 0}


def describe_trigger(
    detectors: Iterable[str], millivolts: float, conditions: Iterable[Condition], any_suffices: bool
) -> str | None:
    """What a particle had to do to be recorded, such as "SWS 23.44 mV, FL Red Maximum > 2".

    A smart trigger is part of it, as taxa that fail its conditions are as unseen as those under the level.
    """
    level = ""
    if 0 < millivolts < 1e6:
        level = f"{math.floor(millivolts * 100 + 0.5) / 100:g} mV"  # rounded as in an export
    hardware = f"{' or '.join(detectors)} {level}".strip()
    rules = sorted(f"{condition.feature} > {condition.minimum:g}" for condition in conditions)
    smart = (" or " if any_suffices else " and ").join(rules)
    return ", ".join(filter(None, (hardware, smart))) or None
