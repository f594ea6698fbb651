"""One flow on three devices in both themes, with templates that were cropped once on a fourth.

pytest examples --d2faster-report=report.html --d2faster-artifacts=failures
"""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from d2faster import Screen, Text

SHOP, CROPS = Path(__file__).with_name("shop.html").as_uri(), Path(__file__).with_name("templates")


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium") or pytest.skip("needs Chromium"))


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("device", ["Pixel 7", "iPad Mini", "Desktop Chrome"])
def test_ordering_tea(playwright, browser, assert_visible, assert_not_visible, device, theme):
    with browser.new_page(**playwright.devices[device], color_scheme=theme) as page:
        page.goto(SHOP)
        screen = Screen(page)

        screen.tap(CROPS / "add.png", index=1, count=2)  # the second of many identical buttons: Sencha
        screen.swipe("up")
        screen.scroll_to(Text("Yunnan"))
        screen.tap(CROPS / "add.png", right_of=Text("Yunnan"), count=3)
        screen.tap(CROPS / "basket.png")

        if playwright.devices[device]["has_touch"]:  # a long press removes a line, and so does a right click
            screen.tap(Text("2 bags of Sencha"), hold=0.6)
        else:
            screen.tap(screen.hover(Text("2 bags of Sencha")), button="right")
        assert_not_visible(Text("Sencha"), screen, "only Yunnan is left", steady=0)

        screen.drag(CROPS / "coupon.png", Text("Total: $12"))
        assert screen.read(screen.wait(Text("Total: $6"), below=CROPS / "coupon.png")) == "Total: $6"

        screen.type("Tea & Co's", into=CROPS / "customer.png")
        screen.press("Enter")
        screen.tap(CROPS / "pay.png")  # waits until it is no longer greyed out
        screen.wait_gone(CROPS / "spinner.png")
        screen.wait_still(steady=0.2)
        assert_visible(Text("Thank you, Tea & Co's"), screen, "the order is confirmed", timeout=0)
