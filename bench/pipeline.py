"""The pipeline on simulated events: replay, the watched folder, sockets, latency, memory and export."""

import json
import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import zmq

from phytostream import Model, Sender, simulation
from phytostream.formats import open_events
from phytostream.formats.events import Acquisition
from phytostream.formats.fcs.writer import FcsWriter
from phytostream.model.recipe import Recipe
from phytostream.model.training import train
from phytostream.pipeline.config import Config
from phytostream.pipeline.run import run
from phytostream.store.reader import Store

from .cruise_store import fill_store
from .harness import OURS, Bench, Row, command, phytostream, race, rates
from .peers import OnnxSession, numpy_transform

START = datetime(2024, 6, 21, tzinfo=UTC)
CORES = (
    len(psutil.Process().cpu_affinity()) if hasattr(psutil.Process, "cpu_affinity") else psutil.cpu_count()
)
SHIP_RATE = 40_000  # events/s


@dataclass(frozen=True)
class Rig:
    scratch: Path
    model: Model
    events: np.ndarray
    scale: float  # of the sizes of the inputs
    repeats: int
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def model_file(self) -> Path:
        return self.scratch / "ship.model"

    def write(self, path: Path, count: int, rate: float = SHIP_RATE, offset: float = 0.0) -> Path:
        """An FCS file of `count` events with a time channel and a volume."""
        path.parent.mkdir(exist_ok=True)
        seconds = count / rate
        acquisition = Acquisition(
            self.model.instrument, START + timedelta(seconds=offset), seconds, seconds / 200
        )
        with FcsWriter(path, (*self.model.channels, "Time"), acquisition, {"$TIMESTEP": "1"}) as file:
            for first in range(0, count, len(self.events)):
                elapsed = np.arange(first, min(first + len(self.events), count)) / rate
                file.append(np.column_stack((self.new_events(len(elapsed)), elapsed.astype(np.float32))))
        return path

    def new_events(self, count: int) -> np.ndarray:
        """Events that differ from all earlier ones, since a store takes equal events for a copy."""
        events = self.events[self.rng.integers(len(self.events), size=count)]
        return events * self.rng.uniform(0.99, 1.01, events.shape).astype(np.float32)

    def replay(self, path: Path) -> None:
        """Within this process, like the peers: imports are no part of a sustained rate."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as store:
            run(Config(model=self.model_file, store=Path(store), replay=[path]))

    @contextmanager
    def live(self, *options: object) -> Iterator["Live"]:
        store = Path(tempfile.mkdtemp(dir=self.scratch))
        arguments = command(
            "run", "--model", self.model_file, "--store", store, "--http", "127.0.0.1:0", *options
        )
        with subprocess.Popen(
            arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                endpoints = {}
                for line in process.stderr:
                    endpoints |= dict(re.findall(r"^(listening|publishing) on (\S+)", line))
                    if "listening" in endpoints:
                        break
                else:
                    raise RuntimeError(line)
                threading.Thread(target=process.stderr.read, daemon=True).start()
                yield Live(psutil.Process(process.pid), store, endpoints)
            finally:
                process.terminate()
        shutil.rmtree(store)


@dataclass(frozen=True)
class Live:
    process: psutil.Process
    store: Path
    endpoints: dict[str, str]

    def stored(self) -> int:
        with Store(self.store) as store:
            return sum(source.events for source in store.sources())


LISTEN = ("--listen", "tcp://127.0.0.1:*")


def measure(bench: Bench) -> Iterator[Row]:
    rig = make_rig(bench)
    for case in (
        throughput,
        medium_files,
        small_files,
        latency,
        small_batches,
        memory,
        long_cruise,
        large_store,
    ):
        yield from case(rig)


def make_rig(bench: Bench) -> Rig:
    model = train(simulation.cultures(), Recipe(nodes=2))
    rig = Rig(
        bench.scratch, model, simulation.mixture(500_000).values, *((0.05, 1) if bench.quick else (1, 3))
    )
    model.save(rig.model_file)
    return rig


def throughput(rig: Rig) -> Iterator[Row]:
    count = round(40e6 * rig.scale)
    path = rig.write(rig.scratch / "large.fcs", count)
    short = rig.write(rig.scratch / "short.fcs", count // 8)  # the scripts have no start-up to spread
    scripts = {
        "script, ONNX threads": user_script(rig.model, short, 1, CORES),
        "script, Python threads": user_script(rig.model, short, CORES, 1),
    }

    def whole_command() -> None:
        with tempfile.TemporaryDirectory(dir=rig.scratch) as store:
            phytostream("run", "--model", rig.model_file, "--store", store, "--replay", path)

    def send() -> float:
        with rig.live(*LISTEN) as live:  # a new store, since one that has the file would drop it
            began = time.perf_counter()
            phytostream("send", live.endpoints["listening"], path)
            took = time.perf_counter() - began
            assert live.stored() == count
        return took

    ours = {"replay": lambda: rig.replay(path), "command": whole_command}
    seconds = race(ours | scripts, rig.repeats, warm_up=False) | {
        "send": [send() for _ in range(rig.repeats)]
    }
    speeds = rates(count / 1e6, {name: seconds[name] for name in (*ours, "send")})
    peers = rates(count // 8 / 1e6, {name: seconds[name] for name in scripts})
    peers["FlowIO, random forest"] = forest_script(rig)
    for case, name in (
        ("run --replay, sustained", "replay"),
        (f"run --replay, whole command, {count / 1e6:g} million events", "command"),
        ("send to run --listen, recording on", "send"),
    ):
        yield Row(case, "million events/s", {OURS: speeds[name]} | peers)
    path.unlink()


def user_script(model: Model, path: Path, threads: int, onnx_threads: int) -> Callable[[], np.ndarray]:
    """Chunked read, NumPy transform, ONNX Runtime and `bincount`, with no windows and no durability."""
    classify, file = OnnxSession(model, onnx_threads), open_events(path)
    width, size = len(file.channels), 16_384

    def count(share: int) -> np.ndarray:
        counts, chunk = np.zeros(len(model.classes) + 1, np.int64), np.empty((size, width), np.float32)
        with path.open("rb") as data:
            for first in range(share * size, file.count, threads * size):
                data.seek(file.layout.start + 4 * width * first)
                rows = chunk[: data.readinto(chunk[: file.count - first]) // (4 * width)]
                labels = classify(numpy_transform(model, rows[:, : len(model.channels)]))
                counts += np.bincount(labels + 1, minlength=len(counts))
        return counts

    def script() -> np.ndarray:
        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(count, range(threads)))

    return script


def forest_script(rig: Rig) -> list[float]:
    """Million events/s, on a shorter file."""
    from flowio import FlowData
    from sklearn.ensemble import RandomForestClassifier

    count, cultures = round(200_000 * max(rig.scale, 0.2)), simulation.cultures()
    path = rig.write(rig.scratch / "forest.fcs", count)
    forest = RandomForestClassifier(100, n_jobs=CORES, random_state=0).fit(cultures.values, cultures.labels)

    def script() -> None:
        np.bincount(forest.predict(FlowData(str(path)).as_array(preprocess=False)[:, :-1]))

    return rates(count / 1e6, race({"forest": script}, rig.repeats, warm_up=False))["forest"]


def medium_files(rig: Rig) -> Iterator[Row]:
    """Each file is a sample, to which the model is adapted. One file of all the events is adapted to once."""
    files, each, folder = max(round(200 * rig.scale), 20), 100_000, rig.scratch / "medium"
    for number in range(files):
        rig.write(folder / f"{number:04}.fcs", each, offset=number * each / SHIP_RATE)
    one = rig.write(rig.scratch / "one.fcs", files * each)
    seconds = race({OURS: lambda: rig.replay(folder), "one file": lambda: rig.replay(one)}, rig.repeats)
    case = f"run --replay, {files:,} files of {each:,} events"
    yield Row(case, "million events/s", rates(files * each / 1e6, seconds), limits=["one file"])
    shutil.rmtree(folder)
    one.unlink()


def small_files(rig: Rig) -> Iterator[Row]:
    files, each, folder = max(round(1000 * rig.scale), 100), 10_000, rig.scratch / "small"
    for number in range(files):
        rig.write(folder / f"{number:04}.fcs", each, offset=number * each / SHIP_RATE)
    one = rig.write(rig.scratch / "one.fcs", files * each)

    def replay(path: Path) -> None:
        with tempfile.TemporaryDirectory(dir=rig.scratch) as store:
            phytostream("run", "--model", rig.model_file, "--store", store, "--replay", path)

    seconds = race(
        {OURS: lambda: replay(folder), "one file": lambda: replay(one)}, rig.repeats, warm_up=False
    )
    case = f"{files:,} files of {each:,} events"
    yield Row(f"run --replay, {case}", "s", seconds, higher_is_better=False, limits=["one file"])

    watched = rig.scratch / "watched"
    watched.mkdir()
    with rig.live("--watch", watched, *LISTEN) as live:
        began = time.perf_counter()
        folder.rename(watched / "new")
        while live.stored() < files * each:
            time.sleep(0.05)
        waited = time.perf_counter() - began
    yield Row(f"run --watch, {case}, with 2 s to settle", "s", {OURS: [waited]}, higher_is_better=False)
    shutil.rmtree(watched)
    one.unlink()


def latency(rig: Rig) -> Iterator[Row]:
    """From just before `Sender.send` until a subscriber has the labels."""
    size, batches = SHIP_RATE // 100, round(2000 * max(rig.scale, 0.15))
    with (
        rig.live("--publish", "tcp://127.0.0.1:*", *LISTEN) as live,
        zmq.Context.instance().socket(zmq.SUB) as labels,
        Sender(live.endpoints["listening"], rig.model.channels, spool=rig.scratch / "spool") as sender,
    ):
        labels.subscribe(b"labels")
        labels.connect(live.endpoints["publishing"])
        time.sleep(1)
        sent, delays = np.empty(batches), np.full(batches, np.inf)
        began, used = time.perf_counter(), sum(live.process.cpu_times()[:2])
        for number in range(batches):
            sent[number] = time.perf_counter()
            sender.send(rig.events[number % 1000 * size :][:size], seconds=0.01, volume_ml=5e-5)
            due = began + (number + 1) / 100 + (number + 1 == batches)
            while labels.poll(max(due - time.perf_counter(), 0) * 1000):
                _, header, frame = labels.recv_multipart()
                first = json.loads(header)["first"] // size
                answered = slice(first, first + len(frame) // 2 // size)
                delays[answered] = time.perf_counter() - sent[answered]
            time.sleep(max(due - time.perf_counter(), 0))
        load = (sum(live.process.cpu_times()[:2]) - used) / (batches / 100)
        megabytes = live.process.memory_info().rss / 1e6
        sender.flush()
        assert live.stored() == batches * size
    for what, unit, value in (
        ("median latency", "ms", 1000 * np.median(delays)),
        ("99th percentile of latency", "ms", 1000 * np.quantile(delays, 0.99, method="higher")),
        ("processor", "% of a core", 100 * load),
        ("memory", "MB", megabytes),
    ):
        yield Row(f"40,000 events/s in 10 ms batches: {what}", unit, {OURS: [value]}, higher_is_better=False)


def small_batches(rig: Rig) -> Iterator[Row]:
    """As fast as `Sender` can, until the last acknowledgement."""
    batches = round(100_000 * max(rig.scale, 0.1))
    with rig.live(*LISTEN) as live:

        def send(size: int) -> None:
            with Sender(
                live.endpoints["listening"], rig.model.channels, spool=rig.scratch / "spool"
            ) as sender:
                for number in range(batches):
                    first = number % 4096 * size
                    sender.send(rig.events[first : first + size], time=START.timestamp() + number / 1000)

        for size, case in ((64, "batches of 64"), (1, "single events")):
            seconds = race({OURS: lambda size=size: send(size)}, rig.repeats, warm_up=False)
            yield Row(
                f"Sender to run --listen, {case}", "thousand events/s", rates(batches * size / 1e3, seconds)
            )
        assert live.stored() == 65 * batches * rig.repeats


def memory(rig: Rig) -> Iterator[Row]:
    """One stream, recorded, measured as it passes each mark."""
    block, sent = rig.events[:SHIP_RATE], 0
    with (
        rig.live(*LISTEN) as live,
        Sender(live.endpoints["listening"], rig.model.channels, spool=rig.scratch / "spool") as sender,
    ):
        for mark in (10e6 * rig.scale, 100e6 * rig.scale):
            while sent < mark:
                sender.send(block, time=START.timestamp() + sent / SHIP_RATE, seconds=1, volume_ml=0.005)
                sent += len(block)
                if sent % (10 * SHIP_RATE) == 0:
                    sender.flush()
            sender.flush()
            assert live.stored() == sent
            megabytes = {OURS: [live.process.memory_info().rss / 1e6]}
            yield Row(
                f"run --listen, after {mark / 1e6:g} million events", "MB", megabytes, higher_is_better=False
            )


def long_cruise(rig: Rig) -> Iterator[Row]:
    """One-minute windows of 300 events, in a file for each day."""
    days, store = max(round(30 * rig.scale), 2), rig.scratch / "cruise store"
    for day in range(days):
        rig.write(rig.scratch / "cruise" / f"{day:02}.fcs", 5 * 86_400, rate=5, offset=day * 86_400)
    arguments = command(
        "run", "--model", rig.model_file, "--store", store, "--replay", rig.scratch / "cruise"
    )
    began, sizes = time.perf_counter(), []
    with psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            sizes.append(process.memory_info().rss / 1e6)
            time.sleep(0.05)
    case = f"{days}-day cruise of 1-minute windows"
    yield Row(f"{case}: replay", "s", {OURS: [time.perf_counter() - began]}, higher_is_better=False)
    peaks = {OURS: [max(sizes)], "first third": [max(sizes[: len(sizes) // 3])]}
    yield Row(f"{case}: peak memory", "MB", peaks, higher_is_better=False, limits=["first third"])
    for suffix in ("csv", "parquet"):
        output = rig.scratch / f"export.{suffix}"
        seconds = race(
            {OURS: lambda o=output: phytostream("export", store, "-o", o)}, rig.repeats, warm_up=False
        )
        yield Row(f"{case}: export to {suffix}", "s", seconds, higher_is_better=False)


def large_store(rig: Rig) -> Iterator[Row]:
    """A sample for each minute, of which the last day is exported."""
    days, store = max(round(139 * rig.scale), 2), rig.scratch / "large store"
    last_day = datetime.fromtimestamp(fill_store(store, rig.model, days), UTC) - timedelta(days=1)
    for by in ("window", "sample"):
        options = ("--by", by, "--start", last_day.isoformat(), "-o", rig.scratch / "day.csv")
        seconds = race({OURS: partial(phytostream, "export", store, *options)}, rig.repeats)
        case = f"store of {days * 1440:,} samples: export of a day by {by}, whole command"
        yield Row(case, "s", seconds, higher_is_better=False)
