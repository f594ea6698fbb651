"""VGG's content and Gram losses."""

import hashlib
from itertools import takewhile
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from d2faster.networks.pretrained import whole_vgg
from d2faster.networks.vgg import Preprocessing

STYLE_LAYERS = tuple(f"conv{block}_1" for block in range(1, 6))
CONTENT_LAYER = "conv5_2"
MIN_SIDE = 32  # pixels that block 5 needs
STYLE_WEIGHT = 10.0  # against 1 for the content


class StyleNetwork(nn.Module):
    def __init__(self, source: str) -> None:
        super().__init__()
        layers = whole_vgg(source)
        self.source = str(Path(source).resolve()) if Path(source).is_file() else source
        used = [*takewhile(CONTENT_LAYER.__ne__, layers), CONTENT_LAYER]
        self.prepare, self.layers = Preprocessing("torch"), nn.ModuleDict({name: layers[name] for name in used})
        telling = next(layers[CONTENT_LAYER].parameters()).detach().numpy()
        self.fingerprint = hashlib.sha256(telling.tobytes()).hexdigest()[:16]
        self.requires_grad_(False).to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """The maps that the losses read, for RGB images in 0..1."""
        maps, found = self.prepare(images), {}
        for name, layer in self.layers.items():
            maps = layer(maps, False)
            if name in STYLE_LAYERS or name == CONTENT_LAYER:
                found[name] = maps
        return found


def gram(maps: Tensor, present: Tensor | None = None) -> Tensor:
    """The N x N products of one image's maps, as a mean over its M cells, or over those that show something."""
    cells = maps[0].permute(1, 2, 0).flatten(0, 1)
    if present is None:
        return cells.T @ cells / len(cells)
    weights = F.adaptive_avg_pool2d(present, (maps.shape[2], maps.shape[3])).view(-1, 1)
    return cells.T @ (cells * (weights / weights.sum()))


def total_loss(maps: dict[str, Tensor], content: Tensor, grams: dict[str, Tensor], present: Tensor | None) -> Tensor:
    """Dividing each Gram matrix by M, and taking a mean over its N x N entries, gives the paper's 1 / (4 N^2 M^2)."""
    styles = torch.stack([F.mse_loss(gram(maps[name], present), grams[name]) / 4 for name in STYLE_LAYERS])
    return F.mse_loss(maps[CONTENT_LAYER], content) / 2 + STYLE_WEIGHT * styles.mean()
