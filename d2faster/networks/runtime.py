"""Runs PyTorch networks on NumPy arrays, on the CPU or on CUDA."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from d2faster.errors import ModelError
from d2faster.geometry import Array
from d2faster.networks.dense import DenseNetwork
from d2faster.networks.keypoints import CONTEXT, D2Keypoints, keypoint_network
from d2faster.networks.vgg import VggNetwork


def usable_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
        raise ModelError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from error


class TorchRuntime:
    def __init__(self, module: nn.Module, device: str) -> None:
        self.device = usable_device(device)
        self.module = module.eval().to(self.device)
        vggs = [part for part in module.modules() if isinstance(part, VggNetwork)]
        for network in vggs:
            network.to(memory_format=torch.channels_last)
        # Caffe's weights work on 0..255, and their activations come too near to float16's limit.
        self.half = self.device.type == "cuda" and any(vgg.header.preprocessing == "torch" for vgg in vggs)

    def __call__(self, *inputs: Array) -> list[Array]:
        return self._run(self.module, *inputs)

    def run_on_device(self, function: Callable[..., Any], *inputs: Tensor) -> Any:
        with torch.inference_mode(), torch.autocast(self.device.type, torch.float16, enabled=self.half):
            return function(*inputs)

    def _run(self, function: Callable[..., Any], *inputs: Array) -> list[Array]:
        outputs = self.run_on_device(function, *(torch.from_numpy(given).to(self.device) for given in inputs))
        return [output.contiguous().cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]


class TorchKeypoints(TorchRuntime):
    def __init__(self, network: DenseNetwork, device: str, relu: bool = True) -> None:
        super().__init__(keypoint_network(network, relu), device)
        self.settings = network.header, relu, *((*network.detection, CONTEXT) if network.detection else ())
        # A network that learned its keypoints has never seen a sum of maps.
        self.has_fused_pyramid = isinstance(network, VggNetwork) and network.detection is None

    @property
    def fingerprint(self) -> str:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.module.state_dict().items()}
        return hashlib.sha256(safetensors.torch.save(tensors) + repr(self.settings).encode()).hexdigest()

    def pyramid(self, images: Array, scales: Sequence[float]) -> list[Array]:
        module = self.module
        assert isinstance(module, D2Keypoints)
        return self._run(lambda batch: module.pyramid(batch, scales)[0], images)
