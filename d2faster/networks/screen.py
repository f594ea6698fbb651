"""The small describe-and-detect networks for screens."""

import torch
from torch import Tensor, nn

from d2faster.models.header import ExtractorHeader
from d2faster.networks.dense import DenseNetwork
from d2faster.networks.layers import ColorStem, EdgeStem, conv_block

# Filters of the first layer, channels, and the length of a descriptor.
WIDTHS = {"screen": (16, 32, 32), "screen-narrow": (8, 16, 16), "screen-color": (16, 32, 24)}


class ScreenNet(DenseNetwork):
    """Descriptors at stride 4. As in D2-Net, one feature map both describes and detects:
    a cell's direction is its descriptor, and its strongest channel gives its score.
    """

    def __init__(self, architecture: str = "screen") -> None:
        in_color = architecture == "screen-color"
        preprocessing, planes = ("centered", 3) if in_color else ("edges", 1)
        super().__init__(ExtractorHeader(architecture, preprocessing, planes, stride=4, offset=0))
        filters, channels, depth = WIDTHS[architecture]
        self.features = nn.Sequential(
            ColorStem(filters, channels) if in_color else EdgeStem(filters, channels, stride=2),
            conv_block(channels, channels),
            conv_block(channels, channels, dilation=1 if in_color else 2),
            nn.Conv2d(channels, depth, 1),
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(images).permute(0, 2, 3, 1).float()
        descriptors = features / torch.linalg.vector_norm(features, dim=3).clamp(min=1e-6)[..., None]
        return descriptors, torch.sigmoid(2 * features.amax(dim=3) - 5)
