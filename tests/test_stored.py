"""Files in each released format keep opening, whole. Never write these files again; add new ones beside them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from screens import assert_at, button, page_of, painting, shoot

from d2faster import HogDetector, ImageIndex, Locator
from d2faster.networks.model import Model
from d2faster.restyle.style import Style

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_model_formats(version, scene):
    locator = Locator(STORED / f"model-{version}.safetensors")
    match = locator.locate(*scene[:2])
    assert_at(match, scene[2])
    assert (match.recolored, match.state) == (True, "same")
    assert locator.locate(shoot(page_of(button("Sign up", 140)), 3).crop(0), scene[1]) is None


def test_model_format_1_decides_with_its_own_weights(scene, tmp_path):
    model = Model.load(STORED / "model-1.safetensors")
    model.calibration["output_bias"] -= 30
    model.save(tmp_path / "doubtful.safetensors")
    assert Locator(tmp_path / "doubtful.safetensors").explain(*scene[:2]).rejected.box.iou(scene[2]) > 0.8


def test_index_format_1(tmp_path):
    with ImageIndex(shutil.copy(STORED / "index-1.sqlite", tmp_path)) as index:
        (best,) = index.query(painting(1, 60, 80), top=1)
        assert (best.path.name, best.label, best.verified) == ("1.png", "cats", True)
        assert (index.info()["images"], index.info()["classes"]) == (2, 1)


def test_detector_format_1():
    detector = HogDetector.load(STORED / "detector-1.json")
    assert [detector.score(painting(seed, 24, 16)) for seed in (0, 1)] == pytest.approx([-0.23, -0.4], abs=0.02)


def test_style_format_1():
    style = Style.load(STORED / "style-1.safetensors")
    assert (style.network, style.colors.tolist()) == ("0123456789abcdef", [[0.5] * 3] * 2)
    np.testing.assert_array_equal(style.grams["conv3_1"], 2 * np.eye(2))
