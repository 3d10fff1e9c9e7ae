"""The files of a CytoClus export, by their names."""

import re
from datetime import datetime
from pathlib import Path

LISTMODE = re.compile(r"_listmode$", re.IGNORECASE)
_EVENTS = re.compile(r"_(listmode|pulses)$", re.IGNORECASE)
_EXTRA = re.compile(r".*_info\.txt|parameter settings\.txt|set_statistics\.csv")
# CytoUSB ends a measurement's name with the minute at which it began. Dutch versions wrote "u" for "h".
_NAMED_TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d)[ _](\d\d)[hu](\d\d)")


def is_export_extra(name: str) -> bool:
    """Whether a file, named in lower case, is part of an export and holds no events."""
    return bool(_EXTRA.fullmatch(name))


def sample_names(path: Path) -> list[str]:
    """What `<sample>` may be in `<sample>_Listmode.csv` or `<sample>_<set>_Pulses.csv`, longest first."""
    names = []
    name = path.stem if _EVENTS.search(path.stem) else ""
    while name := name.rpartition("_")[0]:
        names.append(name)
    return names


def set_name(path: Path, sample: str) -> str:
    """The `<set>` in an exported file's name, or "" if it has none."""
    return _EVENTS.sub("", path.stem)[len(sample) + 1 :]


def info_places(path: Path) -> list[Path]:
    return [
        path.with_name(name + ending) for name in sample_names(path) for ending in ("_Info.txt", "_info.txt")
    ]


def cyz_places(path: Path) -> list[Path]:
    """Where the file that was exported may be. CytoClus makes its export folder beside it."""
    folder = path.absolute().parent
    return [place / f"{name}.cyz" for name in sample_names(path) for place in (folder, folder.parent)]


def parameters_place(path: Path) -> Path:
    return path.parent / "Settings" / "Parameter settings.txt"


def export_settings_place(path: Path) -> Path:
    return path.parent / "Settings" / "Export settings.xml"


def export_companions(path: Path) -> list[Path]:
    """The files that may say how an exported file's events were acquired."""
    return info_places(path) + cyz_places(path)


def find_info(path: Path) -> Path | None:
    return next((info for info in info_places(path) if info.is_file()), None)


def is_repeated_by_listmode(path: Path) -> bool:
    """Whether a file is of pulses whose particles are also in a listmode beside it."""
    stem, is_pulses = re.subn(r"(?i)_pulses\.csv$", "", path.name)
    return bool(is_pulses) and path.with_name(f"{stem}_Listmode.csv").is_file()


def named_time(path: Path) -> datetime | None:
    """The minute in a file's name. Flushing comes first, so pulses start up to a few minutes later."""
    found = _NAMED_TIME.search(path.name)
    try:
        return datetime.fromisoformat("{}-{}-{} {}:{}".format(*found.groups())) if found else None
    except ValueError:
        return None
