"""Measure `loose` on things that move, and `locate_all` on boards and calendars, all drawn by Chromium."""

import argparse
import base64
import calendar
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

from benchmarks.apps.web import FLAGS
from benchmarks.kenney import downloaded_art
from d2faster import Box, locate, locate_all
from d2faster.geometry import Array
from d2faster.images import load_image

WALKERS = ("female_adventurer", "female_person", "male_adventurer", "male_person", "robot", "zombie")
PIECE_SETS = (
    "items/gemBlue items/gemGreen items/gemRed items/gemYellow",
    "items/keyBlue items/keyGreen items/keyRed items/keyYellow",
    "items/coinBronze items/coinGold items/coinSilver items/star",
    "enemies/slimeBlue enemies/slimeGreen enemies/slimePurple enemies/slimeBlock",
    "enemies/bee enemies/fly enemies/fishGreen enemies/fishPink",
)
RING = "box-sizing: border-box; border-radius: 50%; width: 100%; height: 100%"
SPINNERS = (
    f"{RING}; border: 4px solid #06d; border-right-color: transparent",
    f"{RING}; border: 5px solid #ddd; border-top-color: #e33",
    f"{RING}; border: 3px solid transparent; border-top-color: #333; border-left-color: #333",
    f"{RING}; background: conic-gradient(#fff0, #2a5); mask: radial-gradient(#0000 50%, #000 53%)",
    f"{RING}; border: 5px dotted #555; mask: conic-gradient(#0002, #000)",
)
MIN_IOU = 0.5


class Drawn(NamedTuple):
    pixels: Array
    boxes: list[Box]  # of the elements of class x

    def crop(self, index: int = 0) -> Array:
        return self.boxes[index].crop(self.pixels)


def draw(browser: Browser, body: str, density: float) -> Drawn:
    with browser.new_page(viewport={"width": 760, "height": 560}, device_scale_factor=density) as page:
        page.set_content(f"<body style='font: 14px sans-serif'>{body}")
        found = page.locator(".x").evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
        pixels = load_image(page.screenshot(), "RGB")
    sides = "left", "top", "right", "bottom"
    return Drawn(pixels, [Box.from_edges(*(density * one[side] for side in sides)) for one in found])


def address(picture: Path) -> str:
    return f"data:image/{picture.suffix[1:]};base64,{base64.b64encode(picture.read_bytes()).decode()}"


def frames_found(source: Drawn, others: Iterator[Drawn]) -> Counter[str]:
    tally: Counter[str] = Counter()
    for frame in others:
        match = locate(source.crop(), frame.pixels, loose=True)
        tally["missed" if not match else "found" if match.box.iou(frame.boxes[0]) >= MIN_IOU else "elsewhere"] += 1
    return tally


def pieces_found(template: Array, screen: Drawn, expected: list[int]) -> Counter[str]:
    matches = locate_all(template, screen.pixels)
    found = sum(any(match.box.iou(screen.boxes[index]) >= MIN_IOU for match in matches) for index in expected)
    return Counter(found=found, missed=len(expected) - found, elsewhere=len(matches) - found)


def walkers(browser: Browser, art: Path, rng: Random) -> Iterator[Counter[str]]:
    def scene(name: str, frame: int, density: float) -> Drawn:
        ground, props = address(art / "backgrounds/abstract_1.jpg"), rng.sample(sorted(art.glob("items/*.png")), 8)
        row = "".join(f"<img width=80 src={address(prop)}>" for prop in props)
        walker = address(next(art.glob(f"animated_characters/{name}/*_walk{frame}.png")))
        place = f"margin: {rng.randrange(300)}px 0 0 {rng.randrange(600)}px; display: block"
        style = f"{place}; width: 84px; height: 104px; background: url({walker}) 50% 100%"
        return draw(
            browser, f"<div style='background: url({ground}); height: 540px'>{row}<p class=x style='{style}'>", density
        )

    for name in WALKERS:
        yield frames_found(scene(name, 0, 1), (scene(name, frame, rng.choice([1, 1.5])) for frame in range(1, 8)))


def spinners(browser: Browser, _: Path, rng: Random) -> Iterator[Counter[str]]:
    def page(style: str, degrees: int, density: float) -> Drawn:
        ring = f"<div style='{style}; rotate: {degrees}deg'></div>"
        form = "<h2>Orders</h2><button>Refresh</button> <input type=radio> Open <input type=radio checked> Closed ©"
        return draw(
            browser, f"{form}<div class=x style='margin: 90px; padding: 4px; width: 36px; height: 36px'>{ring}", density
        )

    for style in SPINNERS:
        turned = (page(style, degrees, rng.choice([1, 2])) for degrees in range(33, 360, 33))
        yield frames_found(page(style, 0, 2), turned)


def boards(browser: Browser, art: Path, rng: Random) -> Iterator[Counter[str]]:
    def board(pieces: list[Path], density: float) -> tuple[Drawn, list[int]]:
        kinds = [rng.randrange(len(pieces)) for _ in range(9 * 7)]
        styles = "".join(
            f".k{kind} {{ background: url({address(one)}) 50% / 58px no-repeat }}" for kind, one in enumerate(pieces)
        )
        cells = "".join(f"<div class='x k{kind}' style='height: 64px'></div>" for kind in kinds)
        squares = "repeating-conic-gradient(#486 0 25%, #597 0 50%) 0 0 / 128px 128px"
        grid = f"display: grid; width: 576px; grid-template-columns: repeat(9, 1fr); background: {squares}"
        return draw(browser, f"<style>{styles}</style><div style='{grid}'>{cells}", density), kinds

    for names in PIECE_SETS:
        pieces = [art / f"{name}.png" for name in names.split()]
        (source, own), (screen, kinds) = board(pieces, 1.5), board(pieces, rng.choice([1, 2]))
        for kind in set(own):
            yield pieces_found(
                source.crop(own.index(kind)), screen, [at for at, one in enumerate(kinds) if one == kind]
            )


def calendars(browser: Browser, _: Path, rng: Random) -> Iterator[Counter[str]]:
    months = [list(calendar.Calendar().itermonthdays(2027, month)) for month in range(1, 7)]
    days = [day for month in months for day in month]
    cell = "<div class=x style='width: 32px; line-height: 32px; text-align: center; outline: 1px solid #ddd'>{}</div>"
    grid = "<div style='display: inline-grid; grid-template-columns: repeat(7, 1fr); margin: 8px'>{}</div>"
    body = "".join(grid.format("".join(cell.format(day or "") for day in month)) for month in months)
    source = draw(browser, body, 3)
    for density in (1, 2):
        screen = draw(browser, body, density)
        for day in rng.sample(range(1, 32), 10):
            yield pieces_found(source.crop(days.index(day)), screen, [at for at, one in enumerate(days) if one == day])


def main() -> None:
    parts = {part.__name__: part for part in (walkers, spinners, boards, calendars)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    chosen = parser.parse_args().only
    with downloaded_art() as art, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        for name in chosen:
            tally = sum(parts[name](browser, art, Random(name)), Counter[str]())
            print(name, *(f"{outcome} {tally[outcome]}" for outcome in ("found", "missed", "elsewhere")), flush=True)


if __name__ == "__main__":
    main()
