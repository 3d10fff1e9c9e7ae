"""Chemometrics: tables in, results out. Each method is imported when it is first used."""

from importlib import import_module
from typing import Any

_MODULES = {
    "run": ["run_analysis"],
    "methods.scaling": ["Autoscale", "autoscale"],
    "methods.mapping": ["principal_components", "sammon"],
    "methods.splits": ["duplex", "kennard_stone"],
    "methods.cart": ["CART", "competing_splits"],
    "methods.pls": ["DPLS", "UVEDPLS", "leave_out_coefficients", "rmscv", "uve"],
    "methods.linear": [
        "AdaptiveLeastSquares",
        "LinearLearningMachine",
        "VarianceSelected",
        "variance_selection",
    ],
    "methods.learners": ["NearestNeighbours"],
    "methods.validation": ["cross_validate"],
    "methods.cover": ["cover_probability"],
    "chance": ["chance_rates"],
    "methods.screening": ["screen", "single_variable_success"],
    "methods.inference": ["manova", "stepwise_logistic"],
    "methods.matching": ["match_peaks"],
    "methods.logratio": ["SAMPLERS", "logratio_regression"],
    "methods.convergence": ["effective_size", "r_hat"],
    "methods.network": ["train_network"],
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOME[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
