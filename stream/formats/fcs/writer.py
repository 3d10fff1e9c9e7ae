"""A streaming writer of FCS 3.1: little-endian float32, in list mode."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from ...errors import InputError
from ...names import find_column
from ..atomic import atomic
from ..events import CHUNK_EVENTS, Acquisition, Events
from .layout import TIME_CHANNELS
from .reader import EXACT_TIME, open_fcs
from .text import HEADER_BYTES, OWN

_DELIMITER = "\f"  # in no name or value, so nothing is escaped, which readers do in different ways
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_SPARE_BYTES = 2048  # for keywords that grow after the first events are written
_UNKNOWN = Acquisition()
# Keywords that would contradict the events as written, were they copied from another file.
_DERIVED = re.compile(
    rf"\$(P\d+[BEGNRV]|P\d+DATATYPE|BEGIN.*|END.*|DATE|[BE]TIM|VOL|LOST|ABRT)"
    rf"|{OWN} (P\d+ CEILING|START|SECONDS|ML|NAME|TRIGGER|DILUTED)"
)


def fcs_header(
    channels: Sequence[str],
    count: int,
    acquisition: Acquisition,
    keywords: Mapping[str, str] | None,
    *,
    size: int | None = None,
) -> bytes:
    """HEADER and TEXT for `count` events that follow at once, padded to `size` bytes or with room to grow."""
    pairs = {
        key.upper(): value for key, value in (keywords or {}).items() if not _DERIVED.fullmatch(key.upper())
    }
    pairs |= _describe(channels, acquisition)
    pairs |= {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F", "$MODE": "L", "$PAR": str(len(channels))}
    pairs |= dict.fromkeys(("$NEXTDATA", "$BEGINANALYSIS", "$ENDANALYSIS", "$BEGINSTEXT", "$ENDSTEXT"), "0")

    def text(start: int) -> bytes:
        end = start + 4 * len(channels) * count - 1
        pairs.update({"$TOT": str(count), "$BEGINDATA": str(start), "$ENDDATA": str(end)})
        words = (word.replace(_DELIMITER, " ") for pair in pairs.items() if all(pair) for word in pair)
        return (_DELIMITER + _DELIMITER.join(words) + _DELIMITER).encode(errors="replace")

    size = size or -(-(HEADER_BYTES + len(text(0)) + _SPARE_BYTES) // 512) * 512
    body = text(size)
    if HEADER_BYTES + len(body) > size:
        raise ValueError(f"the keywords outgrew the {size} bytes that were left for them")
    end = int(pairs["$ENDDATA"])
    data = (size, end) if end <= 99_999_999 else (0, 0)  # HEADER has eight digits; TEXT has any number
    offsets = (HEADER_BYTES, HEADER_BYTES + len(body) - 1, *data, 0, 0)
    return (b"FCS3.1    " + b"%8d" * 6 % offsets + body).ljust(size)


def _describe(channels: Sequence[str], acquisition: Acquisition) -> dict[str, str]:
    instrument, start, seconds = acquisition.instrument, acquisition.start, acquisition.seconds
    pairs = {OWN: "1", "$CYT": instrument.name or "", "$CYTSN": instrument.serial or ""}
    if start:
        pairs[f"{OWN} START"] = start.isoformat()
        pairs["$DATE"] = f"{start.day:02}-{_MONTHS[start.month - 1]}-{start.year}"
        pairs["$BTIM"] = f"{start:%H:%M:%S.%f}"[:11]
    if seconds is not None:
        pairs[f"{OWN} SECONDS"] = str(float(seconds))
        if start:
            pairs["$ETIM"] = f"{start + timedelta(seconds=float(seconds)):%H:%M:%S.%f}"[:11]
    if acquisition.volume_ml is not None:
        pairs[f"{OWN} ML"] = str(float(acquisition.volume_ml))
        pairs["$VOL"] = f"{acquisition.volume_ml * 1e6:.3f}"
    pairs[f"{OWN} NAME"] = acquisition.name or ""
    pairs[f"{OWN} TRIGGER"] = acquisition.trigger or ""
    pairs[f"{OWN} DILUTED"] = "TRUE" if acquisition.diluted else ""
    pairs["$LOST"] = str(acquisition.lost)
    for n, name in enumerate(channels, 1):
        ceiling = acquisition.ceilings.get(name)
        top = math.ceil(ceiling) + 1 if ceiling else 2**24
        pairs |= {f"$P{n}N": name, f"$P{n}B": "32", f"$P{n}E": "0,0", f"$P{n}R": str(top)}
        if ceiling:
            pairs[f"{OWN} P{n} CEILING"] = str(float(ceiling))
        if name in instrument.gains:
            pairs[f"$P{n}V"] = str(float(instrument.gains[name]))  # not $PnG: the values are scaled already
    return pairs


class FcsWriter:
    """Appends events to a file. After each `sync` it is a valid FCS file, whatever is appended later.

    `acquisition` and `keywords` may be replaced until the file is closed.
    """

    def __init__(
        self,
        path: Path | str,
        channels: Sequence[str],
        acquisition: Acquisition = _UNKNOWN,
        keywords: Mapping[str, str] | None = None,
        timed: bool = False,
    ) -> None:
        self.channels = (*channels, *EXACT_TIME) if timed else tuple(channels)
        self.acquisition, self.keywords, self.count = acquisition, dict(keywords or {}), 0
        header = fcs_header(self.channels, 0, acquisition, keywords)
        self._start = len(header)
        self._file: BinaryIO = Path(path).open("wb")  # noqa: SIM115
        self._file.write(header)

    @classmethod
    def resume(cls, path: Path | str, count: int | None = None) -> Self:
        """Reopen a file after a crash, and cut it back to `count` events, or to those of its last `sync`."""
        old = open_fcs(Path(path))
        writer = cls.__new__(cls)
        writer.channels, writer.acquisition, writer.keywords = (
            old.channels,
            old.acquisition,
            dict(old.keywords),
        )
        writer.count, writer._start = old.count if count is None else count, old.layout.start
        if OWN not in old.keywords or writer.size > old.text.room:
            raise InputError(f"{path}: is not a recording of {writer.count} events; move it away")
        writer._file = Path(path).open("r+b")  # noqa: SIM115
        writer.sync()
        writer._file.truncate()
        return writer

    @property
    def size(self) -> int:
        return self._start + 4 * len(self.channels) * self.count

    def append(self, values: np.ndarray, elapsed: np.ndarray | float | None = None) -> None:
        if elapsed is not None:
            rest, width = np.asarray(elapsed, np.float64), values.shape[1]
            records = np.empty((len(values), width + len(EXACT_TIME)), np.float32)
            records[:, :width] = values
            for column in records.T[width:]:
                column[:] = part = rest.astype(np.float32)
                rest = rest - part
            values = records
        if values.shape[1:] != (len(self.channels),):
            raise ValueError(f"events of shape {values.shape} do not have {len(self.channels)} channels")
        self._file.write(np.ascontiguousarray(values, "<f4").data)
        self.count += len(values)

    def sync(self) -> None:
        """Make the events durable, and only then the header that counts them."""
        self._file.flush()
        os.fsync(self._file.fileno())
        self._write_header()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                self._write_header()

    def _write_header(self) -> None:
        self._file.seek(0)
        self._file.write(
            fcs_header(self.channels, self.count, self.acquisition, self.keywords, size=self._start)
        )
        self._file.flush()
        self._file.seek(self.size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def write_fcs(path: Path | str, events: Events, keywords: Mapping[str, str] | None = None) -> None:
    """Write events whole or not at all. Their `elapsed` becomes a channel `Time`, unless they have one."""
    channels, elapsed = events.channels, events.elapsed
    if elapsed is not None and not find_column(channels, *TIME_CHANNELS):
        channels, keywords = (*channels, "Time"), {**(keywords or {}), "$TIMESTEP": "1"}
    else:
        elapsed = None
    with atomic(path) as draft, FcsWriter(draft, channels, events.acquisition, keywords) as writer:
        for first in range(0, len(events), CHUNK_EVENTS):
            rows = slice(first, first + CHUNK_EVENTS)
            values = events.values[rows]
            writer.append(values if elapsed is None else np.column_stack([values, elapsed[rows]]))
