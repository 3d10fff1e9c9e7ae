"""The dashboard on a simulated month: how fast it loads, and what an open page costs a saturated pipeline."""

import re
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Browser, sync_playwright

from phytostream.model.recipe import Recipe
from phytostream.model.training import train
from phytostream.simulation import CHANNELS, cultures, mixture
from phytostream.transport.sender import Sender

from .cruise_store import SOURCE, fill_store
from .harness import OURS, Bench, Row, command

BATCH_EVENTS, BURST_BATCHES = 32_768, 20

# Resolves, with the milliseconds since navigation began, once the last chart has been painted.
PAINTED = """window.painted = new Promise((resolve) => {
  const check = () => document.querySelector("#track .fix")
    ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check);
  check();
})"""


def measure(bench: Bench) -> Iterator[Row]:
    chromium = shutil.which("chromium")
    if chromium is None:
        return
    days, rounds, seconds = (
        (1, 1, 3) if bench.quick else (30, 2, 65)
    )  # the page redraws at least once in 65 s
    model, store = train(cultures(34), Recipe(descent="none")), bench.scratch / "store"
    end = fill_store(store, model, days)
    model.save(bench.scratch / "ship.model")
    config = bench.scratch / "ship.toml"
    config.write_text('model = "ship.model"\nstore = "store"\nrecord = false\nlisten = "tcp://127.0.0.1:*"')
    case = f"Dashboard on {days} days of 34 taxa"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        with started(bench.scratch, "serve", store) as logged:
            loads = [load_seconds(browser, logged("dashboard at")) for _ in range(3 * rounds)]
        yield Row(f"{case}: page load, from `serve`", "s", {OURS: loads}, higher_is_better=False)

        with (
            started(bench.scratch, "run", "--config", config) as logged,
            flooding(logged("listening on"), end, bench.scratch),
        ):
            url, watched, unwatched = logged("dashboard at"), [], []
            throughput(url, 3)
            loads = [load_seconds(browser, f"{url}#range=all") for _ in range(3 * rounds)]
            for _ in range(rounds):
                unwatched.append(throughput(url, seconds))
                with browser.new_page(viewport={"width": 1920, "height": 1080}) as page:
                    page.goto(f"{url}#range=all")
                    page.wait_for_selector("#track .fix", state="attached")
                    page.wait_for_timeout(6000)  # past the first update, which comes without a rest
                    watched.append(throughput(url, seconds))
        yield Row(f"{case}: page load, from a saturated `run`", "s", {OURS: loads}, higher_is_better=False)
        samples = {OURS: watched, "no page open": unwatched}
        yield Row(f"{case}: pipeline with the page open", "M events/s", samples, limits=["no page open"])


def load_seconds(browser: Browser, url: str) -> float:
    with browser.new_page(viewport={"width": 1920, "height": 1080}) as page:
        page.add_init_script(PAINTED)
        page.goto(url)
        return page.evaluate("window.painted") / 1000


def throughput(url: str, seconds: float) -> float:
    def stored() -> tuple[float, float]:
        connection = HTTPConnection(urlsplit(url).netloc)
        connection.request("GET", "/metrics")
        counts = re.findall(rb"\nphytostream_events_total\S* (\S+)", connection.getresponse().read())
        return sum(map(float, counts)), time.perf_counter()

    before, began = stored()
    time.sleep(seconds)
    after, ended = stored()
    return (after - before) / (ended - began) / 1e6


@contextmanager
def flooding(endpoint: str, start: float, folder: Path) -> Iterator[None]:
    """Send events as fast as the pipeline takes them."""
    values, stop = mixture(BATCH_EVENTS).values, threading.Event()

    def send(spool: Path) -> None:
        began = time.monotonic()
        with Sender(endpoint, CHANNELS, source=SOURCE, spool=spool) as sender:
            while not stop.is_set():
                for _ in range(BURST_BATCHES):
                    sender.send(values, time=start + time.monotonic() - began, volume_ml=1.0)
                sender.flush()

    # While one sender waits for its acknowledgements, the others keep the pipeline busy.
    threads = [threading.Thread(target=send, args=[folder / f"spool{number}"]) for number in range(3)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


@contextmanager
def started(folder: Path, *arguments: object) -> Iterator:
    """Run a command, and yield a function that waits for the word after a phrase in its log."""
    log = folder / "log.txt"

    def logged(phrase: str) -> str:
        while not (found := re.search(rf"{phrase} (\S+)\n", log.read_text())):
            if process.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.05)
        return found[1]

    with log.open("w") as stderr:
        process = subprocess.Popen(command(*arguments, "--http", "127.0.0.1:0"), stdout=stderr, stderr=stderr)
    try:
        yield logged
    finally:
        process.terminate()
        process.wait()
