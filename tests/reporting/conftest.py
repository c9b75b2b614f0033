import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def browse(browser):
    """Open a file offline. A request for anything else is noted, and never sent."""

    def browse(path, width=1280, **device):
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **device)
        page.requests, page.errors = [], []
        page.route("http*://**", lambda route: route.abort())
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("console", lambda message: page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(error))
        page.goto(path.as_uri())
        return page

    return browse
