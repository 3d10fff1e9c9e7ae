"""Reading a simulated CytoSense file of a million particles, beside the `nrbf` package."""

import sys
from collections.abc import Iterator
from pathlib import Path

import nrbf

from bench.harness import OURS, Bench, Row, race, rates, usage
from phytostream.formats import open_events
from tests.formats.cytosense.build import SEGMENT_PARTICLES, simulate_pulses, write_cyz

STREAM = "import sys, phytostream; sum(map(len, phytostream.open_events(sys.argv[1]).chunks(timed=True)))"


def measure(bench: Bench) -> Iterator[Row]:
    particles = 100_000 if bench.quick else 1_000_000
    repeats = 2 if bench.quick else 5
    pulses = simulate_pulses(SEGMENT_PARTICLES)
    path = bench.scratch / "large.cyz"
    places = write_cyz(path, pulses, particles)

    # The whole file would take nrbf minutes, so it gets a few segments, already in memory. It only parses
    # them, while we also convert the pulses and work out their features.
    segments = []
    with path.open("rb") as file:
        for offset, size in places[: 1 if bench.quick else 5]:
            file.seek(offset)
            segments.append(file.read(size))
    seconds = race({OURS: lambda: _stream(path), "nrbf": lambda: [*map(nrbf.loads, segments)]}, repeats)
    samples = rates(particles / 1e3, {OURS: seconds[OURS]})
    samples |= rates(len(segments) * SEGMENT_PARTICLES / 1e3, {"nrbf": seconds["nrbf"]})
    yield Row(f"Read a .cyz of {particles:,} particles", "thousand particles/s", samples)

    tenth = bench.scratch / "tenth.cyz"
    write_cyz(tenth, pulses, particles // 10)
    for count, cyz in ((particles // 10, tenth), (particles, path)):
        _, megabytes = usage([sys.executable, "-c", STREAM, str(cyz)])
        yield Row(
            f"Peak memory, .cyz of {count:,} particles", "MB", {OURS: [megabytes]}, higher_is_better=False
        )


def _stream(path: Path) -> int:
    return sum(map(len, open_events(path).chunks(timed=True)))
