"""The labels of events that are given no class. They index `Model.count` from its end."""

from ..kernels.labels import INVALID, UNKNOWN

__all__ = ["INVALID", "OUTCOMES", "UNKNOWN"]

OUTCOMES = ("invalid", "unknown")  # after the classes, these are at the labels INVALID and UNKNOWN
