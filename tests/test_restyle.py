import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from screens import painting
from torch import nn

import d2faster
from d2faster import Box, D2FasterError, Restyler
from d2faster.cli import main
from d2faster.evaluation.crossmodal import registration_error
from d2faster.features.refinement import refined
from d2faster.geometry import rotation, translation
from d2faster.images import to_grey
from d2faster.restyle import losses
from d2faster.restyle.style import Style
from d2faster.restyle.target import find_target, presence

OPTICAL = painting(3, 90, 120)
TARGET = Box(28, 220, 40, 60)
TRUTH = translation(14, -9) @ rotation(3)


@pytest.fixture(scope="module")
def vgg(tmp_path_factory):
    """A VGG19 with random weights, in torchvision's layout."""
    torch.manual_seed(0)
    layers, channels = [], 3
    for width, depth in ((64, 2), (128, 2), (256, 4), (512, 4), (512, 4)):
        for _ in range(depth):
            layers += [nn.Conv2d(channels, width, 3), nn.ReLU()]
            nn.init.kaiming_normal_(layers[-2].weight)
            channels = width
        layers.append(nn.MaxPool2d(2))
    path = tmp_path_factory.mktemp("vgg") / "vgg19.safetensors"
    safetensors.torch.save_file(nn.ModuleDict({"features": nn.Sequential(*layers)}).state_dict(), path)
    return path


@pytest.fixture(scope="module")
def restyler(vgg):
    return Restyler(vgg, size=40, steps=9)


def sonar(seed=0, target=TARGET):
    frame = np.random.default_rng(seed).rayleigh(22, (512, 96))
    if target:
        target.crop(frame)[:] += 110
    return frame.clip(0, 255).astype(np.uint8)


def other_sensor(seed):
    """A warped view in which each grey level has become another, with speckle."""
    levels = to_grey(cv2.warpPerspective(painting(seed), TRUTH, (320, 240), borderMode=cv2.BORDER_REFLECT))
    speckle = np.random.default_rng(0).gamma(30, 1 / 30, levels.shape)
    return ((120 + 90 * np.cos(levels / 50)) * speckle).clip(0, 255).astype(np.uint8)


def test_the_style_loss_is_the_papers():
    maps = {name: torch.rand(1, 5, 3, 4) for name in (*losses.STYLE_LAYERS, losses.CONTENT_LAYER)}
    style = torch.rand(1, 5, 3, 4)
    grams = dict.fromkeys(losses.STYLE_LAYERS, losses.gram(style))

    def products(one):
        return one.view(5, 12) @ one.view(5, 12).T

    terms = [(products(maps[name]) - products(style)).square().sum() / (4 * 5**2 * 12**2) for name in grams]
    found = losses.total_loss(maps, maps[losses.CONTENT_LAYER], grams, None)
    torch.testing.assert_close(found, losses.STYLE_WEIGHT * sum(terms) / 5)


def test_the_target_is_found_in_speckle_and_a_landscape_is_all_target():
    box = find_target(presence(sonar()))
    assert box.intersection(TARGET) == TARGET and box.height < 2 * TARGET.height
    assert presence(sonar(target=None)).max() < 0.1
    assert presence(to_grey(painting(0))).mean() > 0.95


def test_the_edge_of_a_fan_is_no_target():
    frame = np.tile(sonar(target=None), 4)
    frame[200:250, 170:210] += 110
    fan = cv2.fillPoly(np.zeros_like(frame), [np.array([[10, 20], [370, 20], [240, 490], [140, 490]])], 1)
    assert find_target(presence(frame * fan)).iou(Box(170, 200, 40, 50).padded(20)) > 0.6


def test_the_loss_falls_and_empty_background_stays_plain(restyler):
    result = restyler.restyle(sonar(), OPTICAL)
    assert result.pixels.shape == (512, 96, 3)
    assert min(result.losses) < result.losses[0] / 2
    assert result.pixels[:150].std(axis=(0, 1)).max() < 3 < 20 < result.target.crop(result.pixels).std()
    assert restyler.restyle(sonar(target=None), OPTICAL).losses == []


def test_noise_follows_the_seed(vgg):
    first, again, other = (
        Restyler(vgg, size=32, steps=2, start="noise", seed=seed).restyle(sonar(), OPTICAL).pixels for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).any()


def test_a_frame_starts_from_the_last_result(restyler):
    first, second = restyler.restyle_frames([sonar(0), sonar(0) // 2 * 2], OPTICAL, TARGET)
    assert second.losses[0] < first.losses[0] / 2 and len(second.losses) == len(first.losses) / 3


def test_a_saved_style_is_the_mean_of_its_images(restyler, tmp_path):
    restyler.style([OPTICAL, painting(4)]).save(path := tmp_path / "style.safetensors")
    one, other, saved = (restyler.style(source).grams["conv3_1"] for source in (OPTICAL, painting(4), path))
    torch.testing.assert_close(saved, (one + other) / 2)


def test_a_saved_style_finds_its_own_weights(restyler, vgg, tmp_path):
    restyler.style(OPTICAL).save(path := tmp_path / "style.safetensors")
    own, expected = (Restyler(weights, size=32, steps=1).restyle(sonar(), path) for weights in (None, vgg))
    assert own.losses == expected.losses
    replace(Style.load(path), source="timm/anything").save(path)
    with pytest.raises(D2FasterError, match="timm/anything; give them"):
        Restyler().style(path)


def test_the_default_is_vgg16_except_for_a_style_from_when_it_was_vgg19(monkeypatch):
    def refuse(source):
        raise LookupError(source)

    monkeypatch.setattr(losses, "whole_vgg", refuse)
    for style, source in ((OPTICAL, "vgg16"), (Path(__file__).parent / "stored/style-1.safetensors", "vgg19")):
        with pytest.raises(LookupError, match=source):
            Restyler().style(style)


def test_bad_input(restyler, vgg):
    with pytest.raises(D2FasterError, match="not a saved style"):
        restyler.style(vgg)
    with pytest.raises(D2FasterError, match="target"):
        restyler.restyle(sonar(), OPTICAL, (500, 0, 10, 10))
    with pytest.raises(D2FasterError, match="patented"):
        d2faster.match(OPTICAL, OPTICAL, model="surf")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_starts_from_the_loss_that_the_cpu_does(restyler, vgg):
    losses_there = Restyler(vgg, "cuda", size=40, steps=9).restyle(sonar(), OPTICAL).losses
    assert losses_there[0] == pytest.approx(restyler.restyle(sonar(), OPTICAL).losses[0], rel=0.05)
    assert min(losses_there) < losses_there[0] / 2


def test_patches_sharpen_a_rough_guess_and_confirm_no_wrong_one():
    first, second = to_grey(painting(5)), other_sensor(5)
    assert (
        registration_error(
            refined(first, second, [translation(60, 0), translation(4, 3) @ TRUTH]), TRUTH, first, second
        )
        < 1
    )
    assert refined(to_grey(painting(6)), second, [TRUTH]) is None


@pytest.mark.parametrize("model", ["sift", "orb"])
def test_classic_features_refer_to_the_original_images(model):
    first = cv2.resize(painting(7), (2000, 1500))
    second = cv2.warpPerspective(first, TRUTH, (2000, 1500))
    assert registration_error(d2faster.match(first, second, model=model, refine=False).matrix, TRUTH, first, second) < 2


def test_the_commands(vgg, tmp_path, capsys):
    (pair := tmp_path / "pairs" / "one").mkdir(parents=True)
    fixed, moving, quick = pair / "fixed.png", pair / "moving.png", [f"--vgg={vgg}", "--size=32", "--steps=2"]
    Image.fromarray(other_sensor(8)).save(fixed)
    Image.fromarray(painting(8)).save(moving)
    np.savetxt(pair / "H_moving_to_fixed.txt", TRUTH)
    style = tmp_path / "style.safetensors"
    assert main(["restyle", str(fixed), str(moving), f"--out={tmp_path}/out.png", f"--save-style={style}", *quick]) == 0
    assert main(["restyle", str(pair), str(style), f"--out={tmp_path}/frames", *quick]) == 0
    assert (tmp_path / "frames" / "fixed.png").read_bytes() == (tmp_path / "out.png").read_bytes()
    assert main(["restyle", str(fixed), str(moving), f"--out={fixed}", *quick]) == 2
    capsys.readouterr()

    assert main(["match", str(fixed), str(moving), "--restyle", "--json", *quick]) == 0
    found = np.array(json.loads(capsys.readouterr().out)["homography"])
    assert registration_error(found, np.linalg.inv(TRUTH), other_sensor(8), painting(8)) < 2
    assert main(["evaluate", "crossmodal", str(pair.parent), "--json", *quick]) == 0
    summary = json.loads(capsys.readouterr().out)["summary"]
    assert summary["screen + patches"]["registered"] == summary["screen + patches, restyled"]["registered"] == 1
