from concurrent.futures import ThreadPoolExecutor
from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from screens import ASSETS, FONT, LEFT, MIDDLE, RIGHT, assert_at, button, icon, label, page_of, painting, row, shoot
from threadpoolctl import threadpool_info

import d2faster
from d2faster.geometry import transform_points
from d2faster.locating.verify import comparison
from d2faster.synthetic.capture import Capture, photograph
from d2faster.synthetic.cases import random_cases
from d2faster.synthetic.page import Guide, Panel, Text
from d2faster.synthetic.sample import sample_screens

APP = page_of(
    label("Account settings", 40, size=22),
    row("Notifications", 100),
    row("Privacy and data", 150, "Off"),
    button("Save changes", 220),
    icon(11, 60, 290),
    icon(23, 140, 290),
    label("Last backup at 14:32", 350),
    [
        Panel(LEFT, RIGHT, 390, 500, "surface", "line", 8),
        *label("Storage plan", 412, 30, 18),
        Text("12 of 50 GB used", FONT, 15, MIDDLE, 446, align=0.5),
        *label("Renews in May", 480, 30),  # off the others' diagonal, which alone would leave a perspective open
        Text("Upgrade", FONT, 15, RIGHT.moved(-14), 480, "link", 1),
    ],
)
TITLE, ROW, OTHER_ROW, BUTTON, ICON, OTHER_ICON, TEXT, CARD = range(8)


@pytest.mark.parametrize(("source", "target"), [(4, 1), (3, 1.5), (2, 2), (2.625, 3.5), (1, 2.625), (1, 4)])
@pytest.mark.parametrize("widget", [TITLE, ROW, BUTTON, ICON, TEXT])
def test_finds_a_region_at_any_density(source, target, widget):
    screen = shoot(APP, target)
    match = d2faster.locate(shoot(APP, source).crop(widget), screen.pixels)
    assert_at(match, screen.box(widget))
    assert match.scale == pytest.approx(target / source, rel=0.07)


@pytest.mark.parametrize("widget", range(8))
def test_finds_a_region_in_a_dark_jpeg_stream(widget):
    screen = shoot(APP, 1.4, dark=True)
    stream = Capture(jpeg_quality=40).apply(screen.pixels)
    assert_at(d2faster.locate(shoot(APP, 3).crop(widget), stream), screen.box(widget))


@pytest.mark.parametrize(("source", "target"), [(360, 411), (411, 360), (360, 540), (540, 360)])
@pytest.mark.parametrize("widget", [ROW, BUTTON, CARD])
def test_the_box_follows_a_stretched_layout(source, target, widget):
    screen = shoot(APP, 2, target)
    match = d2faster.locate(shoot(APP, 3, source).crop(widget), screen.pixels)
    assert_at(match, screen.box(widget), least_iou=0.88)
    assert match.scale == pytest.approx(2 / 3, rel=0.05)


def test_a_button_does_not_stretch_over_its_neighbour():
    pair = page_of(button("Dark", 100, LEFT, MIDDLE.moved(-4)), button("Light", 100, MIDDLE.moved(4), RIGHT))
    screen = shoot(pair, 2, 411, dark=True)
    for widget in (0, 1):
        assert_at(d2faster.locate(shoot(pair, 3).crop(widget), screen.pixels), screen.box(widget))


def paragraph(*lines):
    texts = [shape for index, line in enumerate(lines) for shape in label(line, 130 + 22 * index, 28, 14)]
    return page_of([Panel(LEFT, RIGHT, 80, 200, "surface", "line", 6), *label("Delivery", 100, 28, 18), *texts])


@pytest.mark.parametrize(("last", "found"), [("until noon on Friday.", True), ("until noon on Monday.", False)])
def test_text_that_wraps_at_other_words(last, found):
    narrow = paragraph(
        "Your parcel has left our depot and will reach",
        "the pickup point tomorrow, where it will be",
        "held for you until noon on Friday.",
    )
    wide = paragraph(
        "Your parcel has left our depot and will reach the",
        "pickup point tomorrow, where it will be held for you",
        last,
    )
    screen = shoot(wide, 2, 411)
    match = d2faster.locate(shoot(narrow, 3).crop(0), screen.pixels)
    if found:
        assert_at(match, screen.box(0))
    else:
        assert match is None


def test_a_16_pixel_icon_on_a_desktop():
    icons = [icon(index, 60 + 40 * index, 300, size=16) for index in range(30)]
    lines = [label("The quick brown fox jumps over the lazy dog", 40 + 30 * n, 200, 13) for n in range(6)]
    page = page_of(*icons, *lines, height=1080)
    source, screen = shoot(page, 1, 1920), shoot(page, 1, 1920, dark=True, hinting=True)
    for index in (3, 11, 23):
        assert_at(d2faster.locate(source.crop(index), screen.pixels), screen.box(index), least_iou=0.7)


def test_a_template_larger_than_the_screen():
    source, screen = shoot(APP, 4), shoot(APP, 1.5)
    match = d2faster.locate(source.pixels[:2100], screen.pixels)
    assert_at(match, d2faster.Box(0, 0, 540, 788), least_iou=0.95)


def test_text_in_a_heavier_and_looser_rendering():
    def draw(stroke, spacing):
        image = Image.new("L", (720, 400), 245)
        pen, font, x = ImageDraw.Draw(image), ImageFont.load_default(30), 40
        for character in "Network settings":
            pen.text((x, 100), character, 20, font, stroke_width=stroke)
            x += font.getlength(character) + spacing
        return image, d2faster.Box(34, 98, round(x) - 28, 42)

    (source, crop), (screen, box) = draw(0, 0), draw(0.5, 1.2)
    assert_at(d2faster.locate(crop.crop(np.asarray(source)), screen), box, least_iou=0.75)


@pytest.mark.parametrize(("turn", "tilt"), [(15, 0), (-15, 25), (0, 25), (6, 12), (-1, 5)])
@pytest.mark.parametrize("widget", [CARD, ROW, TEXT])
def test_corners_on_a_photo(turn, tilt, widget):
    screen = shoot(APP, 2.5)
    photo, homography = photograph(Random(1), screen.pixels, turn, tilt)
    match = d2faster.locate(shoot(APP, 3).crop(widget), photo)
    truth = transform_points(homography, screen.box(widget).corners) + 0.5
    assert match is not None
    assert np.linalg.norm(match.corners - truth, axis=1).max() < 0.02 * screen.box(widget).width + 3


@pytest.mark.parametrize(
    ("wanted", "shown"),
    [("Delete item 1", "Delete item 2"), ("Order 3381", "Order 3331"), ("Save", "Save as"), ("Sign in", "Sign up")],
)
def test_a_look_alike_is_not_found(wanted, shown):
    template = shoot(page_of(button(wanted, 100)), 3).crop(0)
    assert d2faster.locate(template, shoot(page_of(button(shown, 100)), 2, 411).pixels) is None
    both = shoot(page_of(button(shown, 100), button(wanted, 170)), 2, 411)
    assert_at(d2faster.locate(template, both.pixels), both.box(1))


def test_something_new_between_a_rows_parts_is_a_difference():
    template = shoot(page_of(row("Updates", 100)), 3).crop(0)
    assert (
        d2faster.locate(template, shoot(page_of(row("Updates", 100) + label("3 new", 100, 240)), 2, 480).pixels) is None
    )


def test_the_right_row_among_twenty_similar_ones():
    page = page_of(*(label(f"-rw-r--r-- report_{n + 10}.txt", 20 + 24 * n) for n in range(20)))
    source, screen = shoot(page, 3), shoot(page, 2, dark=True)
    for index in (0, 8, 13, 19):
        assert_at(d2faster.locate(source.crop(index), screen.pixels), screen.box(index))


def test_wide_look_alikes_are_refused_at_a_glance(monkeypatch):
    page = page_of(*(label(f"Quarterly report of the northern branch, {n + 10}", 20 + 24 * n) for n in range(12)))
    source, screen = shoot(page, 3), shoot(page, 2)
    widths, read = [], comparison._read

    def spy(run, crops, frame, columns=slice(None)):
        widths.append(crops.planes[:, columns].shape[1])
        return read(run, crops, frame, columns)

    monkeypatch.setattr(comparison, "_read", spy)
    (match,) = d2faster.Locator().locate_all(source.crop(7), screen.pixels)
    assert_at(match, screen.box(7))
    assert sum(widths) < 0.6 * 12 * max(widths)


def test_look_alikes_that_happen_to_fit_better_do_not_hide_the_right_button():
    light, dark, index = sample_screens()
    template, box = light.boxes[index].padded(6).crop(light.pixels), dark.boxes[index].padded(10)
    for shift in range(0, 16, 2):  # each meets the network's cells in another way
        assert_at(d2faster.locate(template, dark.pixels[shift:]), box.moved(0, -shift))


@pytest.mark.parametrize("widget", range(8))
def test_an_absent_region_is_not_found(widget):
    page = page_of(label("Inbox", 40, size=22), row("Messages", 100), button("Compose", 220), icon(40, 60, 290))
    assert d2faster.locate(shoot(APP, 3).crop(widget), shoot(page, 2).pixels) is None


def test_locate_all_gives_each_instance_once_in_reading_order():
    page = page_of(*(icon(11 if n % 7 else 23, 30 + 50 * (n % 7), 40 + 50 * (n // 7)) for n in range(70)))
    screen = shoot(page, 2)
    matches = d2faster.locate_all(shoot(page, 3).crop(1), screen.pixels)
    assert len(matches) == 60
    for match, index in zip(matches, (n for n in range(70) if n % 7), strict=True):
        assert_at(match, screen.box(index))


def test_region_limits_the_search_and_keeps_screen_coordinates():
    page = page_of(button("Open", 100), button("Open", 400))
    template, screen = shoot(page, 3).crop(0), shoot(page, 2)
    assert_at(d2faster.locate(template, screen.pixels, region=(0, 600, 5000, 400)), screen.box(1))
    assert d2faster.locate(template, screen.pixels, region=(0, 300, 720, 300)) is None
    for region in [(900, 0, 10, 10), (0, 0, -5, 10), (1, 2, 3), "left"]:
        with pytest.raises(d2faster.D2FasterError, match="region"):
            d2faster.locate(template, screen.pixels, region=region)


def test_a_long_scrolling_capture():
    lines = [label(f"Paragraph {n} of the terms", 30 + 45 * n) for n in range(105)]
    page = page_of(button("I agree", 4900), *lines, height=5000)
    screen = shoot(page, 4)
    assert_at(d2faster.locate(shoot(page_of(button("I agree", 50)), 2).crop(0), screen.pixels), screen.box(0))


def test_a_match_holds_plain_numbers(scene):
    match = d2faster.locate(*scene[:2])
    assert {type(value) for value in (*match.box, *match.center)} == {int}
    assert {type(value) for value in (match.score, match.scale, *match.corners[0])} == {float}
    assert 0.9 < match.score <= 1


def test_threads_share_a_locator_and_leave_blas_as_it_was(scene):
    locator = d2faster.Locator()
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        matches = set(pool.map(lambda _: locator.locate(*scene[:2]), range(8)))
    assert matches == {locator.locate(*scene[:2])}
    assert threadpool_info() == before


def test_accuracy_floor_on_random_screens():
    cases = [case for seed in range(25) for case in random_cases(Random(f"test {seed}"), ASSETS)]
    matches = [d2faster.locate(case.template, case.screen) for case in cases]
    outcomes = [case.judge(match and match.box) for match, case in zip(matches, cases, strict=True)]
    assert len(cases) > 150
    assert outcomes.count("wrong") <= 0.02 * len(cases)
    assert outcomes.count("missed") <= 0.04 * len(cases)


@given(x=st.integers(0, 500), y=st.integers(0, 300))
def test_a_pasted_copy_is_found_where_it_was_pasted(x, y):
    template = shoot(page_of(button("Continue", 50, LEFT, Guide(0, 120))), 2).crop(0)
    screen = np.empty((400, 740, 3), np.uint8)
    screen[:] = template[0, 0]
    box = d2faster.Box(x, y, *template.shape[1::-1])
    box.crop(screen)[:] = template
    assert np.abs(np.subtract(d2faster.locate(template, screen).box, box)).max() <= 2


@given(
    size=st.tuples(st.integers(40, 150), st.integers(40, 150)),
    margins=st.tuples(*[st.integers(-2, 60)] * 4),
    scale=st.sampled_from([0.8, 1.3, 2]),
)
def test_a_match_at_the_edge_stays_inside_the_screen(size, margins, scale):
    picture = painting(0, 300, 300)
    box = d2faster.Box(70, 70, *size)
    shown = d2faster.Box.from_edges(*np.add((70, 70, box.right, box.bottom), np.multiply(margins, (-1, -1, 1, 1))))
    screen = cv2.resize(shown.crop(picture), None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    (match,) = d2faster.locate_all(box.crop(picture), screen)
    assert match.box.intersection(d2faster.Box(0, 0, *screen.shape[1::-1])) == match.box
    assert_at(match, d2faster.Box(*(round(scale * value) for value in box.moved(-shown.x, -shown.y))))


@given(template=st.tuples(st.integers(2, 150), st.integers(2, 150)), screen=st.tuples(*[st.integers(1, 300)] * 2))
def test_nothing_is_on_a_blank_screen_of_any_shape(template, screen):
    noise = np.random.default_rng(0).integers(0, 256, (*template, 3), np.uint8)
    assert d2faster.locate(noise, np.full((*screen, 3), 200, np.uint8)) is None


@pytest.mark.parametrize("source", [1, 2, 3])
@pytest.mark.parametrize("option", ["none", "region", "hint"])
def test_small_text_beside_large_text(source, option):
    headings = [label("Quarterly results", 100 + 110 * line, 60, 72) for line in range(8)]
    page = page_of(label("Terms apply", 1040, 900, 13), *headings, height=1080)
    screen = shoot(page, 1, 1920, dark=True)
    options = {"none": {}, "region": {"region": (700, 900, 600, 180)}, "hint": {"hint": screen.box(0)}}[option]
    template = shoot(page_of(label("Terms apply", 50, size=13)), source).crop(0)
    assert_at(d2faster.locate(template, screen.pixels, **options), screen.box(0), least_iou=0.7)


@given(widget=st.integers(0, 7), margins=st.tuples(*[st.integers(0, 200)] * 2))
def test_a_region_is_searched_as_the_screen_cut_to_it(widget, margins):
    template, screen = shoot(APP, 3).crop(widget), shoot(APP, 1.5, dark=True)
    x, y, width, height = screen.box(widget)
    region = d2faster.Box(x - margins[0], y - margins[1], width + 300, height + 300)
    region = region.intersection(d2faster.Box(0, 0, *screen.pixels.shape[1::-1]))
    cut = d2faster.locate(template, region.crop(screen.pixels))
    match = d2faster.locate(template, screen.pixels, region=region)
    assert (match.box, match.score) == (cut.box.moved(region.x, region.y), cut.score)


@pytest.mark.parametrize("density", [2, 3, 1.3])
@pytest.mark.parametrize("dark", [False, True])
def test_of_twins_the_first_in_reading_order_wins(density, dark):
    places = [(LEFT, MIDDLE.moved(-14)), (MIDDLE.moved(14), RIGHT)]
    twins = [button("Remove", 100 + 61.3 * line, *place) for line in range(3) for place in places]
    page = page_of(button("Rename", 100, *places[0]), *twins[1:])
    screen = shoot(page, density, dark=dark)
    match = d2faster.locate(shoot(page, 2.5).crop(4), screen.pixels)
    assert_at(match, screen.box(1))
    assert match.ambiguous


def test_a_changed_array_is_never_answered_from_the_cache():
    source, screen = shoot(APP, 3), shoot(APP, 2)
    template = source.crop(ICON)
    assert_at(d2faster.locate(template, screen.pixels), screen.box(ICON))
    template[:] = source.crop(OTHER_ICON)
    assert_at(d2faster.locate(template, screen.pixels), screen.box(OTHER_ICON))


@pytest.mark.parametrize(("amount", "found"), [("4821", True), ("4321", False)])
def test_one_digit_counts_in_a_large_crop(amount, found):
    def window(number, dark):
        lines = [label(f"Line {n} of the monthly statement", 40 + 50 * n, 40 + 30 * n, 14) for n in range(12)]
        return shoot(page_of(*lines, label(f"Total {number}", 680, 800, 14), height=760), 1, 1100, dark).pixels

    assert bool(d2faster.locate(window("4821", False)[10:-10, 10:-10], window(amount, True))) == found
