import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from screens import painting

import d2faster
from d2faster.cli import main
from d2faster.drawing import RIGHT
from d2faster.features import matching
from d2faster.features.two_views import estimate
from d2faster.geometry import Box, rotation, transform_points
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
