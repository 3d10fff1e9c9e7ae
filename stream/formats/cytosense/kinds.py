"""The kinds of file that are particular to CytoSense."""

import re
from pathlib import Path

from ..events import EventFile
from ..kind import Format
from .companions import export_companions, export_settings_place, parameters_place

# An NRBF stream's header, and then the name of the makers' library.
_CYZ_START = re.compile(rb"\0.{16}\x0c.{5,6}(CytoSense|CyzFile), ", re.DOTALL)
_LISTMODE = re.compile(r".*_listmode\.csv")
_PULSES = re.compile(r".*_pulses\.csv")


def _open_cyz(path: Path, instrument_file: Path | None) -> list[EventFile]:
    from .cyz import CyzFile

    return [CyzFile(path)]


def _open_listmode(path: Path, instrument_file: Path | None) -> list[EventFile]:
    from .exports import Listmode

    return [Listmode(path)]


def _open_pulses(path: Path, instrument_file: Path | None) -> list[EventFile]:
    from .exports import Pulses

    return [Pulses(path)]


CYZ = Format(
    names=re.compile(r".*\.cyz"),
    recognises=lambda path, head: bool(_CYZ_START.match(head)) or path.suffix.lower() == ".cyz",
    open=_open_cyz,
)
LISTMODE = Format(
    names=_LISTMODE,
    recognises=lambda path, _: bool(_LISTMODE.fullmatch(path.name.lower())),
    open=_open_listmode,
    companions=export_companions,
)
PULSES = Format(
    names=_PULSES,
    recognises=lambda path, _: bool(_PULSES.fullmatch(path.name.lower())),
    open=_open_pulses,
    companions=lambda path: [*export_companions(path), parameters_place(path), export_settings_place(path)],
)
FORMATS = (CYZ, LISTMODE, PULSES)
