"""Headless Chromium, with a record of everything that a page ought not to do."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

HOSTILE = "<img src=x onerror=alert(1)>"
PATIENCE_MS = 90_000


@pytest.fixture(scope="module")  # no wider: Playwright keeps an event loop running in this thread
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def visiting(browser, url, width=1400, height=900, expected=()):
    """Yield the page. Then fail on any dialog, console error, injected image or request outside `url`."""
    faults = []

    def requested(request):
        if not request.url.startswith((url.partition("#")[0], "data:", "blob:")):
            faults.append(f"request: {request.url}")

    def watch(page):
        page.on("pageerror", lambda error: faults.append(f"error: {error}"))
        page.on("console", lambda line: line.type == "error" and faults.append(f"console: {line.text}"))
        page.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))

    # A zone far from UTC shows up any time that is wrongly taken as local.
    with browser.new_context(
        viewport={"width": width, "height": height}, timezone_id="Asia/Tokyo"
    ) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", requested)
        context.on("page", watch)
        page = context.new_page()
        page.goto(url)
        yield page
        assert page.locator("[onerror]").count() == 0
    assert [fault for fault in faults if not any(text in fault for text in expected)] == []
