"""Checks that any page should pass."""

from axe_playwright_python.sync_playwright import Axe

SMALL_TARGETS = """
[...document.querySelectorAll("a, button, input, select, summary, textarea")]
    .filter((each) => each.checkVisibility())
    .filter((each) => Math.min(each.getBoundingClientRect().width, each.getBoundingClientRect().height) < 44)
    .map((each) => each.outerHTML)
"""


def press(page, name, within=None):
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name).first.click()


def assert_usable(page):
    assert [v["id"] for v in Axe().run(page).response["violations"] if v["impact"] in ("serious", "critical")] == []
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(SMALL_TARGETS) == []
    page.set_viewport_size(size)
