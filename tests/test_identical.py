"""Pixels that are on the screen are always found."""

import io
from functools import cache
from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image
from screens import ASSETS, assert_at, icon, label, page_of, painting, shoot
from test_image_formats import display_p3

import d2faster
from d2faster import Box, Template
from d2faster.images import DecodedImage
from d2faster.locating import pipeline
from d2faster.locating.prepare.frame import Frame
from d2faster.locating.propose.identical import identical_places
from d2faster.synthetic.richer_layouts import any_page


@cache
def some_screen(number):
    return painting(number) if number % 3 == 0 else shoot(any_page(Random(number), ASSETS, 360, 300), 1.3).pixels


@st.composite
def crops(draw):
    screen = some_screen(draw(st.integers(0, 8)))
    width, height = (draw(st.integers(1, 12) | st.integers(1, 200)) for _ in range(2))
    x, y = (draw(st.integers(0, side - own)) for side, own in zip(screen.shape[1::-1], (width, height), strict=True))
    return screen, Box(x, y, width, height)


def places(template, screen):
    frame = Frame(DecodedImage(screen), Box(0, 0, *screen.shape[1::-1]), None)
    return list(identical_places(Template(template, allow_flat=True).image, frame))


@settings(max_examples=60)
@given(crop=crops(), noise=st.integers(0, 2), as_pillow=st.booleans())
def test_any_crop_is_found_on_its_own_screen(crop, noise, as_pillow):
    screen, box = crop
    pixels = box.crop(screen) + np.random.default_rng(0).integers(-noise, noise + 1, (box.height, box.width, 3))
    template = Template(pixels.clip(0, 255).astype(np.uint8), allow_flat=True)
    given_screen = Image.fromarray(screen) if as_pillow else screen
    match = d2faster.locate(template, given_screen)
    assert (match.score, match.scale, match.box[2:]) == (1, 1, box[2:])
    assert cv2.absdiff(match.box.crop(screen), template.pixels).max() <= 2
    assert d2faster.locate(template, given_screen, hint=box, strict_colors=True, same_state=True).box == box


@settings(max_examples=100)
@given(seed=st.integers(0, 10**6), size=st.tuples(*[st.integers(1, 11)] * 2), ink=st.sampled_from([0.002, 0.05, 0.5]))
def test_the_places_are_those_that_trying_every_one_gives(seed, size, ink):
    rng = np.random.default_rng(seed)
    screen = np.where(rng.random((30, 40, 1)) < ink, (90, 200, 30), (200, 140, 50)).astype(np.uint8)
    template = Box(*rng.integers(0, 19, 2), *size).crop(screen)
    expected = []
    for y, x in np.ndindex(31 - size[1], 41 - size[0]):
        apart = all(2 * abs(x - other.x) >= size[0] or 2 * abs(y - other.y) >= size[1] for other in expected)
        if apart and (Box(x, y, *size).crop(screen) == template).all():
            expected.append(Box(x, y, *size))
    assert places(template, screen) == expected


@given(crop=crops(), channel=st.integers(0, 2))
def test_three_levels_in_one_pixel_are_not_identical(crop, channel):
    screen, box = crop
    template = box.crop(screen).copy()
    assume(3 < template[-1, -1, channel] < 250)
    template[-1, -1, channel] += 3
    assert box not in places(template, screen)


def test_a_shape_that_differs_from_its_ground_only_in_hue():
    screen = np.full((300, 400, 3), (0, 130, 0), np.uint8)
    cv2.circle(screen, (250, 120), 14, (255, 0, 0), -1)
    assert np.ptp(cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY)) == 0
    assert d2faster.locate(screen[100:140, 230:270], screen).box == (230, 100, 40, 40)


def test_transparent_pixels_take_no_part():
    screen = painting(1)
    template = np.dstack([screen[50:110, 80:170], np.full((60, 90), 255, np.uint8)])
    template[4:-4, 4:-4] = 0
    assert d2faster.locate(template, screen).box == (80, 50, 90, 60)


def test_a_shape_of_one_colour_is_not_on_a_plain_area_of_that_colour():
    template = np.zeros((20, 20, 4), np.uint8)
    template[8:12, 2:18] = 255
    screen = np.full((100, 200, 3), 255, np.uint8)
    screen[:, 100:] = painting(2, 100, 100) // 2
    assert places(template, screen) == []
    screen[48:52, 142:158] = 255
    assert places(template, screen) == [(140, 40, 20, 20)]


def test_a_crop_saved_in_grey_is_found_on_the_colour_screen():
    screen = painting(3)
    assert d2faster.locate(Image.fromarray(screen[50:58, 80:85]).convert("L"), screen).box == (80, 50, 5, 8)


def test_a_crop_that_lost_its_colour_profile_is_identical():
    stored = painting(4)
    Image.fromarray(stored).save(file := io.BytesIO(), "PNG", icc_profile=display_p3())
    match = d2faster.locate(stored[50:90, 80:150], file.getvalue(), strict_colors=True)
    assert (match.box, match.score) == ((80, 50, 70, 40), 1)


def test_identical_pixels_outrank_an_earlier_match():
    screen = shoot(page_of(label("Settings", 50.25, 16.3), label("Settings", 200)))
    assert len(d2faster.locate_all(screen.crop(1), screen.pixels)) == 2
    match = d2faster.locate(screen.crop(1), screen.pixels, hint=screen.box(0))
    assert (match.box, match.ambiguous) == (screen.box(1), False)


def test_of_identical_words_the_one_that_stands_alone_wins():
    screen = shoot(page_of(label("Save as", 50), label("Save all", 100), label("Save", 150)))
    box = screen.boxes[2].padded(3)
    match = d2faster.locate(box.crop(screen.pixels), screen.pixels)
    assert len(places(box.crop(screen.pixels), screen.pixels)) == 3
    assert (match.box, match.ambiguous) == (box, False)


@pytest.mark.parametrize("source", [2, 3])
def test_every_icon_of_a_tiled_4k_screen_is_found_with_little_verifying(source, monkeypatch):
    page = page_of(icon(11, 18, 18), height=36)
    tile = shoot(page, 2, 36)
    screen, template = np.tile(tile.pixels, (30, 53, 1)), shoot(page, source, 36).crop(0)
    align, aligned = pipeline.align, []
    monkeypatch.setattr(pipeline, "align", lambda candidate: aligned.append(candidate) or align(candidate))
    matches = d2faster.locate_all(template, screen)
    for match, (row, column) in zip(matches, np.ndindex(30, 53), strict=True):
        assert_at(match, tile.box(0).moved(72 * column, 72 * row))
    first = d2faster.locate(template, screen)
    assert_at(first, tile.box(0))
    assert first.ambiguous
    assert len(aligned) < 150
