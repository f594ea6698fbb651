"""A tap in Chromium at scale factor 3, from the capture to the click."""

import io
import shutil
import statistics
import time
from collections.abc import Callable
from functools import partial
from random import Random

import pyscreeze
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.speed.rows import Bench
from d2faster import Screen

SCALE, OTHER_SCALE = 3, 2
WIDTH, HEIGHT = 390, 800  # CSS pixels
PAGES, TAPS = 6, 5  # on each page
ROWS = 12
STYLE = """<!doctype html><meta name=viewport content="width=device-width"><style>
body { font: 16px "Liberation Sans", sans-serif; margin: 12px }
p { display: flex; justify-content: space-between; align-items: center; border-top: 1px solid #ccc; padding-top: 12px }
button { font: inherit; color: #fff; background: #1a73e8; border: 0; border-radius: 6px; padding: 8px 14px }
</style><script>var tapped; onclick = event => tapped = event.target.id</script>"""


def live(bench: Bench) -> None:
    """PyScreeze always gets a crop of the same screen, since it finds no other."""
    words = [word for word in (bench.assets_folder / "words.txt").read_text().split() if 4 <= len(word) <= 9]
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for title, source_scale in (("its own crop", SCALE), (f"a crop from scale factor {OTHER_SCALE}", OTHER_SCALE)):
            turns = [turn for _ in range(PAGES) for turn in _turns(browser, bench.rng, words, source_scale)]
            ours, theirs = (1000 * statistics.median(seconds) for seconds in zip(*turns, strict=True))
            peer = f"Playwright and PyScreeze {theirs:.0f} ({theirs / ours:.1f})"
            print(f"| Screen.tap in Chromium, {WIDTH * SCALE}x{HEIGHT * SCALE}, {title} | {ours:.1f} | | {peer} |")


def _turns(browser: Browser, rng: Random, words: list[str], source_scale: int) -> list[tuple[float, float]]:
    """Our seconds and the peer's, for some buttons of a new page. Each is a template that has not been seen before."""
    rows = (
        f"<p>{' '.join(rng.sample(words, 3))} <button id=b{row}>{rng.choice(words).title()}</button>"
        for row in range(ROWS)
    )
    html, chosen = STYLE + "".join(rows), [f"b{row}" for row in rng.sample(range(ROWS), TAPS)]
    crops = {}
    for scale in {SCALE, source_scale}:
        with _opened(browser, html, scale) as page:
            crops[scale] = [_decoded(page.locator(f"#{name}").screenshot()) for name in chosen]
    with _opened(browser, html, SCALE) as page:
        screen = Screen(page)
        return [
            (_seconds(partial(screen.tap, ours), page, name), _seconds(partial(_peer, page, theirs), page, name))
            for name, ours, theirs in zip(chosen, crops[source_scale], crops[SCALE], strict=True)
        ]


def _peer(page: Page, crop: Image.Image) -> None:
    x, y = pyscreeze.center(pyscreeze.locate(crop, _decoded(page.screenshot()), confidence=0.99))
    page.mouse.click(x / SCALE, y / SCALE)


def _seconds(tap: Callable[[], object], page: Page, button: str) -> float:
    page.evaluate("tapped = null")
    page.mouse.click(1, 1)  # so that no button has the pointer or the focus
    start = time.perf_counter()
    tap()
    seconds = time.perf_counter() - start
    if page.evaluate("tapped") != button:
        raise RuntimeError("a tap missed its button, so the times mean nothing")
    return seconds


def _opened(browser: Browser, html: str, scale: int) -> Page:
    page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, device_scale_factor=scale)
    page.set_content(html)
    return page


def _decoded(png: bytes) -> Image.Image:
    return Image.open(io.BytesIO(png)).convert("RGB")
