import csv
import re
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from phytostream.database.status import Alarm, Status
from phytostream.database.writer import Writer
from phytostream.jobs.board import Job, write_board
from phytostream.report.charts import bars
from phytostream.report.page import Section, write_report
from phytostream.simulation.files import write_underway
from phytostream.store.underway import attach_log
from phytostream.web.server import serving
from tests.report.browser import HOSTILE, visiting
from tests.store.water import add_file
from tests.web.ship import CRUISE, get_json, model, started, wait_for, write_samples


def marks(page, selector):
    """How many points the path has."""
    return len(re.findall("[ML]", page.locator(selector).get_attribute("d")))


def stored_windows(url):
    return [source["windows"] for source in get_json(f"{url}api/sources")]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A `run` that watches the folders of two instruments."""
    folder = tmp_path_factory.mktemp("live")
    model().save(folder / "ship.model")
    write_underway(CRUISE, folder / "underway.csv", CRUISE.samples)
    (folder / "bow").mkdir()
    (folder / "aft").mkdir()
    (folder / "ship.toml").write_text(f"""
        model = "ship.model"
        store = "store"
        watch = [{{ folder = "bow", source = "bow" }}, {{ folder = "aft", source = "{HOSTILE}" }}]
        settle = "1s"
        underway = "underway.csv"
        min_free_gb = 0
    """)
    with started(folder, "run", "--config", folder / "ship.toml") as (_, url):
        yield folder, url


@pytest.fixture
def writer(tmp_path):
    """A store of four windows, whose pipeline the test plays itself."""
    with Writer(tmp_path / "store", 60) as writer:
        for path in write_samples(tmp_path, [0, 1, 2, 5]):
            add_file(writer, path, model())
        yield writer


def test_a_live_run_fills_and_updates_the_charts_and_the_controls_work(browser, live):
    folder, url = live
    with visiting(browser, url) as page:
        expect(page.locator("#state")).to_have_text("Waiting for events")
        write_samples(folder / "bow", range(4))
        expect(page.locator("#track .fix")).to_have_count(4)
        expect(page.locator("#state")).to_have_text("Live")
        assert marks(page, "#abundance .line") == 4
        assert marks(page, "#abundance .band") == 8
        assert marks(page, "[data-flag=unknown]") == 0

        write_samples(folder / "bow", range(4, 12))  # the novel taxon arrives
        write_samples(folder / "aft", range(2), replace(CRUISE, seed=1))
        wait_for(lambda: stored_windows(url) == [2, 12])
        expect(page.locator("#track .fix")).to_have_count(12)
        expect(page.locator("#source option")).to_have_text([HOSTILE, "bow"])
        assert marks(page, "[data-flag=unknown]") >= 1
        assert marks(page, "#cytogram .unknown") > 100

        assert sorted(page.locator("#taxa .name").all_text_contents()) == sorted(model().classes)
        page.locator("#taxa button", has_text=HOSTILE).click()
        for place in ("#taxon", "#track-note", "#cytogram-key"):
            expect(page.locator(place)).to_contain_text(HOSTILE)
        page.locator("#abundance").hover(
            position={"x": page.locator("#abundance").bounding_box()["width"] - 50, "y": 50}
        )
        expect(page.locator("#tip")).to_contain_text("06:11 UTC")

        before = page.locator("#cytogram .unknown").get_attribute("d")
        page.select_option("#x", "Orange488")
        expect(page.locator("#cytogram")).to_contain_text("Orange488")
        assert page.locator("#cytogram .unknown").get_attribute("d") != before
        page.select_option("#unit", "share")
        expect(page.locator("#abundance")).to_contain_text("% of cells")

        page.select_option("#range", "custom")
        page.fill("#start", "2024-06-21T06:03")
        page.fill("#end", "2024-06-21T06:08")
        expect(page.locator("#track .fix")).to_have_count(5)
        with page.expect_download() as download:
            page.click("#download")
        rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
        assert {row["window_start"][11:16] for row in rows} == {f"06:0{minute}" for minute in range(3, 8)}

        box = page.locator("#abundance").bounding_box()
        page.mouse.move(box["x"] + 0.55 * box["width"], box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] - 5, box["y"] + 50)
        page.mouse.up()
        expect(page.locator("#track .fix")).to_have_count(2)
        page.reload()
        expect(page.locator("#track .fix")).to_have_count(2)
        expect(page.locator("#taxon")).to_have_text(HOSTILE)

        page.select_option("#source", HOSTILE)
        expect(page.locator("#abundance")).to_have_text("No events in this range.")
        page.select_option("#range", "3600")
        expect(page.locator("#track .fix")).to_have_count(2)
        expect(page.locator("#notices")).to_contain_text(f"The data of {HOSTILE} are stale")


def test_it_says_when_events_stop_when_the_run_ends_and_when_the_server_is_gone(browser, writer):
    now = time.time()
    writer.set("status", Status(True, now + 600, last_event=now - 7200, alarms=[Alarm("disk", HOSTILE, now)]))
    server = serving(writer.directory, "127.0.0.1:0")
    with visiting(browser, server.__enter__(), expected=["ERR_CONNECTION", "Failed to fetch"]) as page:
        notices = page.locator("#notices p")
        expect(notices).to_contain_text(["stale: no events have come for 2 h", HOSTILE])
        writer.set("status", Status(True, now + 600))  # restarted, with a silent instrument
        expect(notices).to_contain_text(["since the run started, so these data are stale"])
        writer.set("status", Status(True, now - 60, last_event=now - 60))  # killed: the heartbeat stops
        expect(notices).to_contain_text(["not live. They end at 2024-06-21 06:06 UTC"])
        server.__exit__(None, None, None)
        expect(notices).to_contain_text(["No connection"])


def test_a_job_links_to_its_report_and_a_failed_one_shows_its_cause(browser, writer):
    store, now = writer.directory, datetime.now(UTC)
    report = write_report(store / "analyses/1", "PCA", {}, [Section("", [bars("", [HOSTILE], [1], "")])])
    done = Job("1", HOSTILE, "done", now, findings=[HOSTILE], report=str(report))
    write_board(store, [done, Job("2", "pca", "failed", now, cause="too few windows")])
    with serving(store, "127.0.0.1:0") as url, visiting(browser, url) as page:
        expect(page.locator("#jobs")).to_contain_text("too few windows")
        with page.expect_popup() as popup:
            page.get_by_role("link", name=HOSTILE).click()
        expect(popup.value.locator(".ytick")).to_have_text(HOSTILE)
        popup.value.close()


def test_on_a_tablet_a_gap_breaks_the_line_and_the_date_line_does_not_break_the_track(
    browser, writer, tmp_path
):
    fixes = {0: 179.97, 1: 179.99, 2: -179.99, 5: -179.93}
    rows = [f"2024-06-21T06:0{minute}:30Z,-30,{east}" for minute, east in fixes.items()]
    (tmp_path / "log.csv").write_text("\n".join(["time,lat,lon", *rows]))
    attach_log(writer.directory, tmp_path / "log.csv")
    with serving(writer.directory, "127.0.0.1:0") as url, visiting(browser, url, 768, 1024) as page:
        expect(page.locator("#track .fix")).to_have_count(4)
        across = [fix.bounding_box()["x"] for fix in page.locator("#track .fix").all()]
        assert [(x - across[0]) / (across[-1] - across[0]) for x in across] == pytest.approx(
            [0, 0.2, 0.4, 1], abs=0.01
        )
        assert re.findall("[ML]", page.locator("#abundance .line").get_attribute("d")) == list("MLLM")
        assert page.evaluate("document.documentElement.scrollWidth") <= 768
