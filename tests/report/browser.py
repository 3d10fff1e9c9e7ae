"""Headless Chromium, with a record of everything that a page ought not to do."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

HOSTILE = "<img src=x onerror=alert(1)>"
PATIENCE_MS = 90_000
# Each of these starts a process that no test needs.
FLAGS = [
    "--disable-gpu",
    "--disable-features=SpareRendererForSitePerProcess,WebUIOmniboxPopup,PreloadTopChromeWebUI",
]


@pytest.fixture(scope="module")  # no wider: Playwright keeps an event loop running in this thread
def browser():
    """One window, as opening another takes longer than most tests."""
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # A zone far from UTC shows up any time that is wrongly taken as local.
        window = playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_context(
            timezone_id="Asia/Tokyo"
        )
        window.set_default_timeout(PATIENCE_MS)
        window.new_page()
        yield window


@contextmanager
def visiting(browser, url, width=1400, height=900, expected=()):
    """Yield the page. Then fail on any dialog, console error, injected image or request outside `url`."""
    faults, page, own = [], browser.pages[0], (url, "data:", "blob:")
    listeners = {
        "request": lambda request: request.url.startswith(own) or faults.append(f"request: {request.url}"),
        "weberror": lambda failure: faults.append(f"error: {failure.error}"),
        "console": lambda line: line.type == "error" and faults.append(f"console: {line.text}"),
        "dialog": lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()),
    }
    for event, listener in listeners.items():
        browser.on(event, listener)
    try:
        page.set_viewport_size({"width": width, "height": height})
        page.goto(url)
        yield page
        assert page.locator("[onerror]").count() == 0
    finally:
        for event, listener in listeners.items():
            browser.remove_listener(event, listener)
        page.goto("about:blank")
    assert [fault for fault in faults if not any(text in fault for text in expected)] == []
