"""Record templates once, on one device. Then pass one test on three others, in both themes.

pytest examples --d2faster-report=report.html
"""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from d2faster import Screen

SHOP = Path(__file__).with_name("shop.html").as_uri()


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium") or pytest.skip("needs Chromium"))


@pytest.fixture(scope="module")
def crops(browser, tmp_path_factory):
    """You would crop these with any screenshot tool, and commit them."""
    folder = tmp_path_factory.mktemp("templates")
    page = browser.new_page(viewport={"width": 420, "height": 700}, device_scale_factor=2)
    page.goto(SHOP)
    for name, selector in [
        ("add", "li:nth-child(2) button"),
        ("basket", "#basket"),
        ("summary", "#summary"),
        ("pay", "#pay"),
        ("thanks", "#thanks"),
    ]:
        page.locator(selector).screenshot(path=folder / f"{name}.png")
        page.click(selector)
    return folder


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("device", ["Pixel 7", "iPad Mini", "Desktop Chrome"])
def test_ordering_tea(playwright, browser, crops, assert_visible, assert_not_visible, device, theme):
    with browser.new_page(**playwright.devices[device], color_scheme=theme) as page:
        page.goto(SHOP)
        screen = Screen(page)

        screen.tap(crops / "add.png", index=1)  # the second of three identical buttons
        screen.tap(crops / "basket.png")
        assert_visible(crops / "summary.png", screen)  # "In your basket: Sencha", and no other tea
        screen.tap(crops / "pay.png")
        assert_visible(crops / "thanks.png", screen)
        assert_not_visible(crops / "pay.png", screen)
