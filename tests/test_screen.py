from functools import partial

import numpy as np
import pytest
from films import TEMPLATE, Film, frame
from hypothesis import given
from hypothesis import strategies as st
from screens import button, label, page_of, shoot
from web import render

import d2faster
from d2faster import Screen, Text
from d2faster.automation.assertions import assert_not_visible, assert_visible
from d2faster.automation.drivers.keys import KEYS, MODIFIERS, parse_keys
from d2faster.synthetic.page import Guide

BLACK = np.zeros((1280, 720, 3), np.uint8)


def test_wait_goes_on_through_misses_and_failed_captures():
    assert Screen(Film(frame(), BLACK, b"", frame(100)), interval=0).wait(TEMPLATE).center[1] == pytest.approx(
        200, abs=2
    )
    with pytest.raises(d2faster.NotFoundError, match="was not found: ") as raised:
        Screen(Film(frame())).wait(TEMPLATE, timeout=0)
    assert raised.value.explanation.picture().any()


def test_wait_gone_is_not_fooled_by_a_move_or_a_black_frame():
    film = Film(frame(100), frame(300), BLACK, frame(300), frame(), frame(100))
    Screen(film, interval=0, steady=0).wait_gone(TEMPLATE)
    assert Screen(film).exists(TEMPLATE)
    with pytest.raises(d2faster.StillVisibleError):
        Screen(film).wait_gone(TEMPLATE, timeout=0.1)


def under_a_status_bar():
    picture = BLACK.copy()
    picture[10:40, 20:200:4] = 255
    return picture


@pytest.mark.parametrize("capture", [BLACK, under_a_status_bar(), b"", BLACK[:0], BLACK[:1] + 200])
@pytest.mark.parametrize("method", ["find", "find_all", "exists", "wait", "wait_gone", "tap"])
def test_a_black_or_empty_capture_is_never_absent(capture, method):
    with pytest.raises(d2faster.CaptureError):
        getattr(Screen(Film(capture), timeout=0), method)(TEMPLATE)


def test_a_tap_waits_for_an_animation_to_end():
    Screen(film := Film(frame(400), frame(250), frame(100)), interval=0).tap(TEMPLATE)
    assert film.taps == [pytest.approx((180, 100), abs=1.5)]


def test_a_tap_never_guesses_between_twins():
    screen = Screen(film := Film(frame(100, 300)), timeout=0)
    with pytest.raises(d2faster.AmbiguousError, match="index"):
        screen.tap(TEMPLATE)
    with pytest.raises(d2faster.NotFoundError, match="index is 2"):
        screen.tap(TEMPLATE, index=2)
    screen.tap(TEMPLATE, index=-1)
    screen.tap(screen.find_all(TEMPLATE)[0])
    assert [y for _, y in film.taps] == pytest.approx([300, 100], abs=1.5)


@pytest.mark.parametrize("live", [False, True])
def test_assertions_give_the_reason(live):
    shown, gone, black = (
        Screen(Film(image), timeout=0, steady=0) if live else image for image in (frame(100), frame(), BLACK)
    )
    assert assert_visible(TEMPLATE, shown).score > 0.9
    assert_not_visible(TEMPLATE, gone)
    with pytest.raises(AssertionError, match="was not found"):
        assert_visible(TEMPLATE, gone)
    with pytest.raises(AssertionError, match="still visible: found at"):
        assert_not_visible(TEMPLATE, shown)
    with pytest.raises(d2faster.CaptureError):
        assert_not_visible(TEMPLATE, black)


def test_an_unknown_target_is_refused():
    with pytest.raises(d2faster.D2FasterError, match="not str"):
        Screen("emulator-5554")


@pytest.mark.parametrize("own", [True, False])
def test_an_offset_moves_the_tap_on_a_match(own):
    screen = Screen(film := Film(frame(100)), timeout=0)
    template = d2faster.Template(TEMPLATE, offset=(30, 30))
    match = screen.find(template) if own else d2faster.locate(template, frame(100))
    assert screen.tap(match, offset=(-60, 0)).target == pytest.approx((320, 200), abs=3)
    screen.tap(template, offset=(-60, 0))
    screen.tap(match)
    screen.tap(match, offset=(0, 0), timeout=1, region=None)
    assert film.taps == [pytest.approx(tap, abs=1.5) for tap in [(160, 100), (160, 100), (190, 110), (180, 100)]]


def test_an_offset_on_a_match_follows_a_stretched_layout(browser):
    row = "<div class=x style='display: flex; justify-content: space-between; align-items: center'>{}</div>"
    page = row.format("<span>Wireless networks</span><button class=x>Connect</button>")
    narrow, wide = (render(browser, page, size=(width, 200)) for width in (360, 480))
    offset = np.subtract(narrow.boxes[1].center, narrow.boxes[0].center)
    screen = Screen(film := Film(wide.pixels), units_per_pixel=1)
    screen.tap(screen.wait(narrow.crop()), offset=offset)
    assert film.taps == [pytest.approx(wide.boxes[1].center, abs=6)]


def test_a_target_beside_the_screen_is_not_tapped():
    screen = Screen(film := Film(frame(100)), timeout=0)
    for what in (TEMPLATE, screen.find(TEMPLATE)):
        with pytest.raises(d2faster.D2FasterError, match="outside the screen"):
            screen.tap(what, offset=(0, -900))
    assert not film.taps


@pytest.mark.parametrize(
    "option", [{"index": 0}, {"region": (0, 0, 9, 9)}, {"hint": (0, 0, 9, 9)}, {"strict_colors": True}, {"offset": 5}]
)
def test_an_option_that_a_match_cannot_follow_is_refused(option):
    screen = Screen(film := Film(frame(100)))
    with pytest.raises(d2faster.D2FasterError, match=next(iter(option))):
        screen.tap(screen.find(TEMPLATE), **option)
    assert not film.taps


@pytest.mark.parametrize("keyword", ["ofset", "every"])
def test_no_method_swallows_a_keyword(keyword):
    match, screen = d2faster.locate(TEMPLATE, frame(100)), Screen(Film(b""), timeout=0)
    methods = [screen.find, screen.find_all, screen.exists, screen.wait, screen.wait_gone, screen.tap]
    calls = [partial(method, TEMPLATE) for method in methods + [screen.explain] * (keyword != "every")]
    calls += [partial(check, TEMPLATE, frame()) for check in (assert_visible, assert_not_visible)]
    for call in [*calls, partial(screen.tap, match)]:
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'"):
            call(**{keyword: True})


@pytest.mark.parametrize(
    "setting", [{"display": -1}, {"display": "left"}, {"units_per_pixel": 0}, {"timeout": "5"}, {"steady": -1}]
)
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(d2faster.D2FasterError, match=f"{next(iter(setting))} .*: expected"):
        Screen(Film(frame()), **setting)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ("tap('Remove')", r"write d2faster.Text\('Remove'\)"),
        ("find(TEMPLATE, right_of='Total: $5.00')", r"write d2faster.Text\('Total"),
        ("tap('remove.png')", "remove.png: No such file"),
        ("exists(TEMPLATE, timeout=2)", r"write screen.wait\(template, timeout="),
        ("find(TEMPLATE, confidence=0.9)", "no threshold"),
        ("tap(TEMPLATE, clicks=2)", "count=2"),
        ("tap(10, 20)", r"tap\(\(x, y\)\)"),
        ("tap((0.5, 0.5))", "expected pixels"),
        ("tap((10, 20, 30, 40))", "box.center"),
        ("tap((10, 20), region=(0, 0, 50, 50))", "region cannot apply"),
        ("tap((float('nan'), 20))", "expected two numbers"),
        ("tap(None)", r"as find\(\) returns"),
        ("tap(TEMPLATE, count=0)", "count 0"),
        ("tap(TEMPLATE, index='1')", "index '1'"),
        ("tap(TEMPLATE, button='secondary')", "left, middle, right"),
        ("wait(screen.find(TEMPLATE))", "pass its template"),
        ("swipe('top')", "up, down, left, right"),
        ("swipe('up', distance=300)", "a share of the screen"),
        ("type(TEMPLATE)", "into="),
        ("type('a\\ue007')", "U\\+E007 is no text"),
        ("press('hello')", r"write type\('hello'\)"),
        ("press('ctrl+c')", "write 'Control'"),
        ("press('a+b')", "none of the modifiers"),
        ("hover(TEMPLATE)", r"hover\(\) method, and Film has none"),
        ("tap(TEMPLATE, hold=1)", r"click\(\) method"),
        ("type('words', into=TEMPLATE)", r"type\(\) method"),
    ],
)
def test_a_mistake_says_what_to_write_and_taps_nothing(mistake, advice):
    screen = Screen(film := Film(frame(100)), timeout=0)
    with pytest.raises((d2faster.D2FasterError, TypeError), match=advice):
        eval(f"screen.{mistake}", {"screen": screen, "TEMPLATE": TEMPLATE})
    assert not film.taps


def test_a_driver_of_three_methods_taps_points_and_twice():
    assert Screen(film := Film(frame())).tap((100, 60), count=2) is None
    assert film.taps == [(50, 30)] * 2


@given(st.sampled_from(list(KEYS)), st.lists(st.sampled_from(MODIFIERS), min_size=1, unique=True), st.booleans())
def test_keys_are_named_in_any_case(key, modifiers, upper):
    name = "+".join([*modifiers, key])
    assert parse_keys(name.upper() if upper else name) == (key, modifiers)


def test_a_blank_crop_is_not_recorded(tmp_path):
    with pytest.raises(d2faster.D2FasterError, match=r"is blank; a box is in the capture's 720x1280 pixels"):
        Screen(Film(frame(100))).record(tmp_path / "open.png", (100, 500, 200, 80))
    with pytest.raises(d2faster.CaptureError):
        Screen(Film(BLACK)).record(tmp_path / "open.png")
    assert not list(tmp_path.iterdir())


def test_words_and_relations_on_a_live_screen():
    pytest.importorskip("rapidocr")
    rows = [label(name, y) + button("Open", y, Guide(0.5)) for name, y in (("Assam", 60), ("Sencha", 130))]
    screen = Screen(film := Film(shoot(page_of(*rows, height=200)).pixels), timeout=0, steady=0)
    assert screen.read(screen.tap(Text("Open"), right_of=Text("Sencha"))) == "Open"
    assert film.taps == [pytest.approx((262, 130), abs=4)]
    with pytest.raises(d2faster.NotFoundError, match=r"its anchor Text\('Oolong'\) was not found"):
        screen.tap(Text("Open"), right_of=Text("Oolong"))
    with pytest.raises(d2faster.AmbiguousError, match=r"Text\('Open'\) is in several places"):
        screen.wait_gone(Text("Assam"), left_of=Text("Open"))
