"""Runs PyTorch networks on NumPy arrays, on the CPU or on CUDA."""

import torch
from torch import nn

from d2faster.errors import ModelError
from d2faster.geometry import Array


class TorchGraph:
    def __init__(self, module: nn.Module, device: str) -> None:
        try:
            self.device = torch.device(device)
            self.module = module.eval().to(self.device)
        except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
            raise ModelError(f"device {device!r} cannot be used: {str(error).splitlines()[0]}") from error

    def __call__(self, images: Array) -> list[Array]:
        with torch.inference_mode():
            outputs = self.module(torch.from_numpy(images).to(self.device))
        return [output.contiguous().cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]
