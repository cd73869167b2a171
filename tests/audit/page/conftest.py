import pytest
from playwright.sync_api import expect

from benchmarks.support.page import CHROMIUM, open_chromium, write_page

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no chromium on PATH")
    with open_chromium() as browser:
        yield browser


@pytest.fixture
def context(browser):
    """A fresh profile. Any script error, or request beyond the page itself, fails the test."""
    problems = []
    with browser.new_context(offline=True) as context:
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        yield context
    assert problems == []


@pytest.fixture
def show(context, tmp_path):
    def open_page(audit, **options):
        write_page(tmp_path / "report.html", audit, **options)
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return open_page
