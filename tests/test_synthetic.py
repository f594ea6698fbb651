import unicodedata
from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from screens import ASSETS, ICONS, icon, page_of, shoot

from d2faster import D2FasterError
from d2faster.geometry import Box
from d2faster.images import to_grey
from d2faster.synthetic.assets import Assets
from d2faster.synthetic.marks import accented, near_twin
from d2faster.synthetic.pairs import DrawnPairs, ScreenshotPairs
from d2faster.synthetic.wording import ALPHABETS, UI_WORDS, look_alike, random_label

seeds = st.integers(0, 10**6)


def misregistration(pair):
    """How far the second screen's edges lie from the first's, once the stated homography is applied."""
    warped = cv2.warpPerspective(pair.first, pair.homography, pair.second.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    first, second = (
        cv2.GaussianBlur(np.abs(cv2.Laplacian(to_grey(image), cv2.CV_32F, ksize=3)), (0, 0), 1.5)
        for image in (warped, pair.second)
    )
    fits = cv2.matchTemplate(first, second[6:-6, 6:-6], cv2.TM_CCOEFF_NORMED)
    return np.abs(np.subtract(cv2.minMaxLoc(fits)[3], 6)).max()


def test_drawn_pairs_correspond():
    errors = [misregistration(DrawnPairs(ASSETS).pair(Random(seed))) for seed in range(12)]
    assert np.median(errors) == 0
    assert max(errors) <= 2  # a restyled device moves frames on purpose


def test_a_seed_settles_a_pair():
    one, same, other = (DrawnPairs(ASSETS).pair(Random(seed), look_alikes=True) for seed in (1, 1, 2))
    assert np.array_equal(one.first, same.first) and np.array_equal(one.look_alike, same.look_alike)
    assert not np.array_equal(one.first, other.first)
    assert 0 < (one.changes > 0).mean() < 0.3


@given(seeds, st.sampled_from(list(ALPHABETS)))
@settings(max_examples=300)
def test_a_look_alike_label_differs(seed, script):
    rng = Random(seed)
    label = random_label(rng, script, UI_WORDS, 3)
    assert look_alike(rng, label, script) != label


@given(seeds)
def test_a_look_alike_icon_differs_visibly(seed):
    rng = Random(seed)
    index = ICONS.pick(rng)
    assert cv2.absdiff(ICONS.masks[index], ICONS.masks[ICONS.look_alike(rng, index)]).mean() > 2


@given(st.floats(1, 4))
def test_a_box_is_tight_around_what_was_drawn(density):
    shot = shoot(page_of(icon(0, 100.3, 50.6, icons=ASSETS.controls), height=100), density)
    ink = np.argwhere(np.abs(to_grey(shot.pixels) - np.int16(to_grey(shot.pixels)[0, 0])) > 60)
    assert np.abs(np.subtract(Box.around(ink[:, ::-1]), shot.boxes[0])).max() <= 2


def test_screenshots_make_corresponding_pairs(tmp_path):
    Image.fromarray(DrawnPairs(ASSETS).pair(Random(3)).first).save(tmp_path / "Screen.PNG")
    (tmp_path / "._Screen.PNG").write_bytes(b"resource fork")
    pairs = [ScreenshotPairs(tmp_path).pair(Random(seed)) for seed in range(5)]
    assert max(map(misregistration, pairs)) <= 1
    assert min(len(pair.boxes) for pair in pairs) > 3


@pytest.mark.parametrize("source", [Assets, ScreenshotPairs])
def test_an_empty_folder_is_refused(source, tmp_path):
    with pytest.raises(D2FasterError, match=tmp_path.name):
        source(tmp_path)


@given(seeds, st.sampled_from(["cafe", "RESUME", "Loschen"]))
def test_an_accented_label_has_its_plain_form_among_its_near_twins(seed, plain):
    rng = Random(seed)
    label = accented(rng, plain)
    assert label != plain and unicodedata.normalize("NFD", label).encode("ascii", "ignore").decode() == plain
    assert plain in {near_twin(rng, label, "latin") for _ in range(40)}
