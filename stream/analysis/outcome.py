"""What an analysis finds."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

Result = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    result: Result
    findings: list[str]  # the conclusions, a sentence each
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)  # by file name
