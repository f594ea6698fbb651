import json
import pickle
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import torch
from screens import assert_at

import d2faster
from d2faster.cli import main
from d2faster.features import extractor as extractor_module
from d2faster.features.models import load_model
from d2faster.images import to_grey
from d2faster.model_header import HEADER_KEY, WEIGHTS_FOLDER
from d2faster.networks.detection import KeypointNetwork
from d2faster.networks.layers import EdgeStem
from d2faster.networks.model import Model

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*")
SHIPPED = WEIGHTS_FOLDER / "screen.safetensors"


def as_tensor(pixels):
    return torch.tensor(pixels).permute(2, 0, 1)[None].contiguous() / 255


def onnx_runner(path):
    session = onnxruntime.InferenceSession(path)
    return lambda image: session.run(None, {"image": image.numpy()})


LOADERS = {"torchscript": torch.jit.load, "pt2": lambda path: torch.export.load(path).module(), "onnx": onnx_runner}


@pytest.mark.parametrize("file_format", LOADERS)
def test_an_export_equals_eager_output_at_any_size(file_format, scene, tmp_path):
    path = tmp_path / f"model.{file_format}"
    assert main(["export", "--format", file_format, "--out", str(path)]) == 0
    exported, eager = LOADERS[file_format](path), KeypointNetwork(Model.load("screen").extractor)
    # Flat areas give exact ties, which rounding settles either way.
    grain = torch.rand(1, 3, *scene[1].shape[:2], generator=torch.Generator().manual_seed(0)) / 200
    for height, width in ((500, 720), (333, 401), (150, 97)):
        image = (as_tensor(scene[1]) + grain)[..., :height, :width].contiguous()
        with torch.no_grad():
            expected, outputs = eager(image), [torch.as_tensor(output) for output in exported(image)]
        count = len(expected[0])
        assert count > 3
        assert [output.shape for output in outputs] == [(count, 2), (count,), (count, 32)]
        for output, wanted, tolerance in zip(outputs, expected, (0.05, 1e-3, 5e-3), strict=True):
            torch.testing.assert_close(output, wanted, atol=tolerance, rtol=0)
        torch.testing.assert_close(outputs[2].norm(dim=1), torch.ones(count))
    assert [tuple(output.shape) for output in exported(torch.ones(1, 3, 64, 64))] == [(0, 2), (0,), (0, 32)]


def test_torchscript_needs_only_torch(tmp_path):
    main(["export", "--format", "torchscript", "--out", str(tmp_path / "model.pt")])
    code = (
        "import sys, torch; torch.jit.load('model.pt')(torch.rand(1, 3, 50, 70)); assert 'd2faster' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_keypoints_are_x_then_y_and_follow_the_image(scene):
    network = KeypointNetwork(Model.load("screen").extractor)
    with torch.no_grad():
        first, _, described = network(as_tensor(scene[1][:500]))
        second, _, moved = network(as_tensor(np.roll(scene[1][:500], (5, 14), axis=(0, 1))))
    shifts = second[(described @ moved.T).argmax(dim=1)] - first
    assert shifts.median(dim=0).values.tolist() == pytest.approx([14, 5], abs=0.7)


def test_the_shipped_graphs_are_the_shipped_weights(scene):
    graphs, weights = load_model("screen"), load_model(SHIPPED)
    for field in ("descriptors", "scores"):
        a, b = (getattr(model.extractor.describe(scene[0]), field) for model in (graphs, weights))
        np.testing.assert_allclose(a, b, atol=2e-3)
    pair = np.random.default_rng(0).random((1, 2, 45, 71), np.float32)
    np.testing.assert_allclose(graphs.verifier(pair)[0], weights.verifier(pair)[0], atol=2e-3)
    assert graphs.calibration == weights.calibration


def test_a_dense_export_and_a_model_file_locate_alike(scene, tmp_path):
    main(["export", "--format", "onnx", "--dense", "--out", str(tmp_path / "mine.onnx")])
    expected = d2faster.locate(*scene[:2])
    for model in (tmp_path / "mine.onnx", SHIPPED):
        match = d2faster.Locator(model).locate(*scene[:2])
        assert (match.box, match.score) == (expected.box, pytest.approx(expected.score, abs=1e-3))


def test_a_model_without_a_verifier_borrows_the_default(scene, tmp_path):
    Model(Model.load("screen").extractor).save(tmp_path / "bare.safetensors")
    assert_at(d2faster.Locator(tmp_path / "bare.safetensors").locate(*scene[:2]), scene[2])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_locates_as_the_cpu_does(scene):
    assert_at(d2faster.Locator(device="cuda").locate(*scene[:2]), d2faster.locate(*scene[:2]).box, least_iou=0.97)


def test_dark_mode_changes_no_descriptor(scene):
    extractor, grey = load_model("screen").extractor, to_grey(scene[0])
    np.testing.assert_allclose(
        extractor.describe(grey).descriptors, extractor.describe(255 - grey).descriptors, atol=2e-3
    )


def test_strips_join_without_a_seam(scene, monkeypatch):
    extractor = load_model("screen").extractor
    whole = extractor.describe(scene[1][:1001])
    monkeypatch.setattr(extractor_module, "STRIP_PIXELS", 1)
    np.testing.assert_allclose(extractor.describe(scene[1][:1001]).descriptors, whole.descriptors, atol=1e-4)


def test_the_stem_computes_the_same_in_training_and_inference():
    torch.manual_seed(0)
    stem, image = EdgeStem(16, 32, stride=2), torch.rand(2, 1, 37, 50)
    torch.testing.assert_close(stem.train()(image), stem.eval()(image), atol=1e-4, rtol=0)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
@pytest.mark.parametrize("suffix", [".ckpt", ".safetensors", ".onnx"])
def test_a_pickle_is_refused_unrun(suffix, tmp_path):
    path = tmp_path / f"model{suffix}"
    path.write_bytes(pickle.dumps(Trap(str(tmp_path / "ran"))))
    with pytest.raises(d2faster.D2FasterError, match=path.name):
        d2faster.Locator(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("change", "cause"), [({"version": 2}, "upgrade"), ({"verifier": None}, "do not fit")])
def test_a_wrong_header_is_explained(change, cause, tmp_path):
    model = Model.load("screen")
    header = json.dumps({**json.loads(model.header.to_json()), **change})
    safetensors.torch.save_file(model.state_dict(), tmp_path / "model.safetensors", {HEADER_KEY: header})
    with pytest.raises(d2faster.D2FasterError, match=cause):
        Model.load(tmp_path / "model.safetensors")
