"""Layers that the screen network and the verifier share."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def conv_block(inputs: int, outputs: int, stride: int = 1, dilation: int = 1, kernel: int = 3) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class ColorStem(nn.Sequential):
    """RGB pixels to features at stride 4, which keep their colours."""

    def __init__(self, filters: int, outputs: int) -> None:
        super().__init__(conv_block(3, filters, stride=2), conv_block(filters, outputs, stride=2))

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(images - 0.5)


class EdgeStem(nn.Module):
    """Grey pixels to features that ignore brightness, polarity and contrast by construction.

    Zero-mean filters remove brightness, `abs` makes dark mode equal light mode, and dividing by the
    local edge strength removes contrast. The output's stride is twice `stride`.
    """

    def __init__(self, filters: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.filters = nn.Parameter(torch.randn(filters, 1, 5, 5) * 0.1)
        self.mix = nn.Conv2d(filters, outputs, 3, stride, 1, bias=False)
        self.stride = stride
        self.window = 5 if stride == 2 else 9
        self.noise_floor = 0.012  # weaker edges are not amplified

    def forward(self, grey: Tensor) -> Tensor:
        filters = self.filters - self.filters.mean(dim=(2, 3), keepdim=True)
        filters = filters * filters.square().sum(dim=(2, 3), keepdim=True).rsqrt()
        if self.training:  # centring keeps faint edges above the rounding error of half precision
            grey = grey - 0.5
        responses = F.conv2d(F.pad(grey, (2, 2, 2, 2), mode="replicate"), filters, stride=2)
        if self.training:  # a one-channel input has no layout to pass on, and mixed layouts are slow
            edges = responses.contiguous(memory_format=torch.channels_last).abs()
            strength = F.avg_pool2d(edges.detach().mean(dim=1, keepdim=True), 3, self.stride, 1)
        else:  # the same values, in operations that ONNX Runtime fuses and keeps in its blocked layout
            edges = F.leaky_relu(responses, -1.0)
            strength = F.avg_pool2d(edges, 3, self.stride, 1).mean(dim=1, keepdim=True)
        strength = F.avg_pool2d(strength, (self.window, 1), 1, (self.window // 2, 0))
        strength = F.avg_pool2d(strength, (1, self.window), 1, (0, self.window // 2))
        return F.relu(self.mix(edges)) * (strength + self.noise_floor).reciprocal()
