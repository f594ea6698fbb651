import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from screens import button, label, page_of, painting, row, shoot

import d2faster
from d2faster.cli import main
from d2faster.drawing import RIGHT
from d2faster.evaluation.hpatches import corner_error
from d2faster.features import matching
from d2faster.features.classic import ClassicExtractor
from d2faster.features.two_views import estimate
from d2faster.geometry import Box, rotation, transform_points, translation
from d2faster.images import load_image
from d2faster.resampling import rectify
from d2faster.training.megadepth.generated import write_scenes
from d2faster.training.megadepth.scenes import survey

HOMOGRAPHY = np.array([[1.5, 0.05, 30], [0, 1.45, 12], [1e-4, 0, 1]]) @ rotation(4)


@pytest.fixture
def images(tmp_path):
    pictures = painting(0), cv2.warpPerspective(painting(0), HOMOGRAPHY, (520, 400)), painting(1)
    for name, pixels in zip("abc", pictures, strict=True):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    return [str(tmp_path / f"{name}.png") for name in "abc"]


@given(st.integers(0, 2**32 - 1), st.integers(0, 30), st.integers(0, 30))
def test_mutual_nearest_neighbours_in_blocks(seed, count, other_count):
    rng = np.random.default_rng(seed)
    first, second = (rng.integers(-3, 4, (size, 4)).astype(np.float32) for size in (count, other_count))  # with ties
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "BLOCK", 64)
        pairs = matching.mutual_nearest(first, second).tolist()
    similarity = first @ second.T
    strict = [
        [i, j]
        for i, j in np.ndindex(similarity.shape)
        if similarity[i].argmax() == j and similarity[:, j].argmax() == i
    ]
    assert {j for _, j in strict} <= {j for _, j in pairs}
    assert all(similarity[i, j] == similarity[i].max() == similarity[:, j].max() for i, j in pairs)
    assert len({i for i, _ in pairs}) == len({j for _, j in pairs}) == len(pairs)


@pytest.mark.parametrize("estimator", ["magsac", "degensac"])
def test_the_homography_goes_from_a_to_b(images, estimator, capsys, tmp_path):
    assert main(["match", *images[:2], "--json", "--estimator", estimator, "--draw", str(tmp_path / "out.png")]) == 0
    result, corners = json.loads(capsys.readouterr().out), Box(0, 0, 320, 240).corners
    assert 50 < result["inliers"] <= result["matches"]
    found = transform_points(np.array(result["homography"]), corners)
    np.testing.assert_allclose(found, transform_points(HOMOGRAPHY, corners), atol=2.5)
    assert (np.asarray(Image.open(tmp_path / "out.png")) == RIGHT).all(axis=2).any()


@pytest.mark.parametrize("geometry", ["homography", "fundamental"])
def test_unrelated_images_have_no_geometry(images, geometry, capsys):
    assert main(["match", images[0], images[2], "--json", "--geometry", geometry]) == 1
    result = json.loads(capsys.readouterr().out)
    assert result["matches"] > 50
    assert (result["inliers"], result["homography"], result[geometry]) == (0, None, None)


def test_a_blank_image_matches_nothing(images, tmp_path):
    Image.new("RGB", (200, 100), "white").save(tmp_path / "blank.png")
    assert main(["match", images[0], str(tmp_path / "blank.png"), "--draw", str(tmp_path / "out.png")]) == 1


@pytest.mark.parametrize("estimator", ["magsac", "degensac"])
def test_the_fundamental_matrix_is_that_of_the_cameras(estimator, tmp_path):
    write_scenes(tmp_path, 0)
    first, second = (survey(tmp_path).scenes[0].photos[number] for number in range(2))
    views = d2faster.match(first.image, second.image, geometry="fundamental", estimator=estimator)
    world = np.random.default_rng(0).uniform([-1, -0.7, 3, 1], [1, 0.7, 4, 1], (50, 4))
    rays = [world @ (photo.intrinsics @ photo.pose[:3]).T for photo in (first, second)]
    points, partners = (ray / ray[:, 2:] - [0.5, 0.5, 0] for ray in rays)
    lines = points @ views.matrix.T
    assert np.median(np.abs((lines * partners).sum(axis=1)) / np.hypot(*lines[:, :2].T)) < 1


@pytest.mark.parametrize("estimator", ["magsac", "degensac"])
@pytest.mark.parametrize("count", [0, 3, 20])
def test_too_few_or_collinear_points_give_no_homography(estimator, count):
    points = np.arange(count, dtype=np.float32)[:, None] * [10, 5]
    matrix, inliers = estimate(points, points + 3, "homography", estimator, 3)
    assert matrix is None and inliers.tolist() == [False] * count


def error(views, truth, first):
    return corner_error(views.matrix, truth, first.shape[1::-1])


def list_screen(names):
    rows = (row(name, 110 + 50 * number) for number, name in enumerate(names.split()))
    return shoot(page_of(label("9:41  Settings", 30), *rows, button("Done", 600)), density=1.25).pixels.copy()


SETTINGS = "Wireless Bluetooth Airplane Hotspot Display Sound Battery Storage Privacy"
SHOP = "Tea Oranges Rye-bread Milk Eggs Marmalade Oil Nuts Gingerbread"


@pytest.mark.parametrize("geometry", ["homography", "fundamental"])
@pytest.mark.parametrize("degrees", [45, 90, 180])
def test_any_turn_is_solved_by_default(degrees, geometry):
    truth = translation(200, 200) @ rotation(degrees) @ translation(-160, -120)
    views = d2faster.match(first := painting(2), cv2.warpPerspective(first, truth, (400, 400)), geometry=geometry)
    right = np.linalg.norm(transform_points(truth, views.points) - views.partners, axis=1) < 3
    assert (right & views.inliers).sum() > 100
    assert geometry == "fundamental" or error(views, truth, first) < 0.5


@pytest.mark.parametrize("options", [{}, {"model": "screen"}])
def test_an_upside_down_screen_is_never_matched_row_to_row(options):
    first = list_screen(SETTINGS)
    views = d2faster.match(first, first[::-1, ::-1], **options)
    truth = translation(first.shape[1] - 1, len(first) - 1) @ rotation(180)
    assert (options and views.matrix is None) or error(views, truth, first) < 1


def test_pixels_refuse_what_the_frames_of_two_apps_suggest():
    first, second = list_screen(SETTINGS), list_screen(SHOP)
    for image, seed in ((first, 0), (second, 1)):
        image[130:680, 230:370] = painting(seed, 550, 140)
    assert d2faster.match(first, second, refine=False).matrix is not None
    views = d2faster.match(first, second)
    assert views.matrix is None and not views.inliers.any()


def test_frames_that_agree_in_a_part_of_a_sparse_screen_prove_nothing(browser):
    rows = (
        f"<p><span style='display: inline-block; width: 190px'>{name}</span><button>Remove</button>"
        for name in ("Milk", "Bread", "Eggs")
    )
    style = (
        "<style>* {font-family: sans-serif} p {margin: 24px; font-size: 20px}"
        "button {font-size: 13.3px; padding: 1px 6px}</style>"
    )
    with browser.new_page(viewport={"width": 360, "height": 640}, device_scale_factor=2) as page:
        page.set_content(style + "".join(rows) + "<p>Pay now<p>Total $10.00")
        screen = load_image(page.screenshot(), "RGB")
    assert d2faster.match(screen, screen[:, ::-1]).matrix is None


def test_a_screen_is_matched_above_a_keyboard():
    first = list_screen(SETTINGS)
    second = np.roll(first, -20, axis=0)
    second[480:] = shoot(page_of(*(label("q w e r t y u i o p", y, size=34) for y in (30, 90, 150, 210))), 1.25).pixels[
        :320
    ]
    assert error(d2faster.match(first, second), translation(0, -20), first) < 1.5


def test_a_steep_change_of_viewpoint_is_solved_by_default():
    first, truth = painting(3, 400, 500), translation(60, 10) @ np.diag([0.3, 1, 1]) @ rotation(20)
    second = cv2.resize(
        rectify(first, np.linalg.inv(np.diag([3, 1, 1]) @ truth), (660, 520)), (220, 520), interpolation=cv2.INTER_AREA
    )
    assert error(d2faster.match(first, second), truth, first) < 3


@pytest.mark.parametrize("negative", [False, True])
def test_an_easy_pair_needs_no_sift_and_is_exact(negative, monkeypatch):
    monkeypatch.delattr(ClassicExtractor, "extract")
    first, truth = painting(4, 480, 640), translation(12.3, -20.6) @ rotation(5)
    second = cv2.warpPerspective(first, truth, (640, 480))
    views = d2faster.match(first, 255 - second if negative else second)
    assert error(views, truth, first) < 0.2
    assert np.abs(transform_points(truth, views.points) - views.partners)[views.inliers].mean() < 0.2


def test_an_extractor_option_keeps_the_default_features(tmp_path, capsys):
    Image.fromarray(painting(0)).save(tmp_path / "a.png")
    Image.fromarray(np.rot90(painting(0))).save(tmp_path / "b.png")
    assert main(["match", str(tmp_path / "a.png"), str(tmp_path / "b.png"), "--top-k=150", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["matches"] <= 150


@pytest.mark.parametrize("shape", [(1, 1), (5, 900), (20, 20)])
def test_tiny_images_match_nothing(shape):
    tiny = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert (
        d2faster.match(tiny, painting(0, 90, 120)).matrix is d2faster.match(painting(0, 90, 120), tiny).matrix is None
    )
