"""Captures the demo pages of npm packages in Chromium, with the truth from their DOM."""

import base64
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from playwright.sync_api import Page, sync_playwright

from benchmarks.apps.cases import Capture, Widget
from d2faster.geometry import Box
from d2faster.images import load_image

PHONES = [(360, 640, 2), (360, 780, 3), (393, 800, 2.75), (411, 823, 3.5), (412, 860, 2.625), (375, 667, 2)]
DESKTOPS = [(1024, 768, 1), (1280, 720, 1), (1366, 768, 1), (1280, 720, 1.5), (1440, 900, 1), (1100, 700, 2)]
FONTS = ["Roboto", "Open Sans", "Noto Sans", "Liberation Sans", "Cantarell", "DejaVu Sans"]
STILL = "*, ::before, ::after { animation: none !important; transition: none !important; caret-color: transparent }"
DARK = "html { filter: invert(0.9) hue-rotate(180deg); background: #fff } img { filter: invert(1) hue-rotate(180deg) }"
FLAGS = ["--disable-gpu", "--disable-background-networking", "--allow-file-access-from-files", "--hide-scrollbars"]


class App(NamedTuple):
    package: str
    pages: str
    most_pages: int


APPS = {
    "training": {
        "uikit": App("uikit@3.21.0", "tests/*.html", 36),
        "semantic": App("semantic-ui@2.5.0", "examples/**/*.html", 22),
        "paper-kit": App("paper-kit-2@2.1.0", "**/*.html", 6),
        "agency": App("startbootstrap-agency@7.0.12", "dist/*.html", 1),
        "98": App("98.css@0.1.21", "dist/*.html", 1),
    },
    "unseen": {
        "gentelella": App("gentelella@1.4.0", "production/*.html", 14),
        "spectre": App("spectre.css@0.5.9", "docs/[ce]*s/*.html", 10),
        "material": App("material-dashboard@3.0.9", "pages/*.html", 9),
        "layui": App("layui-src@2.6.8", "examples/*.html", 8),
        "ratchet": App("ratchet-npm@2.0.4", "docs/examples/*/*.html", 5),
    },
}


def web_screens(split: str, downloads: Path) -> Iterator[tuple[str, dict[str, Capture]]]:
    """Each screen's app, and its captures by what changed."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for name, app in APPS[split].items():
            files = sorted(_download(app.package, downloads / name).glob(app.pages))
            for number, file in enumerate(Random(name).sample(files, min(len(files), app.most_pages))):
                with browser.new_page(offline=True) as page:
                    page.goto(file.resolve().as_uri())
                    page.add_style_tag(content=STILL)
                    page.add_script_tag(path=Path(__file__).with_name("widgets.js"))
                    yield name, dict(_captures(page, f"{name}-{number}"))


def _download(package: str, folder: Path) -> Path:
    if not (folder / "package").is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["npm", "pack", "--silent", package], cwd=folder, text=True).strip()
        with tarfile.open(folder / archive) as files:
            files.extractall(folder, filter="data")
    return folder / "package"


def _captures(page: Page, name: str) -> Iterator[tuple[str, Capture]]:
    rng, devtools = Random(name), page.context.new_cdp_session(page)
    devices, place = rng.choice([PHONES, PHONES, DESKTOPS]), rng.uniform(0.05, 0.9)

    def capture(change: str) -> tuple[str, Capture]:
        width, height, density = rng.choice(devices)
        metrics = {"width": width, "height": height, "deviceScaleFactor": density, "mobile": False}
        devtools.send("Emulation.setDeviceMetricsOverride", metrics)
        page.wait_for_timeout(300)  # scripts lay the page out again
        page.evaluate("share => d2faster.scrollTo(share)", place)
        if change == "state":
            page.mouse.move(width / 2, height / 2)
        page.wait_for_timeout(250)
        before = page.evaluate("d2faster.widgets()")
        shot = devtools.send("Page.captureScreenshot", {"optimizeForSpeed": True})["data"]
        widgets = [
            Widget(one["key"], one["kind"], tuple(one["content"]), box, one["whole"] and one in before)
            for one in page.evaluate("d2faster.widgets()")
            if (box := Box.from_edges(*(edge * density for edge in one["edges"]))).area
        ]
        return change, Capture(f"{name}-{change}", load_image(base64.b64decode(shot), "RGB"), density, widgets)

    page.evaluate("family => d2faster.setFont(family)", font := rng.choice(FONTS))
    yield capture("source")
    yield capture("device")
    dark = page.add_style_tag(content=DARK)
    yield capture("theme")
    dark.evaluate("style => style.remove()")
    page.evaluate("getSelection().selectAllChildren(document.body)")
    yield capture("state")
    page.evaluate("getSelection().empty()")
    page.evaluate("family => d2faster.setFont(family)", rng.choice([other for other in FONTS if other != font]))
    yield capture("font")
    page.evaluate("family => d2faster.setFont(family)", font)
    page.evaluate("seed => d2faster.makeLookAlikes(seed)", rng.randrange(1, 2**30))
    yield capture("lookalike")
