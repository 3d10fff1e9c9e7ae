"""Simulated EurOPA events, for the demo, the tests and the benchmark."""

from .cytometer import CHANNELS
from .samples import Mixture, cultures, mixture

__all__ = ["CHANNELS", "Mixture", "cultures", "mixture"]
