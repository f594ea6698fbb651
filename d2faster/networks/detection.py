"""Keypoints from dense maps, in operations that every export format has."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from d2faster.networks.dense import DenseNetwork

LOWEST_SCORE = 0.2


class KeypointNetwork(nn.Module):
    """An RGB image (1 x 3 x H x W, 0..1) to keypoints (N x 2, x and y), scores (N) and unit descriptors (N x D).

    Keypoints are the local maxima of the score map, refined between cells, in raster order.
    """

    luma: Tensor

    def __init__(self, network: DenseNetwork) -> None:
        super().__init__()
        self.network = network
        self.grey = network.header.channels == 1
        self.stride, self.offset = float(network.header.stride), float(network.header.offset)
        self.lowest_score = LOWEST_SCORE
        self.register_buffer("luma", torch.tensor([0.299, 0.587, 0.114]).view(1, 3, 1, 1))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if self.grey:
            image = (image * self.luma).sum(dim=1, keepdim=True)
        descriptors, scores = self.network(image)
        scores = scores[:, None]
        peaks = (scores == F.max_pool2d(scores, 3, 1, 1)) & (scores > self.lowest_score)
        cells = torch.nonzero(peaks[0, 0]) + 1  # in the padded maps
        y, x = cells[:, 0], cells[:, 1]
        scores = F.pad(scores, (1, 1, 1, 1), mode="replicate")[0, 0]
        descriptors = F.pad(descriptors.permute(0, 3, 1, 2), (1, 1, 1, 1), mode="replicate")[0].permute(1, 2, 0)

        peak = scores[y, x]
        dx = _vertex(scores[y, x - 1], peak, scores[y, x + 1])
        dy = _vertex(scores[y - 1, x], peak, scores[y + 1, x])
        next_x, next_y = x + dx.sign().long(), y + dy.sign().long()
        across, down = dx.abs()[:, None], dy.abs()[:, None]
        near = descriptors[y, x] * (1 - across) + descriptors[y, next_x] * across
        far = descriptors[next_y, x] * (1 - across) + descriptors[next_y, next_x] * across
        sampled = near * (1 - down) + far * down
        keypoints = (torch.stack([x + dx, y + dy], dim=1) - 1) * self.stride + self.offset
        return keypoints, peak, sampled * (sampled * sampled).sum(dim=1, keepdim=True).rsqrt()


def _vertex(before: Tensor, peak: Tensor, after: Tensor) -> Tensor:
    """Where a parabola through three samples peaks. The small term keeps a plateau at its middle."""
    return (after - before) / (2 * (2 * peak - before - after) + 1e-3)
