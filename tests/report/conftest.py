import shutil

import pytest
from report.simulated import HOSTILE, TROUBLED

from sweeper.report.build import write_report


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    """One store for every simulated sweep, since making one takes seconds."""
    return tmp_path_factory.mktemp("sweeps")


@pytest.fixture(scope="session")
def troubled(out):
    return write_report(TROUBLED.fill(out), out)


@pytest.fixture(scope="session")
def hostile(out):
    return write_report(HOSTILE.fill(out), out)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Its `requests` are the addresses that it asked for, its `errors` those of the console."""
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        context.set_default_timeout(60_000)
        page.requests, page.errors = [], []
        context.on("request", lambda request: page.requests.append(request.url))
        page.on("pageerror", lambda error: page.errors.append(error.message))
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        yield page
