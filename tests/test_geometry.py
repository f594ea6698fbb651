import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from d2faster.features.fitting import fit_homography, fit_scale_and_shift, refine_affine
from d2faster.geometry import Box, local_scale, rotation, scaling, transform_points, translation
from d2faster.resampling import rectify, rescale

boxes = st.builds(Box, st.integers(0, 30), st.integers(0, 30), st.integers(1, 30), st.integers(1, 30))


def mask_of(box):
    mask = np.zeros((60, 60), bool)
    box.crop(mask)[:] = True
    return mask


@given(boxes, boxes)
def test_iou_counts_pixels(one, other):
    a, b = mask_of(one), mask_of(other)
    assert one.iou(other) == pytest.approx((a & b).sum() / (a | b).sum())
    assert Box.around(one.corners) == one


def spot(x, y):
    ys, xs = np.mgrid[:301, :403]
    return (255 * np.exp(-((xs - x) ** 2 + (ys - y) ** 2) / 300)).astype(np.uint8)


def centroid(image):
    moments = cv2.moments(image)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


@given(st.floats(0.12, 3), st.floats(100, 300), st.floats(100, 200))
def test_rescale_moves_points_as_its_matrix_says(factor, x, y):
    image, matrix = rescale(spot(x, y), factor)
    assert np.allclose(centroid(image), transform_points(matrix, np.array([x, y])), atol=0.1)


@given(st.floats(0.3, 3), st.floats(-20, 20))
def test_rectify_samples_where_its_matrix_says(scale, degrees):
    matrix = translation(200, 150) @ rotation(degrees) @ scaling(scale, scale) @ translation(-170, -160)
    found = centroid(rectify(spot(200, 150), matrix, (340, 320)))
    assert np.allclose(transform_points(matrix, found), (200, 150), atol=0.3)
    assert local_scale(matrix, found) == pytest.approx(scale)


def test_magsac_finds_a_homography_among_outliers():
    rng = np.random.default_rng(0)
    truth = np.array([[1.1, 0.1, 20], [-0.1, 0.9, 5], [3e-4, 1e-4, 1]])
    source = rng.uniform(0, 200, (60, 2))
    target = transform_points(truth, source)
    target[:20] = rng.uniform(0, 200, (20, 2))
    assert np.allclose(transform_points(fit_homography(source, target, 1.5), source[20:]), target[20:], atol=0.3)


@given(st.floats(0.86, 1.16), st.floats(-50, 50))
def test_collinear_points_get_scale_and_shift_instead(scale, shift):
    source = np.stack([np.linspace(0, 120, 20), np.full(20, 8.0)], axis=1)
    target = source * scale + shift
    target[::5] += 25
    assert fit_homography(source, target, 1.5) is None
    fit = source[None], target[None], np.ones((1, 20)), 3.0
    (matrix,) = refine_affine(fit_scale_and_shift(*fit), *fit, upright=True)
    assert np.allclose(matrix[:2], [[scale, 0, shift], [0, scale, shift]], atol=0.3)
    assert matrix[1, 1] == pytest.approx(scale, abs=0.005)
