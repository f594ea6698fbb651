"""Look-ups on a phone, a 4K desktop and a long capture."""

from collections.abc import Callable
from itertools import count

import cv2

from benchmarks.speed.rows import Bench, in_peers_environment, print_row, row
from benchmarks.timing import afresh
from d2faster import locate, locate_all
from d2faster.geometry import Array, Box, bounds
from d2faster.synthetic.devices import Device, random_theme
from d2faster.synthetic.layout import random_page
from d2faster.synthetic.page import Page
from d2faster.synthetic.painting import paint

SCREENS = {"1080x2400": (360, 800, 3), "3840x2160": (1920, 1080, 2), "1440x20000": (360, 5000, 4)}  # dp, and density
SOURCE_DENSITY = 2.5
PEERS = "PyScreeze", "Airtest"
CLOCK = Box(40, 20, 48, 32)


def lookups(bench: Bench) -> None:
    for name, size in SCREENS.items():
        _on_screen(bench, name, *size)


def _on_screen(bench: Bench, name: str, width: int, height: int, density: float) -> None:
    theme = random_theme(bench.rng, dark=False)

    def crops(page: Page) -> tuple[Array, list[Array]]:
        pixels, boxes = paint(page, Device(width, SOURCE_DENSITY, theme), bench.assets)
        chosen = [box.padded(6) for box, widget in zip(boxes, page.widgets, strict=True) if widget.kind != "row"]
        whole = [box for box in chosen if box.intersection(bounds(pixels)) == box and 140 < box.width < 400]
        return pixels, [box.crop(pixels) for box in bench.rng.sample(whole, min(10, len(whole)))]

    page, other = (random_page(bench.rng, bench.assets, width, own) for own in (height, 800))
    screen = paint(page, Device(width, density, theme), bench.assets).pixels
    file = bench.saved("screen.png", screen)
    other_source, others = crops(other)
    absent = [one for one in others if not locate(one, screen)]  # two pages may share a word
    for title, (source, templates) in (("absent", (other_source, absent)), ("present", crops(page))):
        files = bench.saved("template.png", template := templates[0]), file
        source_file = bench.saved("source.png", source)
        peers = in_peers_environment(PEERS, *files, source_file)
        row(f"locate, {title}, {name}", afresh(locate, template, screen), ["locate", *files], peers)
        if title == "absent":
            row(f"locate, absent, a further look, {name}", _polling(template, screen.copy()), peers=peers)
        for peer in peers if title == "present" else ():
            (adapted,) = in_peers_environment([f"{peer} adapter"], *files, source_file).values()
            print_row(f"the same through the {peer} adapter", adapted, "", {peer: peers[peer]})
    if not (match := locate(template, screen)):
        raise RuntimeError(f"the template was not found on {name}, so its times mean nothing")
    peers = in_peers_environment(PEERS, files[0], source_file, source_file)
    row(f"locate, own screen, {name}", afresh(locate, template, source), ["locate", files[0], source_file], peers)
    row(
        f"locate, hinted, {name}",
        afresh(locate, template, screen, hint=match),
        ["locate", *files, "--hint", *match.box],
    )
    row(f"locate_all, {name}", afresh(locate_all, template, screen), ["locate", *files, "--all"])
    row(f"{len(templates)} templates in turn, {name}", afresh(lambda: [locate(one, screen) for one in templates]))
    row(f"best of {len(templates)} templates, {name}", afresh(locate, templates, screen))


def _polling(template: Array, screen: Array) -> Callable[[], object]:
    """A clock ticks between two looks."""
    seconds = count()

    def work() -> object:
        CLOCK.crop(screen)[:] = 255
        cv2.putText(CLOCK.crop(screen), f"{next(seconds):02}", (2, 26), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 2)
        return locate(template, screen)

    return work
