import subprocess
import sys
import warnings
from itertools import product

import numpy as np
import onnxruntime
import pytest
import torch
from screens import as_tensor, painting
from torch.jit._serialization import load as load_script

from d2faster import FeatureExtractor
from d2faster.cli import main
from d2faster.features.matching import mutual_nearest
from d2faster.geometry import transfer_errors
from d2faster.networks.keypoints import keypoint_network
from d2faster.networks.model import Model, load_extractor
from d2faster.resampling import rescale

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*")
DEPTHS = {"screen": 32, "d2net:random": 512, "faster-d2net:random": 256}


def onnx_runner(path):
    session = onnxruntime.InferenceSession(path)
    return lambda image: session.run(None, {"image": image.numpy()})


LOADERS = {"torchscript": load_script, "pt2": lambda path: torch.export.load(path).module(), "onnx": onnx_runner}


def export(model, file_format, folder, *options):
    torch.manual_seed(0)
    source, out = folder / "model.safetensors", folder / f"model.{file_format}"
    Model.load(model).save(source)
    assert main(["export", "--model", str(source), "--format", file_format, "--out", str(out), *options]) == 0
    return source, out


# An ONNX graph is made from the program that pt2 saves, so one model is enough for the latter.
@pytest.mark.parametrize(("model", "file_format"), [*product(DEPTHS, ["torchscript", "onnx"]), ("screen", "pt2")])
def test_an_export_equals_eager_output_at_any_size(model, file_format, tmp_path):
    source, out = export(model, file_format, tmp_path)
    exported, eager = LOADERS[file_format](out), keypoint_network(load_extractor(source))
    for height, width in ((200, 120), (133, 161), (70, 57)):
        image = as_tensor(painting(0, height, width))
        expected, outputs = eager(image), [torch.as_tensor(output) for output in exported(image)]
        assert not any(output.requires_grad for output in outputs)
        count = len(expected[0])
        assert count > 3
        assert [output.shape for output in outputs] == [(count, 2), (count,), (count, DEPTHS[model])]
        for output, wanted, tolerance in zip(outputs, expected, (0.05, 1e-3, 5e-3), strict=True):
            torch.testing.assert_close(output, wanted, atol=tolerance, rtol=0)
        torch.testing.assert_close(outputs[2].norm(dim=1), torch.ones(count))
    with torch.no_grad():
        blank = torch.ones(1, 3, 16, 16)
        assert [tuple(output.shape) for output in exported(blank)] == [output.shape for output in eager(blank)]
    if file_format == "onnx":  # it serves as a model too
        own, graph = (FeatureExtractor(path, top_k=20).extract(painting(0, 80, 100)) for path in (source, out))
        assert graph.keypoints == pytest.approx(own.keypoints, abs=0.05)


@pytest.mark.parametrize(
    ("model", "file_format"), [("screen", "torchscript"), ("faster-d2net", "torchscript"), ("screen", "onnx")]
)
def test_a_multiscale_export_matches_an_image_of_half_the_size(model, file_format, tmp_path, monkeypatch):
    if file_format != "torchscript":  # ONNX takes seconds to trace each level
        monkeypatch.setattr("d2faster.networks.export.pyramid_scales", lambda _: (1, 0.5))
    _, out = export(model, file_format, tmp_path, "--multiscale")
    exported, picture = LOADERS[file_format](out), painting(0, 190, 254)
    small, to_small = rescale(picture, 0.5)
    (points, _, own), (partners, _, others) = (map(np.asarray, exported(as_tensor(one))) for one in (picture, small))
    pairs = mutual_nearest(own, others)
    errors = transfer_errors(to_small, points[pairs[:, 0]], partners[pairs[:, 1]])
    assert (errors < 0.5).sum() > 0.5 * len(partners) > 30
    assert all(np.isfinite(np.asarray(output)).all() for output in exported(as_tensor(painting(0, 16, 131))))
    if file_format == "onnx":
        assert len(FeatureExtractor(out, multiscale=True).extract(picture).scores) == len(points)


def test_only_keypoint_graphs_are_multiscale(tmp_path):
    assert main(["export", "--format=onnx", "--dense", "--multiscale", f"--out={tmp_path}/model.onnx"]) == 2


@pytest.mark.parametrize("model", ["screen", "faster-d2net:random"])
def test_torchscript_needs_only_torch(model, tmp_path):
    _, out = export(model, "torchscript", tmp_path)
    code = """
import sys, torch
torch.jit._serialization.load(sys.argv[1])(torch.rand(1, 3, 50, 70))
sys.exit("d2faster" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", code, out], cwd=tmp_path, check=True)


def test_only_pytorchs_warning_about_an_unsupported_python_is_shown(tmp_path):
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("ignore", DeprecationWarning)  # as outside pytest
        export("screen", "torchscript", tmp_path)
    messages = [str(warning.message) for warning in shown]
    assert any("not supported in Python" in message for message in messages) == (sys.version_info >= (3, 14))
    assert not any("deprecated" in message for message in messages)


def test_an_export_never_replaces_its_model(tmp_path):
    Model.load("screen").save(path := tmp_path / "model.safetensors")
    assert main(["export", "--model", str(path), "--format", "onnx", "--out", str(path)]) == 2
    assert Model.load(path).verifier
