import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from screens import painting

from d2faster import Box, D2FasterError, HogDetector, train_hog
from d2faster.cli import main
from d2faster.hog import windows
from d2faster.hog.descriptor import block_map
from d2faster.hog.merging import merged
from d2faster.hog.settings import HogSettings
from d2faster.hog.texture import pattern_map
from d2faster.hog.windows import Window, correlate

PAPER = HogSettings(texture=False)


def literal_block(pixels, settings):
    """The first block, pixel by pixel."""
    cell, bins, side = settings.cell, settings.bins, settings.cell * settings.block
    pixels, votes = pixels.astype(float), np.zeros((settings.block, settings.block, bins))
    for y, x in np.ndindex(side, side):
        gradients = zip(pixels[y + 1, x + 2] - pixels[y + 1, x], pixels[y + 2, x + 1] - pixels[y, x + 1], strict=True)
        dx, dy = max(gradients, key=lambda gradient: math.hypot(*gradient))
        place = math.atan2(dy, dx) / (math.tau if settings.signed else math.pi) * bins - 0.5
        vote = math.hypot(dx, dy) * math.exp(-(math.dist((x, y), [(side - 1) / 2] * 2) ** 2) / (side**2 / 2))
        for row, column, step in np.ndindex(settings.block, settings.block, 2):
            shares = [max(0, 1 - abs((at + 0.5) / cell - 0.5 - own)) for at, own in ((y, row), (x, column))]
            nearest = math.floor(place) + step
            votes[row, column, nearest % bins] += vote * math.prod(shares) * (1 - abs(place - nearest))
    block = votes.ravel() / np.linalg.norm(votes.ravel(), 1 if settings.norm.startswith("l1") else 2)
    if settings.norm == "l2-hys":
        block = np.minimum(block, 0.2) / np.linalg.norm(np.minimum(block, 0.2))
    return np.sqrt(block) if settings.norm == "l1-sqrt" else block


@pytest.mark.parametrize(
    "changes",
    [{}, {"signed": True, "bins": 18}, {"cell": 6, "block": 3}, {"cell": 5, "norm": "l2"}, {"norm": "l1-sqrt"}],
)
def test_blocks_follow_the_paper(changes):
    settings, pixels = replace(PAPER, **changes), cv2.GaussianBlur(painting(1, 50, 60), (0, 0), 1)
    found = block_map(pixels, settings)[:, 2, 3]
    np.testing.assert_allclose(
        found, literal_block(pixels[2 * settings.cell :, 3 * settings.cell :], settings), atol=0.02
    )


def test_the_papers_window_has_3780_values():
    assert Window(64, 128, PAPER).describe(painting(0)).shape == (3780,)


@given(st.integers(0, 1000), st.integers(2, 9), st.integers(1, 3))
def test_patterns_count_the_brighter_diagonal_neighbours(seed, cell, block):
    grey = np.random.default_rng(seed).integers(0, 4, (40, 50), np.uint8)
    counts = np.zeros(16)
    for y, x in np.ndindex(cell * block, cell * block):
        patch = grey[y + cell :, x + 2 * cell :]
        counts[(patch[[0, 0, 2, 2], [0, 2, 2, 0]] > patch[1, 1]) @ [8, 4, 2, 1]] += 1
    np.testing.assert_allclose(pattern_map(grey, cell, block)[:, 1, 2] ** 2, counts / counts.sum(), atol=1e-6)


@pytest.mark.parametrize("changes", [{}, {"shape": "circular"}, {"color": "grey"}, {"smoothing": 1}])
def test_unsigned_gradients_ignore_dark_mode(changes):
    light, dark = (block_map(pixels, replace(PAPER, **changes)) for pixels in (painting(2), 255 - painting(2)))
    np.testing.assert_allclose(light, dark, atol=0.03)


@given(st.integers(0, 1000), st.integers(1, 5), st.integers(1, 6))
def test_one_correlation_scores_every_window(seed, rows, columns):
    rng = np.random.default_rng(seed)
    blocks, weights = rng.random((3, 5, 8)), rng.random((3, rows, columns))
    scores = correlate(blocks, weights)
    assert scores.shape == (6 - rows, 9 - columns)
    for y, x in np.ndindex(scores.shape):
        assert scores[y, x] == pytest.approx((blocks[:, y : y + rows, x : x + columns] * weights).sum())


def with_lamp(pixels, box, seed):
    rng = np.random.default_rng(seed)
    paper, ink = (rng.integers(low, low + 80, 3).tolist() for low in (170, 0))
    lamp = np.full((128, 64, 3), paper, np.uint8)
    cv2.circle(lamp, (32, 36), int(rng.integers(17, 22)), ink, 5)
    cv2.fillPoly(lamp, [np.array([[32, 56], [12, 114], [52, 114]])], ink)
    box.crop(pixels)[:] = cv2.resize(lamp, box[2:], interpolation=cv2.INTER_AREA)
    return pixels


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lamps")
    for name in ("positives", "negatives", "empty"):
        (folder / name).mkdir()
    for seed in range(12):
        width = 32 + 2 * seed
        crop = with_lamp(np.zeros((2 * width + 6, width + 6, 3), np.uint8), Box(3, 3, width, 2 * width), seed)
        Image.fromarray(crop).save(folder / "positives" / f"{seed}.png")
    for seed, size in enumerate([(200, 240), (200, 240), (64, 32), (20, 20)]):
        Image.fromarray(painting(seed, *size)).save(folder / "negatives" / f"{seed}.png")
    folders = [f"--{name}={folder / name}" for name in ("positives", "negatives")]
    assert main(["hog", "train", *folders, "--window=32x64", "--margin=3", f"--out={folder / 'lamp.json'}"]) == 0
    return folder


BOXES = Box(20, 30, 36, 72), Box(150, 60, 80, 160), Box(272, 144, 48, 96)


@pytest.fixture
def street(tmp_path):
    pixels = painting(40)
    for seed, box in enumerate(BOXES):
        with_lamp(pixels, box, 100 + seed)
    Image.fromarray(pixels).save(tmp_path / "street.png")
    return str(tmp_path / "street.png")


def test_each_instance_is_detected_once(examples, street, tmp_path, capsys):
    Image.fromarray(painting(41)).save(empty := str(tmp_path / "empty.png"))
    assert (
        main(["hog", "detect", str(examples / "lamp.json"), street, empty, "--json", f"--draw={tmp_path}/o.png"]) == 1
    )
    found, absent = map(json.loads, capsys.readouterr().out.splitlines())
    boxes = sorted(Box(*one["box"]) for one in found["detections"])
    assert [box.iou(truth) > 0.65 for box, truth in zip(boxes, BOXES, strict=True)] == [True] * 3
    assert absent == {"image": empty, "detections": []}
    assert Image.open(tmp_path / "o-1.png").size == (320, 240)


def test_bands_change_nothing(examples, street, monkeypatch):
    detector = HogDetector.load(examples / "lamp.json")
    whole = detector.detect(street)
    monkeypatch.setattr(windows, "BAND_PIXELS", 1000)
    assert [one.box for one in detector.detect(street)] == [one.box for one in whole]


def test_searching_near_promising_windows_finds_what_a_full_search_does(examples, street, monkeypatch):
    detector = HogDetector.load(examples / "lamp.json")
    quick = detector.detect(street)
    monkeypatch.setattr("d2faster.hog.detector.SCALE_TOLERANCE", 1)
    full = detector.detect(street)
    assert [one.score for one in quick] == pytest.approx([one.score for one in full], abs=0.02)
    assert all(one.box.iou(other.box) > 0.9 for one, other in zip(quick, full, strict=True))


def test_windows_vote_for_one_box_and_a_lone_or_overlapping_one_is_dropped():
    instance = [[96, 100, 64, 128], [104, 100, 64, 128], [100, 100, 64, 128]]
    limb, beside, lone = [80, 150, 40, 80], [150, 100, 64, 128], [400, 0, 64, 128]
    scores = np.array([1, 1, 1, 0.9, 0.8, 0.2])
    found = merged(np.array([*instance, limb, beside, lone], float), scores, 0)
    assert [box for box, _ in found] == [Box(*instance[2]), Box(*beside)]


def test_an_image_smaller_than_the_window_has_no_detection(examples):
    assert HogDetector.load(examples / "lamp.json").detect(painting(0, 10, 10)) == []


def test_pictures_and_the_miss_rate_curve(examples, street, tmp_path, capsys):
    model = str(examples / "lamp.json")
    for image in ([], [street]):
        assert main(["hog", "show", model, *image, f"--out={tmp_path}/shown.png"]) == 0
        assert np.asarray(Image.open(tmp_path / "shown.png")).std() > 10
    folders = [f"--{name}={examples / name}" for name in ("positives", "negatives")]
    assert main(["evaluate", "hog", model, *folders, "--margin=3", "--json", f"--plot={tmp_path}/curve.png"]) == 0
    curve = json.loads(capsys.readouterr().out)
    assert min(curve["fppw"]) >= 1 / curve["windows"] and set(curve["miss_rate"]) == {0}
    assert Image.open(tmp_path / "curve.png").width > 300


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"negatives": "empty"}, "empty: holds no images"),
        ({"margin": 40}, "leaves nothing"),
        ({"window": (8, 8)}, "side"),
    ],
)
def test_bad_training_input(examples, options, cause):
    options = {"negatives": "negatives", **options}
    with pytest.raises(D2FasterError, match=cause):
        train_hog(examples / "positives", examples / options.pop("negatives"), **options)


@pytest.mark.parametrize(
    ("changes", "cause"), [({"version": 99}, "upgrade"), ({"weights": [1]}, "damaged"), ({"format": 1}, "not a")]
)
def test_a_bad_model_file(examples, tmp_path, changes, cause):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads((examples / "lamp.json").read_text()) | changes))
    with pytest.raises(D2FasterError, match=cause):
        HogDetector.load(tmp_path / "bad.json")
