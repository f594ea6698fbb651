import json
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch
from screens import as_tensor, assert_at, painting

import d2faster
from d2faster.cli import main
from d2faster.features import dense
from d2faster.images import to_grey
from d2faster.models.header import CROP_PLANES, HEADER_KEY, SURROUNDINGS, WEIGHTS_FOLDER
from d2faster.models.runtimes import load_model
from d2faster.networks.keypoints import keypoint_network
from d2faster.networks.layers import EdgeStem
from d2faster.networks.model import Model

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*")
SHIPPED = WEIGHTS_FOLDER / "screen.safetensors"


def test_keypoints_are_x_then_y_and_follow_the_image():
    network = keypoint_network(Model.load("screen").extractor)
    with torch.no_grad():
        first, _, described = network(as_tensor(painting(0)))
        second, _, moved = network(as_tensor(np.roll(painting(0), (5, 14), axis=(0, 1))))
    shifts = second[(described @ moved.T).argmax(dim=1)] - first
    assert shifts.median(dim=0).values.tolist() == pytest.approx([14, 5], abs=0.7)


def test_the_shipped_graphs_are_the_shipped_weights(scene):
    graphs, weights = load_model("screen"), load_model(SHIPPED)
    parts = {"extractor": "screen", "proposer": "screen-narrow", "color_proposer": "screen-color"}
    for part, architecture in parts.items():
        a, b = (getattr(model, part).describe(scene[0]) for model in (graphs, weights))
        np.testing.assert_allclose(a.descriptors, b.descriptors, atol=2e-3)
        np.testing.assert_allclose(a.scores, b.scores, atol=2e-3)
        assert getattr(graphs, part).header.architecture == architecture
    rng = np.random.default_rng(0)
    inputs = rng.random((1, CROP_PLANES, 44, 76), np.float32), rng.random((1, SURROUNDINGS), np.float32)
    for exported, own in zip(graphs.verifier.run(*inputs), weights.verifier.run(*inputs), strict=True):
        np.testing.assert_allclose(exported, own, atol=2e-2, rtol=1e-3)
    assert graphs.calibration == weights.calibration


def test_the_shipped_keypoint_graph_is_the_shipped_weights(scene):
    image = scene[0] // 2 + np.random.default_rng(0).integers(0, 3, scene[0].shape, np.uint8)
    graph, weights = (d2faster.FeatureExtractor(model, top_k=10).extract(image) for model in ("screen", SHIPPED))
    np.testing.assert_allclose(graph.keypoints, weights.keypoints, atol=0.1)
    np.testing.assert_allclose(graph.descriptors, weights.descriptors, atol=5e-3)


def test_a_dense_export_and_a_model_file_locate_alike(scene, tmp_path):
    main(["export", "--format", "onnx", "--dense", "--out", str(tmp_path / "mine.onnx")])
    expected = d2faster.locate(*scene[:2])
    for model in (tmp_path / "mine.onnx", SHIPPED):
        match = d2faster.Locator(model).locate(*scene[:2])
        assert (match.box, match.score) == (expected.box, pytest.approx(expected.score, abs=1e-3))


def test_a_users_extractor_serves_in_every_stage_beside_the_shipped_verifier(scene, tmp_path, monkeypatch):
    extractor = Model.load("screen").extractor
    with torch.no_grad():  # its descriptors mean nothing to the shipped extractor's
        for parameter in extractor.features[-1].parameters():
            parameter.copy_(parameter.roll(5, dims=0))
    Model(extractor).save(tmp_path / "bare.safetensors")
    locator, describe, users = d2faster.Locator(tmp_path / "bare.safetensors"), dense.DenseExtractor.describe, []
    monkeypatch.setattr(
        dense.DenseExtractor, "describe", lambda self, image: users.append(self) or describe(self, image)
    )
    assert_at(locator.locate(*scene[:2]), scene[2])
    assert len(users) >= 4  # the screen, the pyramid, the layout and a strip
    assert {type(user.run).__name__ for user in users} == {"TorchRuntime"}


def test_a_calibration_that_reads_unknown_evidence_is_explained(tmp_path):
    model = Model.load("screen")
    model.calibration["evidence"][0] = "smell"
    model.save(tmp_path / "later.safetensors")
    with pytest.raises(d2faster.D2FasterError, match=r"smell.*upgrade"):
        d2faster.Locator(tmp_path / "later.safetensors")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_locates_as_the_cpu_does(scene):
    assert_at(d2faster.Locator(device="cuda").locate(*scene[:2]), d2faster.locate(*scene[:2]).box, least_iou=0.97)


def test_dark_mode_changes_no_descriptor(scene):
    extractor, grey = load_model("screen").extractor, to_grey(scene[0])
    np.testing.assert_allclose(
        extractor.describe(grey).descriptors, extractor.describe(255 - grey).descriptors, atol=2e-3
    )


@pytest.mark.parametrize("model", ["screen", "d2net:random", "faster-d2net:random"])
def test_strips_join_without_a_seam(model, monkeypatch):
    extractor, image = load_model(model).extractor, np.random.default_rng(0).integers(0, 256, (517, 40, 3), np.uint8)
    whole = extractor.describe(image)
    monkeypatch.setattr(dense, "STRIP_PIXELS", 1)
    np.testing.assert_allclose(extractor.describe(image).descriptors, whole.descriptors, atol=1e-4)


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
@pytest.mark.parametrize("suffix", [".ckpt", ".pth", ".safetensors", ".onnx"])
def test_a_pickle_is_refused_unrun(suffix, tmp_path):
    path = tmp_path / f"model{suffix}"
    path.write_bytes(pickle.dumps(Trap(str(tmp_path / "ran"))))
    with pytest.raises(d2faster.D2FasterError, match=path.name):
        d2faster.Locator(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": 5}, "upgrade"), ({"verifier": None}, "do not fit"), ({"verifier": "later"}, "unknown architecture")],
)
def test_a_wrong_header_is_explained(change, cause, tmp_path):
    model = Model.load("screen")
    header = json.dumps({**json.loads(model.header.to_json()), **change})
    safetensors.torch.save_file(model.state_dict(), tmp_path / "model.safetensors", {HEADER_KEY: header})
    with pytest.raises(d2faster.D2FasterError, match=cause):
        Model.load(tmp_path / "model.safetensors")
