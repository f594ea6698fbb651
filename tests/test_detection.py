import literal
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from screens import as_tensor, painting

from d2faster.networks.detection import hard_detection, sample_descriptors, soft_scores, well_refined
from d2faster.networks.keypoints import D2Keypoints
from d2faster.networks.vgg import VggNetwork

seeds, sides = st.integers(0, 2**32 - 1), st.integers(1, 12)


@pytest.fixture(params=["d2net", "faster-d2net"])
def detector(request):
    torch.manual_seed(0)
    return D2Keypoints(VggNetwork(request.param, "torch")).requires_grad_(False)


@given(seeds, sides, sides)
def test_soft_scores_follow_the_formula(seed, height, width):
    features = np.random.default_rng(seed).normal(1, 1, (2, 16, height, width)) * [[[[1]]], [[[50]]]]
    expected = np.stack([literal.soft_scores(maps) for maps in features])
    np.testing.assert_allclose(soft_scores(torch.tensor(features)), expected, rtol=1e-5)


@pytest.mark.parametrize("dead", [np.s_[:], np.s_[:, :, 2, 3]])
def test_cells_without_a_positive_channel_give_no_nan(dead):
    features = torch.rand(1, 8, 6, 6)
    features[dead] = -1
    scores = soft_scores(features.requires_grad_())
    scores.square().sum().backward()
    assert scores.isfinite().all() and features.grad.isfinite().all()
    assert scores[0, 2, 3] == 0


@given(seeds, sides, sides, st.sampled_from([0, -3]))
def test_hard_detection_follows_the_formulas_in_a_batch(seed, height, width, mean):
    batch = np.random.default_rng(seed).normal(mean, 1, (3, 4, height, width))
    maps = torch.tensor(batch).permute(0, 2, 3, 1)
    cells, steps, scores = hard_detection(maps)
    kept, descriptors = well_refined(maps, cells, steps), sample_descriptors(maps, cells, steps)
    expected = {(image, *cell): found for image in range(3) for cell, found in literal.detections(batch[image])}
    assert cells.tolist() == sorted(map(list, expected))
    for number, cell in enumerate(map(tuple, cells.tolist())):
        assert kept[number] == (expected[cell] is not None)
        if kept[number]:
            found = cells[number, 1:] + steps[number], scores[number], descriptors[number]
            for value, wanted in zip(found, expected[cell], strict=True):
                np.testing.assert_allclose(value, wanted, atol=1e-9)


def test_the_pyramid_follows_the_formulas(detector):
    image, scales = as_tensor(painting(1, 48, 64)), (0.5, 1, 2)
    levels = [detector.network.features(F.interpolate(image, scale_factor=s, mode="bilinear"))[0] for s in scales]
    expected = literal.pyramid([maps.relu().double().numpy() for maps in levels], scales, 4, detector.offset)
    ((keypoints, scores, _),) = detector.pyramid(image, scales)
    assert set(expected[:, 2]) >= {1, 0.5}
    np.testing.assert_allclose(np.column_stack([keypoints, scores]), expected, atol=0.02)


def test_a_batch_equals_its_images_and_top_k_keeps_the_best(detector):
    images = torch.cat([as_tensor(painting(seed, 64, 80)) for seed in range(2)])
    for image, (keypoints, scores, descriptors) in zip(images, detector.pyramid(images, top_k=5), strict=True):
        alone = detector(image[None])
        best = alone[1].argsort(descending=True)[:5]
        for value, wanted in zip((keypoints[:, :2], scores, descriptors), alone, strict=True):
            torch.testing.assert_close(value, wanted[best], atol=1e-2, rtol=0)


def test_levels_without_keypoints_are_no_error(detector):
    for parameter in detector.parameters():
        parameter.zero_()
    ((keypoints, scores, descriptors),) = detector.pyramid(torch.rand(1, 3, 40, 40), (0.5, 1, 2))
    assert (keypoints.shape, scores.shape, len(descriptors)) == ((0, 3), (0,), 0)


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_keypoints_mirror_with_the_image(detector, scale):
    """With symmetric filters they must. A wrong offset would shift them by twice its error."""
    for parameter in detector.parameters():
        if parameter.ndim == 4:
            parameter.copy_((parameter + parameter.flip(2, 3)) / 2)
    image = as_tensor(painting(2, 64, 96))
    upright, turned = (found[0][:, :2] for found in detector.pyramid(torch.cat([image, image.flip(2, 3)]), [scale], 3))
    assert len(upright) > 0
    torch.testing.assert_close(upright + turned, torch.tensor([[95.0, 63]] * len(upright)), atol=0.05, rtol=0)
