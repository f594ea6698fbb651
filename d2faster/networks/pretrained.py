"""Starts a VGG network from ImageNet weights, or from the D2-Net authors' files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from d2faster.errors import ModelError
from d2faster.networks.imagenet import DEFAULT_SOURCE, imagenet_tensors
from d2faster.networks.tensor_files import unreadable
from d2faster.networks.vgg import Conv, ConvLayer, VggNetwork, build_layers, imagenet_table

AUTHORS_PREFIX, IMAGENET_PREFIX = "dense_feature_extraction.model.", "features."


def pretrained(name: str) -> VggNetwork:
    """The network for ARCHITECTURE or ARCHITECTURE:SOURCE, as docs/models.md lists them."""
    architecture, _, source = name.partition(":")
    if source == "random":
        return VggNetwork(architecture, "torch")
    source = source or DEFAULT_SOURCE
    substitute = f", or {architecture}:vgg16 for a start derived from VGG16" if "vgg19" in source else ""
    tensors = imagenet_tensors(source, f"use {architecture}:FILE for a copy on disk{substitute}")
    with unreadable(Path(source)):
        return from_foreign_file(architecture, tensors, source)


def whole_vgg(source: str) -> nn.ModuleDict:
    """All five blocks of the VGG16 or VGG19 that a source of weights or a file holds."""
    tensors = imagenet_tensors(source, "give a file with the weights" + ", or choose vgg16" * ("vgg19" in source))
    with unreadable(Path(source)):
        layers = build_layers(imagenet_table(_depth(tensors, IMAGENET_PREFIX)))
        _fill(layers, tensors, IMAGENET_PREFIX, source)
    return layers


def is_authors_file(contents: Mapping[str, Any]) -> bool:
    return f"{AUTHORS_PREFIX}0.weight" in contents.get("model", ())


def from_foreign_file(architecture: str, contents: Mapping[str, Any], source: str) -> VggNetwork:
    """Fill a network from a VGG16 or VGG19 in torchvision's, timm's or the authors' layout."""
    if is_authors_file(contents):  # their training script records the mode; their released files are all Caffe's
        tensors, prefix = contents["model"], AUTHORS_PREFIX
        network = VggNetwork(architecture, getattr(contents.get("args"), "preprocessing", "caffe"))
    else:
        tensors, prefix, network = contents, IMAGENET_PREFIX, VggNetwork(architecture, "torch")
    if (architecture, _depth(tensors, prefix)) == ("d2net", "vgg19"):
        raise ModelError(f"{source}: holds a VGG19, and d2net is cut from VGG16")
    _fill(network.layers, tensors, prefix, source)
    return network


def _depth(tensors: Mapping[str, Any], prefix: str) -> str:
    return "vgg19" if f"{prefix}16.weight" in tensors else "vgg16"


def _fill(layers: nn.ModuleDict, tensors: Mapping[str, Any], prefix: str, source: str) -> None:
    indices = _feature_indices(_depth(tensors, prefix))
    for name, layer in layers.items():
        if not isinstance(layer, ConvLayer):
            continue
        if name not in indices:  # VGG16 lacks conv3_4. Its input is never negative, so this passes it through.
            nn.init.dirac_(layer.weight)
            continue
        for kind, parameter in layer.named_parameters():
            _copy(tensors.get(f"{prefix}{indices[name]}.{kind}"), parameter, f"{source}: {name}")


def _feature_indices(depth: str) -> dict[str, int]:
    """Each convolution's place in torchvision's `features`, where a ReLU follows it."""
    indices, index = {}, 0
    for row in imagenet_table(depth):
        indices[row.name] = index
        index += 2 if isinstance(row, Conv) else 1
    return indices


@torch.no_grad()
def _copy(stored: Tensor | None, parameter: Tensor, name: str) -> None:
    """Faster D2-Net's conv4_1 is narrower than VGG's, and takes its first filters."""
    if stored is None or stored[: len(parameter)].shape != parameter.shape:
        raise ModelError(f"{name} is missing or misshapen; expected a VGG16 or VGG19 without batch normalisation")
    parameter.copy_(stored[: len(parameter)])
