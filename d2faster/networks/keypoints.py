"""The keypoint graphs: a network and its detector, from an image to keypoints in pixels."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from d2faster.features.dense import MIN_SIDE
from d2faster.networks.dense import DenseNetwork
from d2faster.networks.detection import hard_detection, peak_detection, sample_descriptors, well_refined
from d2faster.networks.vgg import VggNetwork

CONTEXT = 5  # cells


class KeypointNetwork(nn.Module):
    """An RGB image (1 x 3 x H x W, 0..1) to keypoints (N x 2, x and y), scores (N) and unit descriptors (N x D)."""

    def __init__(self, network: DenseNetwork) -> None:
        super().__init__()
        self.stride, self.offset = float(network.header.stride), float(network.header.offset)

    def to_pixels(self, cells: Tensor, steps: Tensor) -> Tensor:
        places = cells[:, 1:] + steps
        return torch.stack([places[:, 1], places[:, 0]], dim=1) * self.stride + self.offset


def keypoint_network(network: DenseNetwork, relu: bool = True) -> KeypointNetwork:
    return D2Keypoints(network, relu) if isinstance(network, VggNetwork) else PeakKeypoints(network)


class MultiscaleKeypoints(nn.Module):
    """A keypoint network on ever smaller copies of an image, with the same outputs."""

    def __init__(self, keypoints: KeypointNetwork, scales: Sequence[float]) -> None:
        super().__init__()
        self.keypoints, self.min_side = keypoints, MIN_SIDE
        self.thousandths = [round(1000 * scale) for scale in scales]  # exporters keep whole numbers symbolic

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        points: list[Tensor] = []
        scores: list[Tensor] = []
        descriptors: list[Tensor] = []
        source, source_share = image, 1000
        for share in self.thousandths:
            size = [_at_least((side * share + 500) // 1000, self.min_side) for side in (image.shape[2], image.shape[3])]
            level = image if share == 1000 else F.interpolate(source, size, mode="bilinear", align_corners=False)
            if 2 * share <= source_share:  # shrinking by more than half at once would skip pixels
                source, source_share = level, share
            found, score, described = self.keypoints(level)
            across, down = (
                (found[:, 0] + 0.5) * image.shape[3] / size[1],
                (found[:, 1] + 0.5) * image.shape[2] / size[0],
            )
            points.append(torch.stack([across, down], dim=1) - 0.5)
            scores.append(score)
            descriptors.append(described)
        return torch.cat(points), torch.cat(scores), torch.cat(descriptors)


def _at_least(side: int, least: int) -> int:
    if torch.jit.is_scripting():
        return max(side, least)
    return torch.sym_max(side, least)  # type: ignore[return-value]


class PeakKeypoints(KeypointNetwork):
    """For a grey network with a learned score."""

    luma: Tensor

    def __init__(self, network: DenseNetwork) -> None:
        super().__init__(network)
        self.network = network
        self.register_buffer("luma", torch.tensor([0.299, 0.587, 0.114]).view(1, 3, 1, 1))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        descriptors, score_maps = self.network((image * self.luma).sum(dim=1, keepdim=True))
        cells, steps, scores = peak_detection(score_maps)
        return self.to_pixels(cells, steps), scores, sample_descriptors(descriptors, cells, steps)


class D2Keypoints(KeypointNetwork):
    """D2-Net's detection, on a VGG network's test form. `relu` rectifies the last map."""

    def __init__(self, network: VggNetwork, relu: bool = True) -> None:
        super().__init__(network)
        self.network, self.relu = network, relu
        self.min_activation, self.margin = network.detection or (-math.inf, 0)
        self.context = CONTEXT if network.detection else 0

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps = self._maps(image).permute(0, 2, 3, 1)
        cells, steps, scores = hard_detection(maps)
        kept = torch.nonzero(well_refined(maps, cells, steps) & (scores > self.min_activation))[:, 0]
        cells, steps = cells[kept], steps[kept]
        return self.to_pixels(cells, steps), scores[kept], self._describe(maps, cells, steps)

    def _describe(self, maps: Tensor, cells: Tensor, steps: Tensor) -> Tensor:
        """Small crops teach a narrow view. A keypoint's surroundings, and roots as in RootSIFT, tell more apart."""
        if not self.context:
            return sample_descriptors(maps, cells, steps)
        around = F.avg_pool2d(maps.permute(0, 3, 1, 2), self.context, 1, self.context // 2, count_include_pad=False)
        widened = sample_descriptors(maps + 2 * around.permute(0, 2, 3, 1), cells, steps).clamp(min=0)
        return (widened / widened.sum(dim=1, keepdim=True)).sqrt()

    def _maps(self, images: Tensor) -> Tensor:
        if self.margin:
            cells = self.margin // int(self.stride)
            padded = F.pad(images, [self.margin] * 4, mode="replicate")
            features = self.network.features(padded)[:, :, cells:-cells, cells:-cells]
        else:
            features = self.network.features(images)
        return F.relu(features, inplace=True) if self.relu else features

    def pyramid(
        self, images: Tensor, scales: Sequence[float] = (1,), top_k: int | None = None
    ) -> list[tuple[Tensor, Tensor, Tensor]]:
        """For each image of a batch: keypoints (N x 3: x, y and 1 / scale), scores and descriptors, best first.

        Scales rise. Each level adds the maps of those before it, and cannot detect where they did.
        """
        levels, previous = [], None
        for number, scale in enumerate(scales, start=1):
            size = [int(side * scale) for side in images.shape[2:]]
            maps = self._maps(images if scale == 1 else F.interpolate(images, size, mode="bilinear"))
            taken = torch.zeros_like(maps[:, :1])
            if previous:
                coarse_maps, coarse_taken, coarse_size = previous
                grid = self._sampling_grid(maps, size, coarse_maps, coarse_size)
                maps += F.grid_sample(coarse_maps, grid, "bilinear", "border", align_corners=False)
                taken = F.grid_sample(coarse_taken, grid, "nearest", "border", align_corners=False)
            previous, maps = (maps, taken, size), maps.permute(0, 2, 3, 1)
            cells, steps, scores = hard_detection(maps)
            places = cells[:, 0], 0, cells[:, 1], cells[:, 2]
            kept = (taken[places] == 0) & well_refined(maps, cells, steps) & (scores > number * self.min_activation)
            taken[places] = 1
            cells, steps, scores = cells[kept], steps[kept], scores[kept] / number
            enlargement = steps.new_tensor([images.shape[3] / size[1], images.shape[2] / size[0]])
            keypoints = F.pad((self.to_pixels(cells, steps) + 0.5) * enlargement - 0.5, (0, 1), value=1 / scale)
            levels.append((cells[:, 0], keypoints, scores, self._describe(maps, cells, steps)))
        owners, keypoints, scores, descriptors = (torch.cat(parts) for parts in zip(*levels, strict=True))
        order = scores.argsort(descending=True, stable=True)
        best = [order[owners[order] == image][:top_k] for image in range(len(images))]
        return [(keypoints[chosen], scores[chosen], descriptors[chosen]) for chosen in best]

    def _sampling_grid(self, maps: Tensor, size: list[int], coarse_maps: Tensor, coarse_size: list[int]) -> Tensor:
        """Where each cell's centre lies on a coarser level. Stretching one map over the other would be a cell off."""
        axes = []
        for axis in (1, 0):
            pixels = torch.arange(maps.shape[2 + axis], device=maps.device) * self.stride + self.offset
            cells = ((pixels + 0.5) * coarse_size[axis] / size[axis] - 0.5 - self.offset) / self.stride
            axes.append((2 * cells + 1) / coarse_maps.shape[2 + axis] - 1)
        return torch.stack(torch.meshgrid(*axes, indexing="xy"), dim=2).expand(len(maps), -1, -1, -1)
