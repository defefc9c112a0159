import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a report, and afterwards asserts that it logged nothing and fetched nothing."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on(
        "request",
        lambda r: r.url.endswith("report.html") or r.url[:5] == "data:" or trouble.append(r.url),
    )

    def opened(result, width=1200):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(result.report.absolute().as_uri(), wait_until="networkidle")
        return page

    yield opened
    page.close()
    assert not trouble
