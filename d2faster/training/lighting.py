"""Random changes of light and colour, drawn on the images' own device so that a GPU never waits."""

import math

import kornia.color
import kornia.enhance
import torch
from torch import Tensor


def relit(images: Tensor) -> Tensor:
    """RGB images (B x 3 x H x W, 0..1). kornia's random modules would read their choices back to the host."""

    def uniform(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(len(images), device=images.device)

    def sometimes(chance: float, changed: Tensor, unchanged: Tensor) -> Tensor:
        return changed.where(uniform(0, 1)[:, None, None, None] < chance, unchanged)

    jiggled = kornia.enhance.adjust_brightness(images, uniform(-0.1, 0.1))
    jiggled = kornia.enhance.adjust_contrast(jiggled, uniform(0.7, 1.3))
    jiggled = kornia.enhance.adjust_saturation(jiggled, uniform(0.7, 1.3))
    jiggled = kornia.enhance.adjust_hue(jiggled, uniform(-0.1, 0.1) * math.pi)
    images = sometimes(0.6, jiggled.clamp(0, 1), images)
    images = sometimes(0.3, kornia.enhance.adjust_gamma(images, uniform(0.6, 1.8), uniform(0.5, 1.2)), images)
    return sometimes(0.1, kornia.color.rgb_to_grayscale(images).expand_as(images), images)
