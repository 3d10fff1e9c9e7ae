"""What the queue costs: an archive as one job a file, beside the same files in one process with no queue."""

import time
from collections.abc import Iterator

from phytostream.model.training import train
from phytostream.simulation import cultures
from phytostream.simulation.cruise import Cruise
from phytostream.simulation.files import write_cruise

from .harness import OURS, Bench, Row, phytostream, rates

ALONE = "run --replay, with no queue"


def measure(bench: Bench) -> Iterator[Row]:
    model = bench.scratch / "simulated.model"
    train(cultures()).save(model)
    # Three-minute files, as a SeaFlow writes, and files so small that only the queue's own work is left.
    large = Cruise(samples=3 if bench.quick else 24, seconds=180, rate=1000 if bench.quick else 4000)
    small = Cruise(samples=20 if bench.quick else 500, rate=1)
    for name, cruise in (("large", large), ("small", small)):
        archive = write_cruise(cruise, bench.scratch / name / "archive")[0]
        seconds: dict[str, list[float]] = {OURS: [], ALONE: []}
        for repeat in range(1 if bench.quick else 3):
            store = bench.scratch / name / f"queued-{repeat}"
            began = time.perf_counter()
            phytostream("jobs", "submit", "reclassify", model, archive, "--store", store, "--queue", store)
            phytostream("jobs", "work", "--until-idle", "--workers", 2, "--queue", store)
            between = time.perf_counter()
            phytostream("run", "--model", model, "--replay", archive, "--store", f"{store}-alone")
            seconds[OURS].append(between - began)
            seconds[ALONE].append(time.perf_counter() - between)
        events = sum(int(cruise.counts(index).sum()) for index in range(cruise.samples))
        amount, unit = (events / 1e6, "million events/s") if cruise is large else (cruise.samples, "files/s")
        case = f"Reclassify {cruise.samples} simulated files of {events // cruise.samples:,} events"
        yield Row(f"{case} on two workers, start-up included", unit, rates(amount, seconds), limits=[ALONE])
