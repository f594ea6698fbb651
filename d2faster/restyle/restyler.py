"""The public way to restyle."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from d2faster.errors import D2FasterError, check_choice, needs_extra
from d2faster.geometry import Array, Box, bounds, visible_part
from d2faster.images import ImageSource, load_image, to_grey
from d2faster.resampling import resize
from d2faster.restyle.target import find_target, presence

with needs_extra("torch", "Restyling"):
    import torch
    import torch.nn.functional as F
    from torch import Tensor

    from d2faster.networks.imagenet import DEFAULT_SOURCE
    from d2faster.networks.runtime import usable_device
    from d2faster.networks.vgg import IMAGENET_BLOCKS
    from d2faster.restyle.losses import CONTENT_LAYER, MIN_SIDE, STYLE_LAYERS, StyleNetwork, gram, total_loss
    from d2faster.restyle.optimization import minimize
    from d2faster.restyle.style import Style

Start = Literal["content", "noise"]
Styles = Style | ImageSource | Sequence[ImageSource]
Target = Literal["auto", "whole"] | Sequence[int]
STYLE_SUFFIX = ".safetensors"
STEPS = {"content": 80, "noise": 300}
LEVELS = {"content": 4, "noise": 1}
FOLLOWING_SHARE = 1 / 3  # of the steps, for a frame that starts from the one before
MAX_SIZE = 2048
BACKGROUND_BLUR = 10  # pixels


@dataclass(frozen=True)
class Restyled:
    pixels: Array
    """RGB, of the content's size. Around the target and between things, it is plain."""
    target: Box
    losses: list[float]
    """At each step."""


class Restyler:
    """Gives images the style of others.

    Args:
        vgg: "vgg16", "vgg19", or a file with such ImageNet weights. By default a saved style's own, or else VGG16.
        device: "cpu" or "cuda".
        size: A larger target is optimised at this mean side, and its own fine detail is then put back.
        start: "noise" is the paper's.
        steps: By default 80 from the content, and 300 from noise.
        seed: Settles the noise.
        keep_empty: Whether empty background stays plain. The paper lets it take on the style.
        progress: Whether to show a bar on a terminal.
    """

    def __init__(
        self,
        vgg: str | os.PathLike[str] | None = None,
        device: str = "cpu",
        *,
        size: int = 224,
        start: Start = "content",
        steps: int | None = None,
        seed: int = 0,
        keep_empty: bool = True,
        progress: bool = False,
    ) -> None:
        check_choice("start", start, Start)
        self.size, self.start, self.steps = size, start, STEPS[start] if steps is None else steps
        if not MIN_SIDE <= size <= MAX_SIZE or self.steps < 1:
            raise D2FasterError(f"size must be from {MIN_SIDE} to {MAX_SIZE}, and steps at least 1")
        self.seed, self.keep_empty, self.progress = seed, keep_empty, progress
        self.device = usable_device(device)
        self._networks: dict[str, StyleNetwork] = {}
        self._chosen = None if vgg is None else StyleNetwork(os.fspath(vgg)).to(self.device)

    def style(self, source: Styles) -> Style:
        """The mean style of one or more images, or a saved one."""
        sources: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
        if not sources:
            raise D2FasterError("the list of style images is empty")
        sources = [Style.load(one) if _is_style_file(one) else one for one in sources]
        network = self._network(next((one for one in sources if isinstance(one, Style)), None))
        styles = [self._style_of(one, network) for one in sources]
        grams = {
            name: torch.stack([one.grams[name].to(self.device) for one in styles]).mean(dim=0) for name in STYLE_LAYERS
        }
        return Style(
            grams, torch.stack([one.colors.cpu() for one in styles]).mean(dim=0), network.fingerprint, network.source
        )

    def restyle(self, content: ImageSource, style: Styles, target: Target = "auto") -> Restyled:
        """`target` is the part to restyle: the main things, the whole frame, or a box."""
        return next(self.restyle_frames([content], style, target))

    def restyle_frames(
        self, frames: Iterable[ImageSource], style: Styles, target: Target = "auto"
    ) -> Iterator[Restyled]:
        """Each frame starts from the last result, in fewer steps, unless it shows something else."""
        wanted, previous = self.style(style), None
        for frame in frames:
            pixels = load_image(frame, "RGB", "content")
            present = presence(to_grey(pixels))
            box = _target_box(target, present)
            kept = np.zeros_like(present)
            box.crop(kept)[:] = box.crop(present) if self.keep_empty else 1
            base = _recolored(pixels, wanted.colors.numpy())
            base += (1 - kept[..., None]) * (cv2.GaussianBlur(base, (0, 0), BACKGROUND_BLUR) - base)
            change, losses = np.zeros_like(base), list[float]()
            if kept.max() > 0.5:
                earlier = box.crop(previous) if previous is not None and previous.shape == base.shape else None
                box.crop(change)[:], losses = self._change(
                    box.crop(pixels), box.crop(base), box.crop(kept), earlier, wanted
                )
            previous = change
            yield Restyled(np.rint(255 * np.clip(base + change, 0, 1)).astype(np.uint8), box, losses)

    def similarity(self, first: ImageSource, second: ImageSource) -> float:
        """The cosine between two images' mean features in block 5."""
        maps = (self._maps(load_image(image, "RGB"), self._network()) for image in (first, second))
        one, other = (layers[CONTENT_LAYER].mean(dim=(2, 3)) for layers in maps)
        return float(F.cosine_similarity(one, other))

    def _change(
        self, pixels: Array, base: Array, kept: Array, earlier: Array | None, style: Style
    ) -> tuple[Array, list[float]]:
        """What to add to a target's recoloured pixels."""
        plain, present = self._tensor(base), self._tensor(kept[..., None])
        network = self._network(style)
        content, weights = self._maps(pixels, network)[CONTENT_LAYER], None if kept.min() > 0.99 else present

        def loss_of(image: Tensor) -> Tensor:
            return total_loss(network(plain.lerp(image, present)), content, style.grams, weights)

        start, steps = plain, self.steps
        if self.start == "noise":
            start = torch.rand(plain.shape, generator=torch.Generator().manual_seed(self.seed)).to(self.device)
        if (
            earlier is not None
            and loss_of(following := (plain + self._tensor(earlier)).clamp(0, 1)) < loss_of(start) / 2
        ):
            start, steps = following, math.ceil(FOLLOWING_SHARE * steps)
        image, losses = minimize(loss_of, start, steps, LEVELS[self.start], self.progress)
        change = (image - plain)[0].permute(1, 2, 0).cpu().numpy()
        return cv2.resize(change, base.shape[1::-1], interpolation=cv2.INTER_CUBIC) * kept[..., None], losses

    def _network(self, style: Style | None = None) -> StyleNetwork:
        if self._chosen:
            return self._chosen
        source = style.source if style else DEFAULT_SOURCE
        if source not in self._networks:
            # A file must not choose what is fetched, from a hub or a network share, beyond the two usual VGGs.
            is_local = not source.replace("\\", "/").startswith("//") and Path(source).is_file()
            if not is_local and source.removeprefix("torchvision/") not in IMAGENET_BLOCKS:
                raise D2FasterError(f"the style was saved with the VGG weights {source}; give them as --vgg")
            self._networks[source] = StyleNetwork(source).to(self.device)
        return self._networks[source]

    def _style_of(self, source: Style | ImageSource, network: StyleNetwork) -> Style:
        if isinstance(source, Style):
            if source.network != network.fingerprint:
                raise D2FasterError("the style was saved with other VGG weights; choose the same ones")
            return source
        maps = self._maps(pixels := load_image(source, "RGB", "style"), network)
        colors = torch.from_numpy(np.hstack(cv2.meanStdDev(pixels)).T / 255).float()
        return Style({name: gram(maps[name]) for name in STYLE_LAYERS}, colors, network.fingerprint, network.source)

    def _maps(self, pixels: Array, network: StyleNetwork) -> dict[str, Tensor]:
        maps: dict[str, Tensor] = network(self._tensor(pixels.astype(np.float32) / 255))
        return maps

    def _tensor(self, image: Array) -> Tensor:
        """At the working size."""
        factor = min(1, self.size / math.sqrt(image.shape[0] * image.shape[1]))
        width, height = (max(MIN_SIDE, round(side * factor)) for side in image.shape[1::-1])
        planes = resize(image, (width, height)).reshape(1, height, width, -1)
        return torch.from_numpy(planes).permute(0, 3, 1, 2).to(self.device)


def _is_style_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == STYLE_SUFFIX


def _target_box(target: Target, present: Array) -> Box:
    if not isinstance(target, str):
        return visible_part(target, bounds(present), "target")
    check_choice("target", target, Literal["auto", "whole"])
    return find_target(present) if target == "auto" else bounds(present)


def _recolored(pixels: Array, colors: Array) -> Array:
    """The frame's brightness with the style's mean and spread, in 0..1. Faint noise is not stretched."""
    grey = to_grey(pixels).astype(np.float32)[..., None] / 255
    gain = np.minimum(colors[1] / (grey.std() + 1e-6), 1.5)
    return np.clip(colors[0] + (grey - grey.mean()) * gain, 0, 1).astype(np.float32)
