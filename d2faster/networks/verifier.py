"""The Siamese network that says where two aligned crops differ in content."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from d2faster.models.header import GREY_VERIFIER
from d2faster.networks.layers import EdgeStem, conv_block


class Verifier(nn.Module):
    """Maps pairs of grey crops (B x 2 x H x W, 0..1) to log-odds of a difference (B x H/4 x W/4).

    Theme, font, weight, frames and compression are no difference; another character or glyph is.
    """

    architecture = GREY_VERIFIER
    planes, outputs = 2, ("differences",)
    other_inputs: ClassVar[dict[str, tuple[int, ...]]] = {}

    def __init__(self) -> None:
        super().__init__()
        self.describe = nn.Sequential(EdgeStem(32, 32, stride=1), conv_block(32, 48, stride=2), conv_block(48, 48))
        self.compare = nn.Sequential(
            conv_block(96, 64, kernel=1),
            conv_block(64, 48),
            conv_block(48, 32, dilation=2),
            nn.Conv2d(32, 1, 1),
        )

    def forward(self, pairs: Tensor) -> Tensor:
        first, second = self.describe(pairs[:, :1]), self.describe(pairs[:, 1:])
        return self.differences(first, second)

    def differences(self, first: Tensor, second: Tensor) -> Tensor:
        """Compare two outputs of `describe`."""
        return self.compare(torch.cat([(first - second).abs(), first + second], dim=1))[:, 0].float() - 4
