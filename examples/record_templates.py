"""Crops the shop's templates once, on one device. `d2faster crop` does the same by hand, for any app."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from d2faster import Box, Screen

HERE, SCALE, MARGIN = Path(__file__).absolute().parent, 2, 4

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 420, "height": 700}, device_scale_factor=SCALE)
    page.goto((HERE / "shop.html").as_uri())

    def record(name: str, selector: str) -> None:
        box = Box(*(round(value) for value in page.locator(selector).first.bounding_box().values()))
        Screen(page).record(HERE / "templates" / f"{name}.png", box.padded(MARGIN).scaled(SCALE))

    record("add", "#teas button")
    record("basket", "#basket")
    page.evaluate("basket.onclick(); pay.disabled = spinner.hidden = false; spinner.style.animation = 'none'")
    for name in ("coupon", "customer", "pay", "spinner"):
        record(name, f"#{name}")
