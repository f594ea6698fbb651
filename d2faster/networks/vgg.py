"""D2-Net and Faster D2-Net: truncated VGGs whose training and test forms share one table and one set of weights."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from d2faster.errors import ModelError
from d2faster.models.header import ExtractorHeader
from d2faster.networks.dense import DenseNetwork


class Conv(NamedTuple):
    """A 3x3 convolution."""

    name: str
    channels: int
    test_dilation: int | None = 1  # None: the test form leaves it out


class Pool(NamedTuple):
    """A 2x2 max pool of stride 2. With a `test_spacing`, the test form averages four cells so far apart instead."""

    name: str
    test_spacing: int = 0


BLOCK_1 = Conv("conv1_1", 64), Conv("conv1_2", 64), Pool("pool1")


def _faster_table(dilation: int) -> tuple[Conv | Pool, ...]:
    return (
        *BLOCK_1,
        *(Conv("conv2_1", 128), Conv("conv2_2", 128, test_dilation=dilation), Pool("pool2")),
        *(Conv(f"conv3_{number}", 256, test_dilation=dilation) for number in (1, 2, 3, 4)),
        Pool("pool3", test_spacing=dilation),
        Conv("conv4_1", 256, test_dilation=None),
    )


TABLES: dict[str, tuple[Conv | Pool, ...]] = {
    "d2net": (
        *BLOCK_1,
        *(Conv("conv2_1", 128), Conv("conv2_2", 128), Pool("pool2")),
        *(Conv(f"conv3_{number}", 256) for number in (1, 2, 3)),
        Pool("pool3", test_spacing=1),
        *(Conv(f"conv4_{number}", 512, test_dilation=2) for number in (1, 2, 3)),
    ),
    "faster-d2net": _faster_table(dilation=2),
    "faster-d2net-undilated": _faster_table(dilation=1),
}
IMAGENET_BLOCKS = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}  # convolutions in each
# The order of the channels, and the mean and deviation of each on a scale from 0 to 1.
PREPROCESSING = {
    "torch": ([0, 1, 2], [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    "caffe": ([2, 1, 0], [103.939 / 255, 116.779 / 255, 123.68 / 255], [1 / 255] * 3),
}


def imagenet_table(name: str) -> tuple[Conv | Pool, ...]:
    """All the convolutions and pools of a whole VGG."""
    rows: list[Conv | Pool] = []
    for block, (count, channels) in enumerate(zip(IMAGENET_BLOCKS[name], (64, 128, 256, 512, 512), strict=True), 1):
        rows += [*(Conv(f"conv{block}_{number + 1}", channels) for number in range(count)), Pool(f"pool{block}")]
    return tuple(rows)


def cell_grid(architecture: str, test_form: bool) -> tuple[int, float]:
    """A form's stride and offset: cell p is centred on pixel stride * p + offset."""
    stride, offset = 1, 0.0
    for pool in TABLES[architecture]:
        if isinstance(pool, Pool):
            averaged = test_form and pool.test_spacing
            offset += stride * (averaged or 1) / 2
            stride *= 1 if averaged else 2
    return stride, offset


class ConvLayer(nn.Module):
    def __init__(self, inputs: int, row: Conv, rectified: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.kaiming_normal_(torch.empty(row.channels, inputs, 3, 3)))
        self.bias = nn.Parameter(torch.zeros(row.channels))
        self.test_dilation, self.rectified = row.test_dilation or 0, rectified

    def forward(self, maps: Tensor, test_form: bool) -> Tensor:
        dilation = self.test_dilation if test_form else 1
        if dilation == 0:
            return maps
        maps = F.conv2d(maps, self.weight, self.bias, padding=dilation, dilation=dilation)
        return F.relu(maps, inplace=True) if self.rectified else maps


class PoolLayer(nn.Module):
    def __init__(self, row: Pool) -> None:
        super().__init__()
        self.test_spacing = row.test_spacing

    def forward(self, maps: Tensor, test_form: bool) -> Tensor:
        spacing = self.test_spacing
        if spacing == 0 or not test_form:
            return F.max_pool2d(maps, 2)
        rows = maps[:, :, spacing:] + maps[:, :, :-spacing]
        return (rows[:, :, :, spacing:] + rows[:, :, :, :-spacing]) * 0.25


class Preprocessing(nn.Module):
    """From RGB in 0..1 to what a set of weights was trained on."""

    order: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, preprocessing: str) -> None:
        if preprocessing not in PREPROCESSING:
            raise ModelError(f"unknown preprocessing {preprocessing!r}: expected {' or '.join(PREPROCESSING)}")
        super().__init__()
        order, mean, deviation = map(torch.tensor, PREPROCESSING[preprocessing])
        self.register_buffer("order", order, persistent=False)
        self.register_buffer("mean", mean.view(1, 3, 1, 1), persistent=False)
        self.register_buffer("deviation", deviation.view(1, 3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        maps = (images.index_select(1, self.order) - self.mean) / self.deviation
        return maps.contiguous(memory_format=torch.channels_last)


def build_layers(table: tuple[Conv | Pool, ...]) -> nn.ModuleDict:
    """With random weights. The last convolution has no ReLU if it ends the table."""
    layers, channels = nn.ModuleDict(), 3
    for row in table:
        if isinstance(row, Pool):
            layers[row.name] = PoolLayer(row)
        else:
            layers[row.name] = ConvLayer(channels, row, rectified=row is not table[-1])
            channels = row.channels
    return layers


class VggNetwork(DenseNetwork):
    """Its weights are random until a model file or `pretrained` fills them."""

    def __init__(self, architecture: str, preprocessing: str) -> None:
        super().__init__(ExtractorHeader(architecture, preprocessing, 3, *cell_grid(architecture, test_form=True)))
        self.prepare, self.layers = Preprocessing(preprocessing), build_layers(TABLES[architecture])

    def features(self, images: Tensor, test_form: bool = True) -> Tensor:
        """The last map (B x D x h x w) of RGB images in 0..1."""
        maps = self.prepare(images)
        for layer in self.layers.values():
            maps = layer(maps, test_form)
        return maps.float()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """A cell's score is how far a channel rises above its surroundings, as a share of the strongest channel."""
        maps = F.relu(self.features(images))
        rise = maps - F.avg_pool2d(maps, 5, 1, 2, count_include_pad=False)
        scores = (2 * rise.amax(dim=1) / (maps.amax(dim=1) + 1e-6)).clamp(0, 1)
        return F.normalize(maps.permute(0, 2, 3, 1), dim=3), scores
