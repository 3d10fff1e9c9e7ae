"""The files of a CytoClus export, by their names."""

import re
from pathlib import Path

LISTMODE = re.compile(r"_listmode$", re.IGNORECASE)


def is_export_extra(name: str) -> bool:
    """Whether a file, named in lower case, goes with a listmode and holds no events of its own."""
    return name.endswith(("_info.txt", "_pulses.csv"))


def export_companions(path: Path) -> list[Path]:
    """Where the `<sample>_Info.txt` of `<sample>_Listmode.csv` or `<sample>_<set>_Listmode.csv` may be."""
    places = []
    sample = path.stem if LISTMODE.search(path.stem) else ""
    while sample := sample.rpartition("_")[0]:
        places += [path.with_name(sample + ending) for ending in ("_Info.txt", "_info.txt")]
    return places


def find_info(path: Path) -> Path | None:
    return next((info for info in export_companions(path) if info.is_file()), None)
