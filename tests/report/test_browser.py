"""The pages in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from bayescompare import report

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.mark.parametrize("name", ["full_comparison", "awkward_comparison", "sine_selection"])
def test_every_figure_shows_without_errors_or_requests(browser, name, request, tmp_path, awkward_names):
    result = request.getfixturevalue(name)
    path = report.write_report(result, tmp_path / "report.html")
    assert path.stat().st_size < 3_000_000
    page, complaints, requests = browser.new_context(offline=True).new_page(), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda sent: requests.append(sent.url))
    page.goto(path.as_uri())
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        shown = page.evaluate("[...document.images].map(image => image.naturalWidth > 0 && image.width > 300)")
        assert shown == [True] * len(report.build_document(result).plots)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    if name == "awkward_comparison":
        assert set(page.locator("td").all_inner_texts()) >= set(awkward_names)
        assert page.title() == "Comparison of methods: 价格 $y$ <i>"
        assert page.locator("script, i").count() == 0
