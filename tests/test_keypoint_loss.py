from random import Random

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from screens import painting

from d2faster.networks.model import Model
from d2faster.training.keypoint_loss import DETECTION, keypoint_loss
from d2faster.training.photos import homography_pair
from d2faster.training.warps import pixel_grid

STRIDE, SIDE = 4, 64


def blobs(shift=0.0):
    """Maps in which each of nine channels has one peak, moved along x by this many pixels."""
    places = torch.tensor([(12.0 + 18 * row, 12 + shift + 18 * column) for row, column in np.ndindex(3, 3)])
    cells = STRIDE * torch.cartesian_prod(*[torch.arange(SIDE / STRIDE)] * 2)
    return 30 * (-torch.cdist(cells, places).square() / 60).exp().view(1, SIDE // STRIDE, SIDE // STRIDE, 9)


def warp(shift):
    return (pixel_grid(SIDE) + torch.tensor([shift, 0])).view(1, SIDE, SIDE, 2)


def test_keypoints_that_follow_the_warp_cost_least():
    right, off = (keypoint_loss(blobs(), blobs(3), warp(shift), STRIDE, 0) for shift in (3.0, 0.0))
    assert float(STRIDE * right.reprojection) < 0.4
    assert float(STRIDE * off.reprojection) == pytest.approx(3, abs=0.4)
    assert right.repeatability < off.repeatability and right.reliability < off.reliability


@pytest.mark.parametrize("maps", [blobs(), 0 * blobs()], ids=["unknown warp", "no keypoints"])
def test_a_pair_with_nothing_to_learn_gives_finite_gradients(maps):
    maps = maps.clone().requires_grad_()
    loss = keypoint_loss(maps, maps, torch.full_like(warp(0), torch.nan), STRIDE, 0).total
    loss.backward()
    assert loss == 0 and maps.grad.isfinite().all()


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    Image.fromarray(cv2.GaussianBlur(painting(0, 400, 500), (0, 0), 3)).save(folder / "one.png")
    return folder


@pytest.mark.parametrize("seed", range(6))
def test_a_photographs_two_views_agree_under_their_warp(photos, seed):
    first, second, targets, _ = homography_pair(Random(seed), photos / "one.png", 96)
    known = targets.isfinite().all(dim=2).numpy()
    back = cv2.remap(second.permute(1, 2, 0).numpy(), targets.nan_to_num(0).numpy(), None, cv2.INTER_LINEAR)
    assert known.mean() > 0.15
    assert np.corrcoef(first.permute(1, 2, 0).numpy()[known].ravel(), back[known].ravel())[0, 1] > 0.8


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
@pytest.mark.slow
def test_the_shipped_config_runs_and_records_its_detection(fit, photos):
    data = f"--data.photos={photos}", "--data.assets=null", "--data.crop_size=48", "--data.validation_pairs=4"
    options = "--model.start=faster-d2net-undilated:random", "--trainer.max_steps=2"
    extractor = Model.load(fit("faster_d2net_shipped.yaml", *data, *options)).extractor
    assert (extractor.header.offset, extractor.detection) == (3.5, DETECTION)
    assert all(parameter.isfinite().all() for parameter in extractor.parameters())
