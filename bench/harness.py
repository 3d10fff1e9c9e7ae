"""Timing, and the rows of the benchmark's table.

Each part of the benchmark is a module with one function, `measure(bench: Bench) -> Iterator[Row]`.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

OURS = "phytostream"


@dataclass(frozen=True)
class Bench:
    scratch: Path  # an empty folder, removed afterwards
    data: Path | None  # the public data, if this machine has them
    quick: bool  # smaller inputs and fewer repeats: a few seconds for each part


@dataclass(frozen=True)
class Row:
    """One case, with every sample of each contender: `OURS` and any peers."""

    case: str
    unit: str
    samples: Mapping[str, Sequence[float]]
    higher_is_better: bool = True
    limits: Sequence[str] = field(default=())  # contenders that are bounds to approach, not peers to beat

    def median(self, contender: str) -> float:
        return median(self.samples[contender])

    def advantage(self, contender: str) -> float:
        """How many times better than `contender` we are."""
        ratio = self.median(OURS) / self.median(contender)
        return ratio if self.higher_is_better else 1 / ratio


def race(
    contenders: Mapping[str, Callable[[], object]], repeats: int = 5, warm_up: bool = True
) -> dict[str, list[float]]:
    """Seconds for each call. Contenders take turns, so that a slow spell of the machine hits them alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats + warm_up):
        for name, call in contenders.items():
            start = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
    return {name: times[warm_up:] for name, times in seconds.items()}


def rates(amount: float, seconds: Mapping[str, Sequence[float]]) -> dict[str, list[float]]:
    return {name: [amount / time for time in times] for name, times in seconds.items()}


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "phytostream", *map(str, arguments)]


def phytostream(*arguments: object, env: Mapping[str, str] | None = None) -> str:
    """Run the command line, and return its standard output."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, env=env)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def usage(arguments: Sequence[str], env: Mapping[str, str] | None = None) -> tuple[float, float]:
    """Run a process, and return its seconds and its peak memory in MB.

    A small process starts it, since a child's peak counts from the size of its parent.
    """
    start = time.perf_counter()
    kilobytes = subprocess.check_output([sys.executable, "-S", "-c", _PEAK, *arguments], env=env)
    return time.perf_counter() - start, int(kilobytes) / (1e6 if sys.platform == "darwin" else 1e3)


_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
