"""Cases that other matchers are known to get wrong."""

import base64

import cv2
import pytest
from screens import assert_at, painting
from web import render

import d2faster
from d2faster.images import encode_image

BELL = (
    '<svg class=x viewBox="0 0 24 24" fill="{}">'
    '<path d="M12 2C8 2 6 5 6 9v5l-3 4h18l-3-4V9c0-4-2-7-6-7M9 20a3 3 0 006 0"/></svg>'
)
BADGE = (
    '<svg class=x viewBox="0 0 24 24"><circle cx=12 cy=12 r=11 fill=#d33 />'
    '<path d="M6 12l4 4 8-9" stroke=#fff stroke-width=3 fill=none /></svg>'
)
ICON = BELL.format("currentColor")
themes = pytest.mark.parametrize("dark", [False, True])


def button(text, state=""):
    return f"<button class=x {state}>{text}</button>"


def words(*texts):
    return "".join(f"<p><span class=x>{text}</span>" for text in texts)


@themes
@pytest.mark.parametrize(
    ("wanted", "shown"), [("Delete item 1", "Delete item 2"), ("Delete item 1", "Cancel"), ("Save", "Save as")]
)
def test_another_label_in_the_same_style(browser, wanted, shown, dark):
    template = render(browser, button(wanted), 3).crop()
    assert d2faster.locate(template, render(browser, button(shown), dark=dark).pixels) is None


@themes
@pytest.mark.parametrize("labels", [("账户设置", "账户设备"), ("每日任务", "每日任命"), ("알림설정", "알림설치")])
def test_a_cjk_label_that_differs_in_its_last_character(browser, labels, dark):
    source, screen = render(browser, words(*labels), 3), render(browser, words(*labels), dark=dark)
    for index in range(2):
        (match,) = d2faster.locate_all(source.crop(index), screen.pixels)
        assert_at(match, screen.boxes[index])


@pytest.mark.parametrize("rows", [20, 80])
def test_one_row_of_a_terminal_listing(browser, rows):
    lines = (f"<span class=x>-rw-r--r-- 1 ci ci 4096 Mar 12 09:41 build-{100 + n}.log</span>" for n in range(rows))
    body = "<pre style=\"font: 14px/22px 'Liberation Mono'\">" + "\n".join(lines)
    source, screen = (render(browser, body, scale, (900, 24 * rows), dark=True) for scale in (2, 1.25))
    for index in (7, rows - 2):
        match = d2faster.locate(source.crop(index), screen.pixels)
        assert_at(match, screen.boxes[index])
        assert not match.ambiguous


@themes
def test_unticked_checkboxes_among_ticked_ones(browser, dark):
    body = "".join(f"<div><input class=x type=checkbox {'checked' * (n % 3 > 0)}> Option {n}</div>" for n in range(9))
    screen = render(browser, body, dark=dark)
    matches = d2faster.locate_all(render(browser, body, 3).crop(), screen.pixels)
    for match, box in zip(matches, screen.boxes[::3], strict=True):
        assert_at(match, box)


@pytest.mark.parametrize("states", [("", "disabled"), ("disabled", "")])
@pytest.mark.parametrize("hinted", [False, True])
def test_an_enabled_button_beats_its_greyed_twin(browser, states, hinted):
    screen = render(browser, "<br>".join(button("Pay now", state) for state in states))
    hint = screen.boxes[states.index("disabled")] if hinted else None
    match = d2faster.locate(render(browser, button("Pay now"), 3).crop(), screen.pixels, hint=hint)
    assert_at(match, screen.boxes[states.index("")])
    assert (match.recolored, match.ambiguous) == (False, False)


@pytest.mark.parametrize(
    ("enabled", "greyed"),
    [
        (button("Pay now"), button("Pay now", "disabled")),
        (button("Pay now"), button("Pay now", "style=opacity:.6")),
        (words("Pay now"), "<div style=color:#999>" + words("Pay now")),
        (words("Pay now"), "<div style=color:#c00>" + words("Pay now")),
        (ICON, BELL.format("#1a73e8")),
    ],
)
def test_a_greyed_twin_alone_is_marked_or_refused(browser, enabled, greyed):
    template, screen = render(browser, enabled, 3).crop(), render(browser, greyed)
    match = d2faster.locate(template, screen.pixels)
    assert_at(match, screen.boxes[0])
    assert match.recolored
    assert d2faster.explain(template, screen.pixels, strict_colors=True).rejected.cause == "colors"
    stream = encode_image(render(browser, enabled, 1.25).pixels, "JPEG")
    assert d2faster.locate(template, stream, strict_colors=True)


def test_sixty_copies_at_another_scale(browser):
    screen = render(browser, ICON * 60, 1.5)
    matches = d2faster.locate_all(render(browser, ICON, 3).crop(), screen.pixels)
    for match, box in zip(matches, screen.boxes, strict=True):
        assert_at(match, box)
    assert d2faster.locate(render(browser, ICON, 3).crop(), screen.pixels).ambiguous


def test_an_icon_from_portrait_in_landscape(browser):
    body = f"<h2>Inbox</h2><p>Nothing new since Tuesday<div style=text-align:right>{ICON}</div>"
    portrait, landscape = render(browser, body, 3, (360, 740)), render(browser, body, 3, (740, 360))
    assert_at(d2faster.locate(portrait.crop(), landscape.pixels, hint=portrait.boxes[0]), landscape.boxes[0])


def photo(seed):
    data = base64.b64encode(encode_image(cv2.GaussianBlur(painting(seed, 600, 400), (3, 3), 0), "JPEG")).decode()
    return f"url(data:image/jpeg;base64,{data})"


@pytest.mark.parametrize("icon", [BELL.format("#fff"), BELL.format("#102060"), BADGE], ids=["white", "navy", "badge"])
@pytest.mark.parametrize("background", ["#8c8", "linear-gradient(#f80, #08f)", 0, 1])
def test_an_icon_on_transparency_on_any_background(browser, icon, background):
    template = render(browser, icon, 3, transparent=True).crop()
    background = photo(background) if isinstance(background, int) else background
    page = f"<body style='padding: 150px 90px; background: {background}'>"
    screen = render(browser, page + icon)
    (match,) = d2faster.locate_all(template, screen.pixels)
    assert_at(match, screen.boxes[0], least_iou=0.7)
    assert not match.recolored
    assert d2faster.locate(template, render(browser, page).pixels) is None


@pytest.mark.parametrize("order", [("Save", "Save as"), ("Save as", "Save"), ("Auto Save", "Save as", "Save")])
@pytest.mark.parametrize("hinted", [False, True])
def test_a_tight_word_goes_to_the_one_that_stands_alone(browser, order, hinted):
    screen = render(browser, words(*order).replace("Save as</span>", "Save</span> as"))
    hint = screen.boxes[order.index("Save as")] if hinted else None
    match = d2faster.locate(render(browser, words("Save"), 3).crop(), screen.pixels, hint=hint)
    assert_at(match, screen.boxes[order.index("Save")])
    assert not match.ambiguous
