"""The verifier that sees colour, knows which crop is the template, and says in what way a match differs."""

from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from d2faster.models.header import COLOR_VERIFIER, CROP_PLANES, QUALITIES, ROLE, SLIP, SURROUNDINGS
from d2faster.networks.layers import EdgeStem
from d2faster.networks.residual import RESIDUAL_PLANES, residual_planes
from d2faster.networks.verifier import Verifier

NO_DIFFERENCE = -30.0  # log-odds for cells of padding


def _convs(*layers: tuple[int, int, int, int, int]) -> nn.Sequential:
    """Each is inputs, outputs, kernel, stride and dilation. Batches differ too much in kind for batch norm."""
    convs = [nn.Conv2d(a, b, kernel, stride, gap * (kernel // 2), gap) for a, b, kernel, stride, gap in layers]
    for conv in convs:
        nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    return nn.Sequential(*(layer for conv in convs for layer in (conv, nn.ReLU(inplace=True))))


class SamenessNet(nn.Module):
    """Maps crops (B x CROP_PLANES x H x W, 0..1, in whole cells) and their surroundings (B x SURROUNDINGS) to
    log-odds of a difference in content (B x H/4 x W/4), and log-odds of the QUALITIES (B x 7).

    A Siamese branch compares shapes whatever their colours, a narrow one compares colours, and another the very
    pixels. What they find in one place is read in the light of the whole crop, since only that tells scenery and
    things on top from content.
    """

    architecture = COLOR_VERIFIER
    planes, outputs = CROP_PLANES, ("differences", "qualities")
    other_inputs: ClassVar[dict[str, tuple[int, ...]]] = {"surroundings": (1, SURROUNDINGS)}
    to_opponent: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.stem = EdgeStem(32, 32, stride=1)
        self.describe = _convs((32, 48, 3, 2, 1), (48, 48, 3, 1, 1))
        self.compare = _convs((96, 64, 1, 1, 1), (64, 48, 3, 1, 1), (48, 32, 3, 1, 2))
        self.compare_colors = _convs((16, 32, 3, 2, 1), (32, 32, 3, 1, 1))
        self.compare_pixels = _convs((RESIDUAL_PLANES, 32, 7, 4, 1), (32, 32, 3, 1, 1))
        self.join = _convs((32 + 48 + 32 + 32, 48, 1, 1, 1))
        self.widen = _convs((48, 48, 3, 2, 1), (48, 48, 3, 1, 2), (48, 48, 3, 1, 3))
        self.overview = nn.Sequential(nn.Linear(2 * 48 + SURROUNDINGS, 96), nn.ReLU())
        self.inform = nn.Linear(96, 48)
        self.refine = _convs((48, 32, 3, 1, 1))
        self.shape_difference = nn.Conv2d(32, 1, 1)
        self.read_cells = nn.Conv2d(32, 4, 1)  # a difference; and whether it shows content, scenery or a cover
        self.read_crop = nn.Sequential(nn.Linear(96 + 2 * 32, 96), nn.ReLU(), nn.Linear(96, len(QUALITIES)))
        opponent = torch.tensor([[0.299, 0.587, 0.114], [1, -1, 0], [0.5, 0.5, -1]])
        self.register_buffer("to_opponent", torch.block_diag(opponent, opponent)[..., None, None], persistent=False)

    @classmethod
    def from_grey(cls, grey: Verifier) -> "SamenessNet":
        """Starts as a verifier that knows letters and icons."""
        network = cls()
        describe: list[Any] = list(grey.eval().describe)
        compare: list[Any] = list(grey.compare)
        network.stem, network.shape_difference = describe[0], compare[-1]
        for own, blocks in ((network.describe, describe[1:]), (network.compare, compare[:-1])):
            for number, (conv, norm, _) in enumerate(blocks):
                own[2 * number] = fuse_conv_bn_eval(conv, norm)
        nn.init.zeros_(network.read_cells.weight)
        return network

    def forward(self, crops: Tensor, surroundings: Tensor) -> tuple[Tensor, Tensor]:
        differences, qualities, _ = self.read(crops, surroundings)
        return differences, qualities

    def read(self, crops: Tensor, surroundings: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Also gives log-odds of what each cell of the screen shows (B x 3 x H/4 x W/4)."""
        opponent = F.conv2d(crops[:, :6], self.to_opponent).float()
        first = self.describe(self.stem(opponent[:, 0:1]))
        second = self.describe(self.stem(opponent[:, 3:4]))
        change = first - second
        shapes = self.compare(torch.cat([change.abs(), first + second], dim=1))
        colors = self.compare_colors(_color_planes(opponent, crops[:, ROLE:]))
        compared = (6 * crops[:, ROLE : ROLE + 1] - 5).clamp(min=0)
        residual = residual_planes(opponent[:, 0:1].contiguous(), opponent[:, 3:4].contiguous(), compared.contiguous())
        pixels = self.compare_pixels(residual.contiguous(memory_format=torch.channels_last))
        cells = self.join(torch.cat([shapes, change, colors.to(shapes.dtype), pixels], dim=1))

        shown = (6 * crops[:, ROLE : ROLE + 1, ::4, ::4]).clamp(max=1)
        wide = self.widen(cells)
        overview = self.overview(torch.cat([_pooled(wide, shown[:, :, ::2, ::2]), surroundings], dim=1))
        wide = wide + self.inform(overview)[:, :, None, None]
        cells = self.refine(cells + F.interpolate(wide, size=cells.shape[2:]))
        read = self.read_cells(cells).float()
        differences = (read[:, :1] + self.shape_difference(shapes).float() - 4) * shown + NO_DIFFERENCE * (1 - shown)
        qualities = self.read_crop(torch.cat([overview.float(), _pooled(cells, shown)], dim=1)).float()
        return differences[:, 0], qualities, read[:, 1:]


def _color_planes(opponent: Tensor, notes: Tensor) -> Tensor:
    """At half size: both crops' colours, how they differ, and the notes on each pixel."""
    sharpest = F.max_pool2d((opponent[:, 0:1] - opponent[:, 3:4]).abs(), 2)
    opponent, notes = F.avg_pool2d(opponent, 2), F.avg_pool2d(notes, 2)
    first, second = opponent[:, 1:3], opponent[:, 4:6]
    chromas, distance = torch.cat([_length(first), _length(second)], dim=1), _length(first - second)
    hue_distance = distance - (chromas[:, :1] - chromas[:, 1:]).abs()
    role = 3 * notes[:, :1]
    planes = [
        *(2 * opponent[:, 0:1] - 1, 2 * opponent[:, 3:4] - 1, 2 * first, 2 * second, 2 * chromas),
        *(4 * (opponent[:, 0:1] - opponent[:, 3:4]), 3 * sharpest, 3 * distance, 4 * hue_distance),
        *((role - 1).clamp(0, 1), (role - 2).clamp(0, 1), 4 * notes[:, SLIP - ROLE :] - 2),
    ]
    return torch.cat(planes, dim=1).contiguous(memory_format=torch.channels_last)


def _length(vectors: Tensor) -> Tensor:
    return (vectors[:, :1] * vectors[:, :1] + vectors[:, 1:] * vectors[:, 1:] + 1e-4).sqrt()


def _pooled(maps: Tensor, weights: Tensor) -> Tensor:
    """Each channel's mean and maximum, where the weights are 1."""
    maps = maps * weights.to(maps.dtype)
    means = maps.mean(dim=(2, 3)).float() / weights.mean(dim=(2, 3))
    return torch.cat([means, maps.flatten(2).max(dim=2).values.float()], dim=1)
