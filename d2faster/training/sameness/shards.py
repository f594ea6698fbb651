"""Keeps the verifier's crops on disk, since making one takes longer than learning from it."""

import io
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from random import Random

import cv2
import numpy as np

from d2faster.files import write_atomically
from d2faster.geometry import Array, Box, transform_points, translation
from d2faster.locating.verify.crops import MARGIN, Crops, verifier_crops
from d2faster.models.header import CROP_PLANES, QUALITIES, SURROUNDINGS
from d2faster.synthetic.scenes import COVER
from d2faster.synthetic.sightings import Truth
from d2faster.training.sameness.examples import Example

MAX_SIZE = 188, 92  # of a stored crop; of a larger one, a window is kept
UNKNOWN = -1
SHOWN_BITS, UNKNOWN_SHOWN, CHANGED_BIT = 3, 3, 4  # in the plane of labels that follows the verifier's own
CHANGE_REACH = 5  # pixels around a changed part, since alignment moves it
RECORD = np.dtype(
    [
        ("start", np.int64),
        ("size", np.int32, 2),
        ("surroundings", np.float32, SURROUNDINGS),
        ("truth", np.int8, len(Truth._fields)),
    ]
)


def write_shard(path: Path, examples: Iterable[Example], rng: Random) -> None:
    """NAME.npy lists the crops in NAME.bin, and is written last."""
    pixels, records = io.BytesIO(), []
    for example in examples:
        crops = verifier_crops(example.aligned, example.frame)
        if (stored := _window(np.dstack([crops.planes, _label_plane(example, crops)]), example.truth, rng)) is None:
            continue
        planes, truth = stored
        codes = [UNKNOWN if one is None else QUALITIES.index(one) if isinstance(one, str) else one for one in truth]
        records.append((pixels.tell(), planes.shape[1::-1], example.frame.surroundings(crops.grounds), codes))
        pixels.write(planes.tobytes())
    write_atomically(path.with_suffix(".bin"), pixels.getvalue())
    np.save(index := io.BytesIO(), np.array(records, RECORD))
    write_atomically(path, index.getvalue())


class Shards:
    def __init__(self, paths: list[Path]) -> None:
        indexes = [np.load(path) for path in paths]
        self.paths = paths
        self.records: Array = np.concatenate(indexes)
        self._owners = np.repeat(np.arange(len(paths)), list(map(len, indexes)))

    def planes(self, number: int) -> Array:
        """H x W x (CROP_PLANES + 1)."""
        start, (width, height) = self.records["start"][number], self.records["size"][number]
        pixels = _mapped(self.paths[self._owners[number]])
        return pixels[start : start + height * width * (CROP_PLANES + 1)].reshape(height, width, -1)


@cache
def _mapped(path: Path) -> Array:
    """Kept apart from `Shards`, which may be pickled for a worker."""
    return np.asarray(np.memmap(path.with_suffix(".bin"), np.uint8, "r"))


def _label_plane(example: Example, crops: Crops) -> Array:
    to_frame, size = example.aligned.from_crop @ translation(-MARGIN[0], -MARGIN[1]), crops.surrounded_size
    labels = np.full(size[::-1], UNKNOWN_SHOWN, np.uint8)
    if example.shown is not None:
        labels = cv2.warpPerspective(example.shown, to_frame, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    if example.truth.same is False:
        whole = changed = Box(0, 0, *size)
        if example.changed:
            changed = Box.around(transform_points(np.linalg.inv(to_frame), example.changed.corners))
            seen = changed.intersection(whole.padded(-2))
            changed = seen.padded(CHANGE_REACH).intersection(whole) if seen.area else seen
        changed.crop(labels)[:] |= CHANGED_BIT
    return labels[:, crops.columns + MARGIN[0]]


def _window(planes: Array, truth: Truth, rng: Random) -> tuple[Array, Truth] | None:
    """A part that holds the change, and what is still known of it. None if the change is out of sight."""
    height, width = planes.shape[:2]
    changed = Box(*cv2.boundingRect(planes[..., -1] & CHANGED_BIT))
    if truth.same is False and not changed.area:
        return None
    if width <= MAX_SIZE[0] and height <= MAX_SIZE[1]:
        return planes, truth
    size = min(width, MAX_SIZE[0]), min(height, MAX_SIZE[1])
    if truth.same is False and truth.alike is not False and changed.area > 1.6 * size[0] * size[1]:
        return None
    focus = changed if changed.area else Box(0, 0, width, height)
    slack = (abs(own - wanted) / 2 for own, wanted in zip(size, focus[2:], strict=True))
    center = [middle + rng.uniform(-room, room) for middle, room in zip(focus.center, slack, strict=True)]
    planes = Box.window(center, size, planes).crop(planes)
    covered = truth.covered and float(((planes[..., -1] & SHOWN_BITS) == COVER).mean()) > 0.01
    return planes, truth._replace(covered=covered or (None if truth.covered else truth.covered), alone=None)
