"""A style, and its file."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
from torch import Tensor

from d2faster.errors import ModelError
from d2faster.files import write_atomically
from d2faster.models.header import HEADER_KEY
from d2faster.networks.tensor_files import read_tensor_file, unreadable
from d2faster.restyle.losses import STYLE_LAYERS

FORMAT_VERSION = 1
COLORS = "colors"
VGG16_FINGERPRINT = "8c556271f6c176a4"


@dataclass(frozen=True, eq=False)
class Style:
    grams: dict[str, Tensor]
    colors: Tensor  # 2 x 3: the mean and the deviation of each channel
    network: str  # the fingerprint of the weights that it was measured with
    source: str  # their name or file

    def save(self, path: str | os.PathLike[str]) -> None:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in {**self.grams, COLORS: self.colors}.items()}
        header = json.dumps(
            {"format": "style", "version": FORMAT_VERSION, "network": self.network, "source": self.source}
        )
        write_atomically(Path(path), safetensors.torch.save(tensors, {HEADER_KEY: header}))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Style":
        with unreadable(Path(path)):
            tensors, text = read_tensor_file(Path(path))
        header = json.loads(text or "{}")
        if header.get("format") == "style" and header["version"] > FORMAT_VERSION:
            raise ModelError(
                f"{path}: has style format {header['version']}; upgrade d2faster, which reads {FORMAT_VERSION}"
            )
        if header.get("format") != "style" or tensors.keys() != {*STYLE_LAYERS, COLORS}:
            raise ModelError(f"{path}: not a saved style")
        # Early files name no source, and their default was VGG19.
        source = header.get("source", "vgg16" if header["network"] == VGG16_FINGERPRINT else "vgg19")
        return cls({name: tensors[name] for name in STYLE_LAYERS}, tensors[COLORS], header["network"], str(source))
