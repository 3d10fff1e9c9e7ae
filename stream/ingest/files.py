"""A file's events as batches, each event once, whatever the file is called.

A file is known by how it opens and by a running hash of the events counted so far. A new file
therefore needs no pass of its own to be identified, and one that was interrupted, or has grown,
goes on where it stopped.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest, xxh3_128

from ..errors import InputError
from ..formats.events import CHUNK_EVENTS, EventFile, Events
from .batch import DAY, Batch, Position
from .ledger import SENT, BeingSent, Ledger
from .rules import FileRules
from .timeline import read_timeline

SOURCE_KEYWORD = "PHYTOSTREAM_SOURCE"


class AlreadyCounted(Exception):
    """The argument is the path under which the same events were counted."""


def file_batches(
    file: EventFile, rules: FileRules, ledger: Ledger, longest: int = DAY, size: int = CHUNK_EVENTS
) -> Iterator[Batch]:
    """The events that the ledger lacks, in batches of at most `longest` microseconds and `size` events."""
    chunks = file.chunks(size, timed=True)
    opening = _opening(file, chunks)
    opening_hash = _opening_hash(file, opening)
    alike = ledger.alike(opening_hash)
    position, begun = _recognise(file, opening_hash, alike), False
    resumed = bool(position.digest)
    if not resumed:
        position = position._replace(source=rules.source or source_name(file))
    origin = position.origin if resumed else None
    timeline = read_timeline(file, opening, rules.time_zone, rules.flow_ul_per_min, origin)
    position = position._replace(origin=timeline.origin, path=path_text(file.path))
    clock = position.clock if resumed else None

    digest, read = xxh3_128(), 0
    for chunk in chain([opening], chunks):
        counted = min(position.events - read, len(chunk))
        digest.update(chunk.values[:counted].data)
        values, times = chunk.values[counted:], timeline.times(chunk, read)[counted:]
        read += len(chunk)
        last = read >= file.count
        if not len(values) and not last:
            continue
        pieces = list(timeline.pieces(times, clock, longest, last))
        for piece in pieces:
            rows, clock = slice(piece.first, piece.stop), piece.span.end
            digest.update(values[rows].data)
            position = position._replace(
                events=position.events + piece.stop - piece.first,
                clock=clock,
                digest=digest.hexdigest(),
                done=last and piece is pieces[-1],
            )
            if not begun:
                ledger.begin_reading(position, alike)
                begun = True
            ledger.note(position)
            metered = timeline.femtolitres > 0
            yield Batch(
                values[rows], file.channels, times[rows], [piece.span], metered, file.acquisition, position
            )


def source_name(file: EventFile) -> str:
    """The source that a recording came from, or else the instrument that the file names."""
    instrument = file.acquisition.instrument
    name = getattr(file, "keywords", {}).get(SOURCE_KEYWORD)
    name = name or " ".join(f"{instrument.name or ''} {instrument.serial or ''}".split())
    return "".join(filter(str.isprintable, name))[:64] or "cytometer"


def path_text(path: Path) -> str:
    """A path as SQLite can hold it, whatever bytes its name has."""
    return str(path.absolute()).encode(errors="backslashreplace").decode()


def identity(file: EventFile) -> str:
    """A name for all of a file's events. It takes a pass through them."""
    opening = _opening_hash(file, _opening(file, file.chunks(1)))
    return f"file-{opening}-{_digests(file, {file.count})[file.count]}"


def _opening(file: EventFile, chunks: Iterator[Events]) -> Events:
    return next(chunks, None) or Events(np.empty((0, len(file.channels)), np.float32), file.channels)


def _opening_hash(file: EventFile, opening: Events) -> str:
    described = repr((file.channels, file.acquisition.start and file.acquisition.start.isoformat()))
    return xxh3_64_hexdigest(described.encode() + opening.values[:1].tobytes())


def _recognise(file: EventFile, opening: str, alike: list[Position]) -> Position:
    """Where to go on counting this file: the position of an earlier attempt, or a new one."""
    path, new = path_text(file.path), f"{opening}/{len(alike)}"
    for known in alike:
        if known.path == SENT and not known.done:
            raise BeingSent(
                f"{file.path}: part of it came from `send`, as source {known.source}; "
                "let that finish, or send the file again"
            )
    dated = file.acquisition.start is not None  # then the same first events are the same acquisition
    candidates = [
        known
        for known in alike
        if known.events == file.count
        or (known.events < file.count and (dated or not known.done or known.path in (path, SENT)))
    ]
    digests = _digests(file, {known.events for known in candidates})
    matches = [known for known in candidates if digests.get(known.events) == known.digest]
    if matches:
        best = max(matches, key=lambda known: (known.events, known.done))
        if best.done and best.events == file.count:
            raise AlreadyCounted(best.path)
        return best._replace(id=new) if best.path == SENT else best
    if any(known.path == path for known in alike):
        raise InputError(
            f"{file.path}: it was edited after it was counted, and is not counted again; "
            "replay it into a new store"
        )
    if dated and alike:
        raise InputError(
            f"{file.path}: it starts at the same moment and with the same event as {alike[0].path}, which is "
            "counted, so it is a shortened or edited copy; to count it instead, replay it into a new store"
        )
    return Position(new, "")


def _digests(file: EventFile, counts: set[int]) -> dict[int, str]:
    """The hash of the file's first n events, for each n in `counts`."""
    digest, read = xxh3_128(), 0
    digests = {0: digest.hexdigest()}
    wanted = sorted(counts - {0}, reverse=True)
    for chunk in file.chunks() if wanted else ():
        values = chunk.values
        while wanted and wanted[-1] <= read + len(values):
            more = wanted.pop() - read
            digest.update(values[:more].data)
            values, read = values[more:], read + more
            digests[read] = digest.hexdigest()
        if not wanted:
            break
        digest.update(values.data)
        read += len(values)
    return digests
