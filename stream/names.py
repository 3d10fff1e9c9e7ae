"""Matching the names of channels, columns and taxa, however people spell them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

import numpy as np

from .errors import InputError


@lru_cache(maxsize=4096)
def normalise_name(name: str) -> str:
    """A name without its letter case, spacing and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """The names, with a number after each that repeats an earlier one."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        result.append(name)
    return tuple(result)


def find_column(columns: Iterable[str], *names: str) -> str | None:
    """The column that goes by the first of `names` that any does, however it is spelt."""
    columns = list(columns)[::-1]
    spellings = dict(zip(map(normalise_name, columns), columns, strict=True))
    return next(
        (spellings[normalise_name(name)] for name in names if normalise_name(name) in spellings), None
    )


def find_channels(wanted: Sequence[str], found: Sequence[str], source: object) -> np.ndarray:
    """Where each wanted channel is among those found: by its name, or by its only other spelling."""
    exact = {name: index for index, name in enumerate(found)}
    if len(exact) < len(found) and (twice := [name for name in wanted if list(found).count(name) > 1]):
        raise InputError(f"{source}: has two channels named {twice[0]}; give each its own name")
    free = [name for name in exact if name not in wanted]
    columns, missing = [], []
    for name in wanted:
        matches = (
            [name]
            if name in exact
            else [other for other in free if normalise_name(other) == normalise_name(name)]
        )
        if len(matches) > 1:
            raise InputError(f"{source}: channel {name} could be {' or '.join(matches)}; rename one of them")
        if not matches:
            missing.append(name)
            continue
        columns.append(exact[matches[0]])
        if name not in exact:
            free.remove(matches[0])
    if missing:
        raise InputError(
            f"{source}: has no channel {listed(missing)}; found {listed(found)}. "
            "Export the missing channels, or train on those that both have with --channels"
        )
    return np.array(columns, dtype=np.intp)


def pick_channels(typed: Iterable[str], channels: Sequence[str], source: object) -> tuple[str, ...]:
    """The channels that a user means by names in which * stands for any text."""
    picked: list[str] = []
    for name in typed:
        matches = (
            [name] if name in channels else [c for c in channels if normalise_name(c) == normalise_name(name)]
        )
        if "*" in name and name not in channels:
            pattern = "*".join(map(normalise_name, name.split("*")))
            matches = [channel for channel in channels if fnmatchcase(normalise_name(channel), pattern)]
        elif len(matches) > 1:
            raise InputError(f"{source}: channel {name} could be {' or '.join(matches)}; spell it exactly")
        if not matches:
            raise InputError(f"{source}: has no channel {name}; choose from {listed(channels)}")
        picked += matches
    return tuple(dict.fromkeys(picked))


def listed(names: Sequence[str], most: int = 20) -> str:
    return (", ".join(names[:most]) or "none") + (
        f" and {len(names) - most} more" if len(names) > most else ""
    )


def spelling(species: str) -> str:
    """What is left of a name without the letter case and underscores that a file's name may give it."""
    return " ".join(species.casefold().replace("_", " ").split())


def taxon_name(label: str) -> str:
    """A class such as SeaFlow's `unknown` must not be taken for the events that a model rejects."""
    return f"taxon_{label}" if label.casefold() in ("unknown", "invalid") else label
