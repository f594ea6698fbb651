"""Waits on pages of real Chromium. Their animations follow the test's clock, so the machine's load changes nothing."""

import cv2
import numpy as np
import pytest
from animations import ANIMATIONS, KEYFRAMES, SVG
from films import TEMPLATE, Clock, Drawn, Film, frame
from hypothesis import given
from hypothesis import strategies as st
from screens import label, page_of, painting, shoot
from web import STYLE, render

import d2faster
from d2faster import Screen
from d2faster.automation.assertions import assert_not_visible
from d2faster.automation.motion import changes, has_shifted

PAUSED = "<style>* { animation-play-state: paused !important }</style>"
SEEK = "time => document.getAnimations().forEach(one => one.currentTime = time)"
CROSS = SVG.format("", '<path d="M-15-15l30 30M15-15l-30 30" />')


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture(scope="module")
def page(browser):
    """In another theme and at another density than the templates."""
    return browser.new_page(viewport={"width": 280, "height": 220}, color_scheme="dark")


@pytest.fixture
def animated(page, clock):
    def show(html):
        page.set_content(STYLE + KEYFRAMES + PAUSED + "<b>Your orders</b><br>" + html)

        def draw():
            page.evaluate(SEEK, 570 + 1000 * clock.now)
            return page.screenshot()

        return Screen(Drawn(draw), interval=0.25)

    return show


def crop_of(browser, html):
    return render(browser, KEYFRAMES + PAUSED + html, size=(300, 160)).crop()


@pytest.mark.parametrize("name", ANIMATIONS)
def test_what_turns_pulses_or_blinks_is_not_gone(browser, animated, name):
    with pytest.raises(d2faster.StillVisibleError):
        animated(ANIMATIONS[name]).wait_gone(crop_of(browser, ANIMATIONS[name]), timeout=1.5)


def test_a_spinner_is_seen_without_the_model(browser, animated, monkeypatch):
    def blind(self, request, picture):
        return d2faster.Explanation(request.templates, picture, [], None)

    monkeypatch.setattr("d2faster.automation.viewer.Viewer.probe", blind)
    spinner = ANIMATIONS["open ring"]
    with pytest.raises(AssertionError, match="something like it still moves at"):
        assert_not_visible(crop_of(browser, spinner), animated(spinner), timeout=0)


def test_a_spinner_is_gone_once_it_has_been_away_for_a_while(browser, page, animated, clock):
    spinner = ANIMATIONS["ring on a track"]
    draw = animated(spinner).driver.capture

    def until_loaded():
        page.evaluate("done => document.querySelector('.x').style.opacity = +!done", clock.now > 1)
        return draw()

    Screen(Drawn(until_loaded), interval=0.25).wait_gone(crop_of(browser, spinner))
    assert 2.2 <= clock.now < 3.5


def test_another_things_movement_or_one_outside_the_region_is_no_sign(browser, animated, clock):
    screen = animated(spinner := ANIMATIONS["spokes"])
    screen.wait_gone(crop_of(browser, CROSS), timeout=0, steady=0.5)
    screen.wait_gone(crop_of(browser, spinner), timeout=0, steady=0.5, region=(160, 0, 120, 220))
    assert clock.now > 1


def test_a_sprite_is_gone_though_the_scenery_moves_on(clock):
    scenery, sprite = painting(1, 200, 900) // 3, shoot(page_of(label("GO", 30, size=30))).crop(0)

    def draw():
        picture = scenery[:, round(60 * clock.now) :][:, :300].copy()
        if clock.now < 0.5:
            picture[50 : 50 + len(sprite), 90 : 90 + sprite.shape[1]] = sprite
        return picture

    Screen(Drawn(draw), interval=0.25).wait_gone(sprite, timeout=2)
    assert clock.now > 1.5


def test_a_count_that_has_ticked_on_is_gone(clock):
    shots = [shoot(page_of(label(f"Resend in {59 - second}", 40), height=120)) for second in range(6)]
    Screen(Drawn(lambda: shots[int(clock.now)].pixels)).wait_gone(shots[0].crop(0), timeout=2)
    assert 2 < clock.now < 4


def test_what_the_pointer_hides_is_not_gone(clock):
    shot = shoot(page_of(label("3 items", 60, size=20), height=200))

    class Game(Film):
        pointer = (0, 0)

        def capture(self):
            hand = np.add([(0, 0), (0, 56), (40, 56), (40, 0)], self.pointer).astype(np.int32)
            return cv2.fillPoly(shot.pixels.copy(), [hand], (200, 30, 30))

        def hover(self, point):
            self.pointer = point

    screen = Screen(game := Game(None), units_per_pixel=1)
    screen.hover(digit := (shot.box(0).x + 4, shot.box(0).y + 2))
    assert not screen.exists(shot.crop(0))
    with pytest.raises(d2faster.StillVisibleError):
        screen.wait_gone(shot.crop(0), timeout=1)
    assert game.pointer == digit


def test_a_tap_takes_its_second_look_without_sleeping(clock):
    Screen(film := Film(frame(100))).tap(TEMPLATE)
    assert (len(film.taps), clock.now) == (1, 0)


def test_what_never_holds_still_is_not_tapped(clock):
    frames = [frame(100), frame(120)]
    with pytest.raises(d2faster.NotFoundError, match="keeps moving"):
        Screen(film := Drawn(lambda: frames.reverse() or frames[0])).tap(TEMPLATE, timeout=0.2)
    assert not film.taps


def test_wait_still_outlasts_a_slow_fade_and_ignores_a_caret(clock):
    def draw():
        picture = np.full((300, 200, 3), 250, np.uint8)
        picture[100:140, 50:90] = 250 - 30 * min(clock.now, 3)  # three levels from one look to the next
        picture[200:220, 50:52] *= int(10 * clock.now) % 2
        return picture

    (screen := Screen(Drawn(draw))).wait_still(region=(0, 150, 200, 150), timeout=0)
    with pytest.raises(d2faster.StillMovingError, match=r"changes at \(50, 100, 40, 40\)"):
        screen.wait_still(timeout=0.5)
    screen.wait_still()
    assert 3 < clock.now < 4


@pytest.mark.parametrize("capture", [np.zeros((300, 200, 3), np.uint8), b""])
def test_a_black_or_empty_capture_is_not_still(clock, capture):
    with pytest.raises(d2faster.CaptureError):
        Screen(Film(capture)).wait_still(timeout=1)


@given(st.integers(1, 80), st.integers(0, 1))
def test_a_shift_is_told_along_its_own_axis_only(distance, axis):
    whole = painting(0, 320, 320)
    before, after = whole[:240, :240], np.roll(whole, -distance, 1 - axis)[:240, :240]
    assert [has_shifted(before, after, changes(before, after), one) for one in (axis, 1 - axis)] == [True, False]
