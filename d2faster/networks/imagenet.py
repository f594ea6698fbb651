"""Fetches a VGG's ImageNet weights, with torchvision or from timm's copies of them on Hugging Face."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from d2faster.errors import MissingExtraError, ModelError, needs_extra
from d2faster.networks.tensor_files import read_tensor_file, unreadable
from d2faster.networks.vgg import IMAGENET_BLOCKS

DEFAULT_SOURCE = "vgg16"
TORCHVISION_SOURCES = [f"torchvision/{name}" for name in IMAGENET_BLOCKS]
HUB_FILE = "model.safetensors"
MAX_TIMEOUT = 24 * 3600  # seconds. Users set years to mean "never", and that overflows in the hub's HTTP client.
Tensors = Mapping[str, Any]


def imagenet_tensors(source: str, advice: str) -> Tensors:
    """What a file holds, or a named set of weights, which is downloaded once."""
    if Path(source).is_file():
        return _read(Path(source))
    failures = []
    for place in _places(source):
        fetch: Callable[[str], Tensors] = _from_torchvision if place in TORCHVISION_SOURCES else _from_hub
        try:
            return fetch(place)
        except (MissingExtraError, ModelError) as error:
            failures.append(str(error))
        except Exception as error:  # the hub's client and urllib share no narrower base
            failures.append(f"the ImageNet weights {place} cannot be downloaded ({type(error).__name__})")
    raise ModelError("; ".join([*failures, advice]))


def _places(source: str) -> list[str]:
    """Where to try, in turn."""
    if source in IMAGENET_BLOCKS:
        from huggingface_hub import try_to_load_from_cache

        copy = f"timm/{source}.tv_in1k"
        is_here = isinstance(try_to_load_from_cache(copy, HUB_FILE), str)
        return [copy] if is_here else [f"torchvision/{source}", copy]
    if source in TORCHVISION_SOURCES or re.fullmatch(r"timm/\w[\w.-]*", source):
        return [source]
    known = ", ".join([*IMAGENET_BLOCKS, *TORCHVISION_SOURCES, "timm/NAME"])
    raise ModelError(f"{source}: neither a file nor a source of weights ({known})")


def _from_torchvision(place: str) -> Tensors:
    with needs_extra("torchvision", f"Loading {place}"):
        from torchvision.models import get_model_weights
    weights = get_model_weights(place.partition("/")[2]).IMAGENET1K_V1
    # Without weights_only, PyTorch's hub would run whatever a pickle asks for.
    tensors: Tensors = weights.get_state_dict(check_hash=True, weights_only=True, map_location="cpu")
    return tensors


def _from_hub(repository: str) -> Tensors:
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT)
    return _read(Path(hf_hub_download(repository, HUB_FILE)))


def _read(path: Path) -> Tensors:
    with unreadable(path):
        return read_tensor_file(path)[0]
