"""Chemometrics: tables in, results out. Each method is imported when it is first used."""

from importlib import import_module
from typing import Any

_MODULES = {
    "run": ["run_analysis"],
    "methods.scaling": ["Autoscale", "autoscale"],
    "methods.mapping": ["principal_components", "sammon"],
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOME[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
