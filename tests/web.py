"""Real pages in Chromium, with the truth from their DOM."""

import io
import os
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

from d2faster import Box

QUIET_CHROMIUM = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
STYLE = """<meta charset=utf-8><meta name=viewport content="width=device-width"><style>
:root { color-scheme: light dark; font: 16px "Liberation Sans", "WenQuanYi Micro Hei" }
button { font: inherit; color: #fff; background: #1a73e8; border: 0; border-radius: 6px;
         padding: 10px 18px; margin: 8px }
button:disabled { color: #999; background: #ddd }
svg, input { margin: 11px; width: 24px; height: 24px }
</style>"""


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}; tests/install_programs.sh installs it")


def chrome(*flags, **experimental):
    """Selenium's driver."""
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in ["--headless", "--window-size=600,700", *QUIET_CHROMIUM, *as_root, *flags]:
        options.add_argument(flag)
    for name, value in experimental.items():
        options.add_experimental_option(name, value)
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


@dataclass
class Rendered:
    pixels: np.ndarray
    boxes: list  # of the elements of class x

    def crop(self, index=0):
        return self.boxes[index].crop(self.pixels).copy()


def render(browser, body, scale=2, size=(400, 600), dark=False, transparent=False):
    viewport, scheme = {"width": size[0], "height": size[1]}, "dark" if dark else "light"
    with browser.new_page(viewport=viewport, device_scale_factor=scale, color_scheme=scheme) as page:
        page.set_content(STYLE + body)
        edges = page.locator(".x").evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
        image = Image.open(io.BytesIO(page.screenshot(omit_background=transparent)))
    sides = "left", "top", "right", "bottom"
    boxes = [Box.from_edges(*(scale * one[side] for side in sides)).padded(round(3 * scale)) for one in edges]
    return Rendered(np.asarray(image.convert("RGBA" if transparent else "RGB")), boxes)
