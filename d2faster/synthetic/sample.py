"""A small, legible app for the demo."""

from random import Random

from d2faster.synthetic.assets import load_assets
from d2faster.synthetic.devices import Device, random_theme
from d2faster.synthetic.page import Guide, Icon, Page, Panel, Picture, Text
from d2faster.synthetic.painting import Screenshot, paint

SETTINGS = ("Notifications", "Location", "Back up photos", "Use mobile data")


def sample_screens() -> tuple[Screenshot, Screenshot, int]:
    """One page on a small light phone and a large dark one, and the index of a button among look-alikes."""
    assets = load_assets()
    font, left, middle, right = assets.fonts["latin"][0], Guide(0, 16), Guide(0.5), Guide(1, -16)
    page = Page(640)
    page.add("text", Text("Settings", font, 28, left, 44))
    page.add("card", Panel(left, right, 80, 160, "surface", "line", 10), Picture(3, 52, 52, left.moved(42), 120, 26),
             Text("Signed in on 3 devices", font, 16, left.moved(84), 120))  # fmt: skip
    for index, label in enumerate(SETTINGS):
        top, on = 180 + 56 * index, index % 2
        switch = Icon(assets.controls, 4 + on, 40, right.moved(-34), top + 25, "link" if on else "muted")
        row = Panel(left, right, top, top + 50, "surface", "line", 6)
        page.add("row", row, Text(label, font, 16, left.moved(14), top + 25), switch)
    buttons = [
        page.add(
            "button",
            Panel(left, right, top, top + 48, "accent0", None, 24),
            Text(f"Delete item {number}", font, 17, middle, top + 24, "on_accent0", 0.5),
        )
        for number, top in zip((3, 8, 9), range(430, 600, 62), strict=True)
    ]
    light = Device(360, 2, random_theme(Random(5), dark=False))
    dark = Device(411, 3.5, random_theme(Random(2), dark=True))
    return paint(page, light, assets), paint(page, dark, assets), buttons[1]
