"""The HEADER and TEXT segments of an FCS data set."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ...errors import InputError, Unfinished
from .keywords import keyword_pairs

HEADER_BYTES = 58
MAX_TEXT_BYTES = 16_000_000  # spectral instruments' spillover matrices take under a megabyte
MAX_KEYWORDS = 200_000
MAX_DATASETS = 10_000
OWN = "PHYTOSTREAM"  # starts the keywords that hold exactly what the standard ones round or lack
_PLACEHOLDERS = ("", "NA", "N/A", "NONE", "UNKNOWN", "DEFAULT PATIENT ID")
_LARGEST_COUNT = 1e15
_LONGEST_FACT = 200  # characters of a name, a date or the like
# Keywords that decide what the bytes of DATA mean.
_LAYOUT_KEY = re.compile(r"\$(BYTEORD|DATATYPE|PAR|P\d+([BEGN]|DATATYPE))")


@dataclass(frozen=True)
class Text:
    """What a data set says of itself. Offsets count from `base`."""

    path: Path
    version: str
    keywords: Mapping[str, str]  # keys in upper case, values stripped
    base: int
    header_data: tuple[int, int]  # first and last byte of DATA, according to HEADER
    room: int  # bytes from `base` to the end of the file

    @property
    def is_own(self) -> bool:
        """Whether phytostream wrote it."""
        return OWN in self.keywords

    def first(self, *keys: str) -> str | None:
        """The value of the first of `keys` that has one, other than a placeholder such as NA."""
        values = (self.keywords.get(key, "")[:_LONGEST_FACT] for key in keys)
        return next((value for value in values if value.upper() not in _PLACEHOLDERS), None)

    def number(self, key: str) -> float | None:
        return number(self.keywords.get(key))

    def positive(self, key: str) -> float | None:
        return positive(self.keywords.get(key))

    def whole(self, key: str) -> int:
        """A count or an offset; 0 where there is none."""
        value = self.positive(key) or 0
        return int(value) if value <= _LARGEST_COUNT else 0

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}; export it again as list-mode FCS")


def number(value: str | None) -> float | None:
    """A keyword's value, if it is a number of a size that float32 can work with."""
    try:
        parsed = float(value.replace(",", ".")) if value else math.nan
    except ValueError:
        return None
    return parsed if parsed == 0 or 1e-30 <= abs(parsed) <= 1e39 else None


def positive(value: str | None) -> float | None:
    return parsed if value and (parsed := number(value)) and parsed > 0 else None


def still_filling(path: Path) -> Unfinished:
    """Windows gives a copy its full length first, and fills it afterwards."""
    return Unfinished(
        f"{path}: ends in zeros, as a copy does until it is complete; if it stays so, copy it again"
    )


def datasets(path: Path) -> Iterator[Text]:
    """Each data set of a file in turn."""
    with path.open("rb") as file:
        base = 0
        for _ in range(MAX_DATASETS):
            text = _read_text(file, path, base)
            yield text
            step = text.whole("$NEXTDATA")
            if not 0 < step < text.room:
                return
            base += step
    raise InputError(f"{path}: has more than {MAX_DATASETS:,} data sets; export them as separate files")


def _read_text(file: BinaryIO, path: Path, base: int) -> Text:
    room = os.fstat(file.fileno()).st_size - base
    file.seek(base)
    header = file.read(HEADER_BYTES)
    if header == bytes(HEADER_BYTES):
        raise still_filling(path)
    if not re.match(rb"FCS\d\.\d", header):
        where = f"the data set at byte {base} is" if base else "is"
        raise InputError(f"{path}: {where} not in FCS format; give an FCS file or an event table")
    fields = (header[at : at + 8].strip() for at in range(10, 42, 8))
    start, end, data_start, data_end = (int(field) if field.isdigit() else 0 for field in fields)
    if len(header) < HEADER_BYTES or end > room:
        raise InputError(f"{path}: is truncated before its keywords end; copy it again")
    if not 0 < start < end <= start + MAX_TEXT_BYTES:
        raise InputError(f"{path}: its HEADER does not locate the keywords; export it again")
    file.seek(base + start)
    primary = file.read(end - start + 1)
    keywords = _settle_repeats(_pairs(primary, path), data_start, path)
    text = Text(path, header[:6].decode(), keywords, base, (data_start, data_end), room)
    extra, extra_end = text.whole("$BEGINSTEXT"), text.whole("$ENDSTEXT")
    if extra not in (0, start) and extra < extra_end <= min(room, extra + MAX_TEXT_BYTES):
        file.seek(base + extra)
        if (delimiter := file.read(1)) == primary[:1]:
            keywords.update(dict(_pairs(delimiter + file.read(extra_end - extra), path)) | keywords)
    return text


def _pairs(segment: bytes, path: Path) -> list[tuple[str, str]]:
    if segment.rstrip(b"\0 ").count(segment[:1]) > 2 * MAX_KEYWORDS:
        raise InputError(f"{path}: has more than {MAX_KEYWORDS:,} keywords; export it again")
    return keyword_pairs(segment)


def _settle_repeats(pairs: list[tuple[str, str]], data_start: int, path: Path) -> dict[str, str]:
    """One value for each keyword. Software that rewrites a file may leave the old keywords beside its own."""
    last = dict(pairs)
    if len(last) == len(pairs):
        return last
    first = dict(reversed(pairs))
    agreeing = [version for version in (first, last) if number(version.get("$BEGINDATA")) == data_start]
    if len(agreeing) == 1:
        return agreeing[0]
    for key, value in first.items():
        if value == last[key] or (number(value) is not None and number(value) == number(last[key])):
            continue
        if _LAYOUT_KEY.fullmatch(key):
            raise InputError(
                f"{path}: gives {key:.20} twice, as {value!r:.20} and {last[key]!r:.20}; "
                "export it again from the instrument's software"
            )
        if key == "$VOL":
            del last[key]
    return last
