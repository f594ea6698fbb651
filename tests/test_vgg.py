import argparse
import subprocess
import sys
from pathlib import Path

import cv2
import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
from screens import as_tensor, assert_at, painting
from torch import nn
from torchvision import models

import d2faster
from d2faster.features.matching import mutual_nearest
from d2faster.models.header import WEIGHTS_FOLDER
from d2faster.networks.model import Model, load_extractor
from d2faster.networks.vgg import VggNetwork, cell_grid

VGG16 = [64, 64, "pool", 128, 128, "pool", 256, 256, 256, "pool", 512, 512, 512]
VGG19 = [64, 64, "pool", 128, 128, "pool", 256, 256, 256, 256, "pool", 512]
IMAGE = as_tensor(painting(0, 43, 58))
NORMALIZED = (IMAGE - torch.tensor([0.485, 0.456, 0.406])[:, None, None]) / torch.tensor([0.229, 0.224, 0.225])[
    :, None, None
]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def plain_vgg(widths):
    """Laid out as torchvision's `features`, without the last ReLU."""
    torch.manual_seed(0)
    layers, channels = [], 3
    for width in widths:
        if width == "pool":
            layers.append(nn.MaxPool2d(2))
        else:
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU()]
            nn.init.kaiming_normal_(layers[-2].weight)
            channels = width
    return nn.Sequential(*layers[:-1])


def dilate(vgg, indices):
    for index in indices:
        vgg[index].dilation = vgg[index].padding = (2, 2)


def saved(vgg, path):
    path.parent.mkdir(exist_ok=True)
    save = safetensors.torch.save_file if path.suffix == ".safetensors" else torch.save
    save(vgg.state_dict(prefix="features."), path)
    return path


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, atol=1e-4 * float(expected.detach().abs().max()), rtol=0)


@pytest.mark.parametrize(
    ("architecture", "test_form", "parameters", "shape", "grid"),
    [
        ("d2net", False, 7_635_264, (512, 5, 7), (8, 3.5)),
        ("d2net", True, 7_635_264, (512, 9, 13), (4, 3.5)),
        ("faster-d2net", False, 2_915_648, (256, 5, 7), (8, 3.5)),
        ("faster-d2net", True, 2_325_568, (256, 8, 12), (4, 5.5)),
    ],
)
def test_parameter_counts_and_grids(architecture, test_form, parameters, shape, grid):
    network = VggNetwork(architecture, "torch")
    features = network.features(IMAGE, test_form)
    features.sum().backward()
    assert sum(parameter.numel() for parameter in network.parameters() if parameter.grad is not None) == parameters
    assert features.shape[1:] == shape
    assert cell_grid(architecture, test_form) == grid


@pytest.mark.parametrize("suffix", [".pth", ".safetensors"])
def test_d2net_is_vgg16_in_both_forms(suffix, tmp_path):
    vgg = plain_vgg(VGG16)
    network = load_extractor(f"d2net:{saved(vgg, tmp_path / f'vgg{suffix}')}")
    assert_same(network.features(IMAGE, test_form=False), vgg(NORMALIZED))
    vgg[16] = nn.AvgPool2d(2, 1)
    dilate(vgg, (17, 19, 21))
    assert_same(network.features(IMAGE), vgg(NORMALIZED))


def test_faster_d2net_is_vgg19_in_both_forms(tmp_path):
    vgg = plain_vgg(VGG19)
    network = load_extractor(f"faster-d2net:{saved(vgg, tmp_path / 'vgg.pth')}")
    assert_same(network.features(IMAGE, test_form=False), vgg(NORMALIZED)[:, :256])
    dilate(vgg, (7, 10, 12, 14, 16))
    maps = vgg[:18](NORMALIZED)
    pooled = (maps[..., :-2, :-2] + maps[..., :-2, 2:] + maps[..., 2:, :-2] + maps[..., 2:, 2:]) / 4
    assert_same(network.features(IMAGE), pooled)


def test_from_vgg16_the_missing_layer_passes_its_input_through(tmp_path):
    vgg = plain_vgg(VGG16)
    network = load_extractor(f"faster-d2net:{saved(vgg, tmp_path / 'vgg.pth')}")
    assert_same(network.features(IMAGE, test_form=False), vgg[:18](NORMALIZED)[:, :256])


def test_the_authors_layout_is_caffe_and_stays_so_when_saved(tmp_path):
    vgg = plain_vgg(VGG16)
    torch.save({"model": vgg.state_dict(prefix="dense_feature_extraction.model.")}, tmp_path / "d2_tf.pth")
    Model.load(tmp_path / "d2_tf.pth").save(tmp_path / "mine.safetensors")
    expected = vgg(255 * IMAGE.flip(1) - torch.tensor([103.939, 116.779, 123.68])[:, None, None])
    for model in (tmp_path / "d2_tf.pth", f"d2net:{tmp_path / 'd2_tf.pth'}", tmp_path / "mine.safetensors"):
        assert_same(load_extractor(model).features(IMAGE, test_form=False), expected)


def test_a_checkpoint_from_the_authors_script_states_its_mode(tmp_path):
    tensors = plain_vgg(VGG16).state_dict(prefix="dense_feature_extraction.model.")
    extras = {"args": argparse.Namespace(preprocessing="torch"), "train_loss_history": [np.float32(1), np.float64(1)]}
    torch.save({"model": tensors, **extras}, tmp_path / "d2.pth")
    assert load_extractor(tmp_path / "d2.pth").header.preprocessing == "torch"


@pytest.fixture
def empty_caches(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.hub, "get_dir", lambda: str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "repository"),
    [
        ("d2net", "timm/vgg16.tv_in1k"),
        ("faster-d2net:vgg19", "timm/vgg19.tv_in1k"),
        ("faster-d2net-undilated", "timm/vgg16.tv_in1k"),
        ("faster-d2net:vgg16", "timm/vgg16.tv_in1k"),
        ("d2net:timm/vgg16.other", "timm/vgg16.other"),
    ],
)
def test_a_name_fetches_its_own_weights_or_fails(name, repository, empty_caches, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(torch.hub, "download_url_to_file", offline)
    with pytest.raises(d2faster.D2FasterError, match=f"{repository} cannot be downloaded"):
        d2faster.Locator(name)


@pytest.mark.parametrize("source", ["vgg16", "torchvision/vgg16"])
def test_torchvision_loads_its_own_weights(source, empty_caches):
    features = models.vgg.make_layers(models.vgg.cfgs["D"])[:22]
    saved(features, empty_caches / "checkpoints" / Path(models.VGG16_Weights.IMAGENET1K_V1.url).name)
    assert_same(load_extractor(f"d2net:{source}").features(IMAGE, test_form=False), features(NORMALIZED))


def test_an_endless_timeout_for_the_hub_is_cut_to_one_that_sockets_take(empty_caches, monkeypatch):
    path = saved(plain_vgg(VGG16), empty_caches / "model.safetensors")

    def download(*_):
        assert 1000 * huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT < 2**31
        return path

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert load_extractor("d2net:timm/vgg16.tv_in1k")


def test_the_copy_on_hugging_face_stands_in_for_torchvisions(empty_caches, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchvision.models", None)
    path = saved(vgg := plain_vgg(VGG16), empty_caches / "model.safetensors")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_: path)
    assert_same(load_extractor("d2net").features(IMAGE, test_form=False), vgg(NORMALIZED))
    with pytest.raises(d2faster.D2FasterError, match="needs torchvision"):
        load_extractor("d2net:torchvision/vgg16")


@pytest.mark.parametrize(("widths", "cause"), [(VGG19, "holds a VGG19"), (VGG16[:9], "conv4_1 is missing")])
def test_weights_that_do_not_fit_are_refused(widths, cause, tmp_path):
    with pytest.raises(d2faster.D2FasterError, match=cause):
        load_extractor(f"d2net:{saved(plain_vgg(widths), tmp_path / 'vgg.pth')}")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_the_shipped_faster_d2net_locates(scene, device):
    locator = d2faster.Locator("faster-d2net", device)
    assert_at(locator.locate(scene[0], scene[1][:500]), scene[2])
    assert locator.locate(scene[0], painting(4, 160, 200)) is None
    assert locator.locate(scene[0], scene[1][:3, :3]) is None


def test_the_shipped_faster_d2net_matches_a_turned_and_shrunken_picture_as_its_graph_does():
    first, matrix = painting(0, 160, 200), cv2.getRotationMatrix2D((100, 80), 15, 0.8)
    graph, weights = (
        d2faster.FeatureExtractor(model) for model in ("faster-d2net", WEIGHTS_FOLDER / "faster-d2net.safetensors")
    )
    own, other = graph.extract(first), graph.extract(cv2.warpAffine(first, matrix, (200, 160)))
    pairs = mutual_nearest(own.descriptors, other.descriptors)
    errors = np.linalg.norm(cv2.transform(own.points[None, pairs[:, 0]], matrix)[0] - other.points[pairs[:, 1]], axis=1)
    assert len(pairs) > 40 and np.mean(errors < 3) > 0.75
    np.testing.assert_allclose(weights.extract(first).keypoints[:30], own.keypoints[:30], atol=0.01)


def test_the_shipped_faster_d2net_needs_no_pytorch():
    program = (
        "import sys, numpy, d2faster; d2faster.Locator('faster-d2net');"
        "d2faster.FeatureExtractor(multiscale=True).extract(numpy.eye(40)); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@needs_gpu
@pytest.mark.parametrize("multiscale", [False, True])
@pytest.mark.parametrize("architecture", ["d2net", "faster-d2net"])
def test_cuda_finds_the_keypoints_that_the_cpu_does(architecture, multiscale, tmp_path):
    Model.load(f"{architecture}:random").save(path := tmp_path / "model.safetensors")
    cpu, cuda = (
        d2faster.FeatureExtractor(path, device, multiscale=multiscale).extract(painting(0)).points
        for device in ("cpu", "cuda")
    )
    assert np.mean(np.linalg.norm(cpu[:, None] - cuda, axis=2).min(axis=1) < 0.5) > 0.85
