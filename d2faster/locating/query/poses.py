"""The other poses in which `loose` looks for something that moves."""

import numpy as np

from d2faster.geometry import rotation, translation
from d2faster.locating.query.template import Template
from d2faster.resampling import warp

MAX_ROUND_ASPECT = 1.25
TURN = 45  # degrees; the verifier bears half of it


def other_poses(template: Template) -> list[Template]:
    """Facing the other way, and if it is about as wide as high, turned as a spinner is."""
    image, size = template.image, template.image.bounds[2:]
    pixels = np.asarray(image.data) if image.opacity is None else np.dstack([template.pixels, image.opacity])
    poses, center = [np.ascontiguousarray(pixels[:, ::-1])], image.bounds.corners.mean(axis=0)
    if max(size) <= MAX_ROUND_ASPECT * min(size):
        turns = (translation(*center) @ rotation(angle) @ translation(*-center) for angle in range(TURN, 360, TURN))
        poses += [warp(pixels, turn, size) for turn in turns]
    return [Template(pose, offset=template.offset, allow_flat=True) for pose in poses]
