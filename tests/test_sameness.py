"""What counts as the same thing, on pages that Chromium draws."""

from random import Random

import cv2
import numpy as np
import pytest
from screens import ASSETS, assert_at, label, page_of, painting, shoot
from test_right_answers import button, photo, words
from web import render

import d2faster
from d2faster.synthetic.devices import inverted
from d2faster.synthetic.scenes import Scene
from d2faster.synthetic.shots import Source
from d2faster.synthetic.sightings import sightings

themes = pytest.mark.parametrize("dark", [False, True])
FORCED_DARK = "<style>html { background: #fff; filter: invert(0.9) hue-rotate(180deg) }</style>"
POINTER = (
    '<svg viewBox="0 0 24 24" style="position: absolute; left: 52px; top: 24px">'
    '<path d="M2 1v17l4-4 3 7 3-1-3-7h6z" fill=#fff stroke=#000 /></svg>'
)


def not_yet(reason):
    return pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)


def disc(size, background):
    return f"width: {size}px; height: {size}px; border-radius: 50%; background: {background}"


def gem(color, more=""):
    shading = f"radial-gradient(circle at 35% 30%, #fff, {color} 35%, #000 130%)"
    return f"<div class=x style='{disc(44, shading)}; margin: 24px'>{more}</div>"


def bar(percent):
    fill = f"<div style='width: {percent}%; height: 14px; background: #2a4'></div>"
    return (
        f"<div class=x style='width: 260px; margin: 20px'>Copying files<div style='background: #ccc'>{fill}</div></div>"
    )


def status(color):
    light = f"<span style='display: inline-block; {disc(11, color)}'></span>"
    return f"<p class=x style='width: 300px; margin: 20px'>{light} Mail relay, second site</p>"


def check_only_the_same_is_found(browser, wanted, other, dark=False):
    template = render(browser, wanted, 3).crop()
    assert d2faster.locate(template, render(browser, other, dark=dark).pixels) is None
    both = render(browser, other + wanted, dark=dark)
    matches = d2faster.locate_all(template, both.pixels)
    assert len(matches) == 1
    assert_at(matches[0], both.boxes[1])


@themes
@pytest.mark.parametrize(
    "labels",
    [
        ("Pay $10.00", "Pay $1000"),
        ("Pay $1000", "Pay $10.00"),
        ("25.00", "-25.00"),
        ("0 errors", "10 errors"),
        ("connected", "Disconnected"),
        ("Change +4%", "Change -4%"),
        ("バス", "パス"),
        pytest.param(("土地", "士地"), marks=not_yet("the length of one stroke passes for another font")),
        ("未读", "末读"),
        ("modern", "modem"),
    ],
)
def test_one_mark_makes_another_label(browser, labels, dark):
    check_only_the_same_is_found(browser, words(labels[0]), words(labels[1]), dark)


@pytest.mark.parametrize("labels", [("résumé", "resume"), ("não", "nao"), ("Zuruck", "Zurück")])
def test_an_accent_counts_in_small_text_on_the_same_device(browser, labels):
    source, screen = (render(browser, button(text, "style='font-size: 13px'"), 1) for text in labels)
    assert d2faster.locate(source.crop(), screen.pixels) is None


@pytest.mark.parametrize(
    ("wanted", "other"),
    [(gem("#d22"), gem("#24d")), (status("#2a4"), status("#d22")), (bar(90), bar(30)), (bar(100), bar(0))],
    ids=["gem", "light", "bar", "empty bar"],
)
def test_the_colour_of_a_solid_shape_and_the_amount_of_a_bar_are_content(browser, wanted, other):
    check_only_the_same_is_found(browser, wanted, other)


def test_things_on_top_leave_it_what_it_is(browser):
    badge = f"<div style='float: right; {disc(16, '#e22')}; color: #fff; font-size: 12px; text-align: center'>3</div>"
    for plain, covered in ((button("Continue"), button("Continue") + POINTER), (gem("#24d"), gem("#24d", badge))):
        screen = render(browser, covered)
        match = d2faster.locate(render(browser, plain, 3).crop(), screen.pixels, same_state=True, strict_colors=True)
        assert_at(match, screen.boxes[0])
        assert match.covered
    assert d2faster.locate(screen.crop(), render(browser, gem("#24d"), 3).pixels) is None


def test_a_caret_is_no_content(browser):
    field = "<div class=x style='border: 1px solid; margin: 20px; padding: 8px; color: #777'><span style='{}'>Search"
    plain, focused = (
        render(browser, field.format(style), scale) for style, scale in (("", 3), ("box-shadow: -1px 0 #000", 2))
    )
    assert_at(d2faster.locate(plain.crop(), focused.pixels), focused.boxes[0])
    assert_at(d2faster.locate(focused.crop(), plain.pixels), plain.boxes[0])


@pytest.mark.parametrize(
    "thing", [gem("#d22"), button("Continue", "style='background: #0009; font-size: 22px'")], ids=["sprite", "button"]
)
def test_new_scenery_changes_nothing(browser, thing):
    source, screen = (
        render(browser, f"<body style='padding: 90px; background: {photo(seed)} 0 0 / 1400px'>{thing}", scale)
        for seed, scale in ((0, 2), (1, 1.5))
    )
    match = d2faster.locate(source.crop(), screen.pixels, same_state=True)
    assert_at(match, screen.boxes[0], least_iou=0.7)


@pytest.mark.parametrize(
    ("shown", "dark", "state"),
    [
        (button("Pay now"), True, "same"),
        (button("Pay now", "style=opacity:.4"), False, "dimmed"),
        (button("Pay now") + "<div style='position: fixed; inset: 0; background: #0008'>", False, "dimmed"),
        (button("Pay now", "style='outline: 2px solid #000; outline-offset: 1px'"), False, "changed"),
    ],
    ids=["dark theme", "disabled", "behind a dialog", "focused"],
)
def test_a_state_is_told_from_a_theme(browser, shown, dark, state):
    template, screen = render(browser, button("Pay now"), 3).crop(), render(browser, shown, dark=dark).pixels
    assert d2faster.locate(template, screen).state == state
    assert (d2faster.locate(template, screen, same_state=True) is None) == (state != "same")


@pytest.mark.parametrize("degrees", [30, 60, 115, 180, 250, 300])
def test_loose_finds_a_spinner_in_another_frame_and_nothing_else(degrees):
    def frame(degrees):
        screen = np.full((300, 400, 3), 250, np.uint8)
        screen[200:] = painting(0, 100, 400)
        cv2.circle(screen, (200, 100), 24, (215, 215, 215), 6, cv2.LINE_AA)
        return cv2.ellipse(screen, (200, 100), (24, 24), degrees, 0, 110, (30, 110, 230), 6, cv2.LINE_AA)

    box = d2faster.Box(168, 68, 64, 64)
    assert_at(d2faster.locate(box.crop(frame(0)), frame(degrees), loose=True), box, least_iou=0.6)
    assert d2faster.locate(box.crop(frame(0)), frame(0)[150:], loose=True) is None


def test_a_template_saved_in_grey_says_nothing_of_colours(browser):
    template, screen = (
        cv2.cvtColor(render(browser, gem("#d22"), 3).crop(), cv2.COLOR_RGB2GRAY),
        render(browser, gem("#d22")),
    )
    match = d2faster.locate(template, screen.pixels, same_state=True)
    assert_at(match, screen.boxes[0])


def test_drawn_scenes_are_seeded_and_hold_every_kind_of_truth():
    def seen(seed):
        rng = Random(seed)
        return list(sightings(Scene(rng, Source(rng, ASSETS))))

    truths = [one.truth for seed in range(12) for one in seen(seed)]
    assert [one.box for one in seen(3)] == [one.box for one in seen(3)]
    assert {truth.state for truth in truths} == {None, "same", "changed", "dimmed"}
    for quality in ("same", "alike", "covered", "recolored", "alone"):
        assert {True, False} <= {getattr(truth, quality) for truth in truths}


def test_an_edge_of_hue_alone_is_seen(browser):
    def alarm(text):  # the two colours are about equally light
        return f"<p class=x style='width: 110px; margin: 20px; color: #ff3c3c; background: #0aa84a'>{text}</p>"

    body = "<body style='background: #0aa84a'>"
    template, screen = (render(browser, body + alarm("Alarm 35") + alarm("Alarm 86"), scale) for scale in (3, 2))
    template = template.crop(1)
    assert np.ptp(cv2.cvtColor(template, cv2.COLOR_RGB2GRAY)) < 20
    (match,) = d2faster.locate_all(template, screen.pixels)
    assert_at(match, screen.boxes[1])


@pytest.mark.parametrize(("white", "black"), ["♕♛", "♙♟", "♘♞"])
def test_the_opponents_piece_is_another_piece(browser, white, black):
    def square(fill):  # the solid glyph gives the body, and the hollow one its lines
        body = f"<span style='position: absolute; color: {fill}'>{black}\ufe0e</span>"
        lines = f"<span style='position: relative; color: #000'>{white}</span>"
        style = "font: 52px/60px DejaVu Sans; width: 47px; padding: 0 7px; margin: 20px; background: #eed"
        return f"<div class=x style='{style}'>{body}{lines}</div>"

    check_only_the_same_is_found(browser, square("#fff"), square("#444"))


@pytest.mark.parametrize("percent", [90, 60])
def test_a_bare_bar_is_not_found_in_the_fill_of_another(browser, percent):
    def bare(percent):
        fill = f"<div style='width: {percent}%; height: 20px; background: #1a3'></div>"
        return f"<div class=x style='width: 300px; margin: 20px; border: 1px solid #bbb; background: #eee'>{fill}</div>"

    check_only_the_same_is_found(browser, bare(100), bare(percent))


def test_an_inverted_menu_entry_is_another_state_and_no_theme(browser):
    def menu(selected):
        entries = ["Start the installer", "Check the disks", "Power off"]
        styles = ["background: #aaa; color: #000" * (number == selected) for number in range(3)]
        rows = (
            f"<div style='padding: 8px; {style}'><b class=x>{entry}</b></div>"
            for entry, style in zip(entries, styles, strict=True)
        )
        return "<body style='background: #111; color: #eee'>" + "".join(rows)

    template = render(browser, menu(1), 3).crop(1)
    assert d2faster.locate(template, render(browser, menu(1)).pixels, same_state=True)
    assert d2faster.locate(template, render(browser, menu(0)).pixels).state == "changed"


def test_an_empty_field_in_the_dark_theme_is_not_dimmed(browser):
    field = "<input class=x style='width: 200px' placeholder='Your full name'>"
    match = d2faster.locate(render(browser, field, 3).crop(), render(browser, field, dark=True).pixels)
    assert match.state == "same"


@pytest.mark.parametrize(
    "ground", ["#1aba9a", "#777", "#a0a0a0", pytest.param("#5fb878", marks=not_yet("it passes for a disabled tile"))]
)
def test_a_forced_dark_mode_is_a_theme_though_a_ground_hardly_changes(browser, ground):
    style = f"background: {ground}; color: #fff; font: 20px/44px sans-serif; text-align: center; width: 44px"
    tile = f"<div class=x style='{style}; margin: 20px; border-radius: 4px'>Go</div>"
    match = d2faster.locate(render(browser, tile, 3).crop(), render(browser, FORCED_DARK + tile).pixels)
    assert match.state == "same"


def test_the_drawn_forced_dark_mode_is_about_the_browsers(browser):
    colors = {"paper": (255, 255, 255), "ink": (30, 30, 30), "accent": (95, 184, 120), "link": (70, 110, 200)}
    patches = "".join(f"<p class=x style='height: 30px; background: rgb{color}'>" for color in colors.values())
    screen = render(browser, FORCED_DARK + patches)
    shown = [np.median(screen.crop(index), axis=(0, 1)) for index in range(len(colors))]
    np.testing.assert_allclose(list(inverted(colors, 0.8).values()), shown, atol=20)


def test_a_buttons_corners_stay_with_it_beside_another(browser):
    style = "style='background: #fff; color: #000; border-radius: 12px; padding: 22px 18px; margin: 3px'"
    body = "<body style='background: #222'>" + "".join(button(text, style) for text in ("home", "search", "back"))
    screen = render(browser, body)
    for index in range(3):
        assert_at(d2faster.locate(render(browser, body, 3).crop(index), screen.pixels), screen.boxes[index])


@pytest.mark.parametrize("hidden", [0.2, 0.5])
def test_a_cover_on_the_digit_that_matters_leaves_no_match(browser, hidden):
    cover = f"<div style='position: absolute; inset: -4px {1 - hidden:.0%} -4px 0; background: #c22'></div>"
    plain = "<div class=x style='position: relative; width: fit-content; margin: 20px'>3 items"
    assert d2faster.locate(render(browser, plain, 3).crop(), render(browser, plain + cover).pixels) is None


def test_a_pointer_that_leaves_a_sliver_of_a_digit_leaves_no_match():
    shot = shoot(page_of(label("3 items", 60, size=20), height=200))
    arrow = np.add([(4, 2), (4, 58), (44, 42)], shot.box(0)[:2]).astype(np.int32)
    assert d2faster.locate(shot.crop(0), cv2.fillPoly(shot.pixels.copy(), [arrow], (200, 30, 30))) is None
