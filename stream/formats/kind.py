"""What the registry knows of a kind of event file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .events import EventFile


@dataclass(frozen=True)
class Format:
    """A kind of event file. Readers that need a heavy library import it when they are called."""

    names: re.Pattern[str]  # the whole name of such a file, in lower case
    recognises: Callable[[Path, bytes], bool]  # by its path and its first bytes
    open: Callable[[Path, Path | None], Sequence[EventFile]]  # its data sets, given the instrument file
    companions: Callable[[Path], list[Path]] = lambda _: []  # files whose change changes what it says
