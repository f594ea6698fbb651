"""Templates that are no widgets: plain sprites, pieces among their twins, careless crops and parts of photos."""

from itertools import islice, permutations
from random import Random

import cv2
import numpy as np
import pytest
import skimage.data
from screens import ASSETS, assert_at, label, page_of, shoot
from test_sameness import not_yet

import d2faster
from d2faster import Box
from d2faster.features.dense import DenseExtractor
from d2faster.images import to_rgb
from d2faster.synthetic.capture import Capture
from d2faster.synthetic.fragments import fragment_cases, unique_boxes

PHOTOS = {name: to_rgb(getattr(skimage.data, name)()) for name in ("chelsea", "coffee", "grass", "gravel")}
OUTLINES = {
    "bottle": [(22, 2), (38, 2), (38, 20), (46, 28), (46, 58), (14, 58), (14, 28), (22, 20)],
    "bolt": [(36, 2), (10, 34), (27, 34), (22, 58), (50, 24), (33, 24)],
}


def with_sprite(photo, outline, color, box):
    corners = np.multiply(OUTLINES[outline], box.width / 60) + box[:2]
    return cv2.fillPoly(PHOTOS[photo].copy(), [np.rint(corners).astype(np.int32)], color, cv2.LINE_AA)


@pytest.mark.parametrize("outline", OUTLINES)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("chelsea", "gravel"),
        pytest.param("grass", "coffee", marks=not_yet("it is proposed, but grey shows too little to align it")),
        pytest.param("gravel", "grass", marks=not_yet("it is proposed, but the verifier doubts it")),
    ],
)
def test_a_sprite_of_one_colour_is_found_in_new_scenery(outline, before, after):
    first, second = Box(200, 120, 84, 84), Box(310, 200, 60, 60)
    template = first.crop(with_sprite(before, outline, (40, 130, 220), first))
    assert_at(d2faster.locate(template, with_sprite(after, outline, (40, 130, 220), second)), second, least_iou=0.6)
    assert d2faster.locate(template, with_sprite(after, outline, (220, 60, 130), second)) is None


def test_a_piece_is_found_among_many_of_its_shape_in_other_colours():
    def brick(color, width):
        shades = np.tile(np.float32(np.linspace(0.6, 0.9, 90)), (45, 1))
        shades[:7], shades[:, :7], shades[-7:], shades[:, -7:] = 1, 1, 0.4, 0.4
        return cv2.resize(np.uint8(shades[..., None] * color), (width, width // 2), interpolation=cv2.INTER_AREA)

    screen, green = np.full((480, 800, 3), 30, np.uint8), (0, 230, 0)
    for row, color in enumerate([(240, 40, 40), (80, 120, 250), green, (250, 160, 40), (230, 60, 230)]):
        screen[60 + 60 * row : 120 + 60 * row, 40:760] = np.tile(brick(color, 60), (2, 12, 1))
    matches = d2faster.locate_all(brick(green, 90), screen)
    assert len(matches) == 24
    assert all(180 < match.center[1] < 240 for match in matches)
    assert 180 < d2faster.locate(brick(green, 90), screen).center[1] < 240


@pytest.mark.parametrize("box", [Box(60, 104, 190, 20), Box(70, 120, 170, 50), Box(130, 110, 30, 22)])
def test_a_crop_through_letters_is_found(box):
    pixels = shoot(page_of(label("Delivery address", 60, size=18), label("Payment by card", 84), height=200)).pixels
    assert_at(d2faster.locate(box.crop(pixels), Capture(jpeg_quality=70).apply(pixels)), box, least_iou=0.7)


@pytest.mark.parametrize(("own", "other"), list(permutations(PHOTOS, 2)))
def test_part_of_a_photo_is_found_in_that_photo_alone(own, other):
    for box in islice(unique_boxes(Random(own + other), PHOTOS[own]), 3):
        template = box.crop(PHOTOS[own])
        assert_at(d2faster.locate(template, Capture(jpeg_quality=70).apply(PHOTOS[own])), box, least_iou=0.7)
        assert d2faster.locate(template, PHOTOS[other]) is None


def test_only_pictures_are_sought_again_by_colour(monkeypatch):
    describe, modes = DenseExtractor.describe, set()
    monkeypatch.setattr(DenseExtractor, "describe", lambda self, image: modes.add(self.mode) or describe(self, image))
    locator, screen = d2faster.Locator(), shoot(page_of(label("Delivery address", 60))).pixels
    assert locator.locate(shoot(page_of(label("Payment by card", 60))).crop(0), screen) is None
    assert modes == {"L"}
    assert locator.locate(PHOTOS["coffee"][100:150, 200:250], screen) is None
    assert modes == {"L", "RGB"}


@pytest.mark.parametrize("seed", range(8))
def test_drawn_fragments_lie_where_their_cases_say(seed):
    for case in fragment_cases(Random(seed), ASSETS):
        for box in case.expected:
            shown, wanted = (
                cv2.resize(one, (6, 4), interpolation=cv2.INTER_AREA) for one in (box.crop(case.screen), case.template)
            )
            assert np.corrcoef(shown.ravel(), wanted.ravel())[0, 1] > 0.85
