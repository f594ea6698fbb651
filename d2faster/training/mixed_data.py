"""MegaDepth or flat photographs, mixed with screens, redrawn at each epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from d2faster.errors import D2FasterError
from d2faster.geometry import Box, bounds, rotation, transform_points, translation
from d2faster.images import image_files, to_grey
from d2faster.resampling import isolate, rectify
from d2faster.synthetic.chance import log_uniform
from d2faster.synthetic.pairs import ScreenPair
from d2faster.training.data import FreshNumbers, ScreenSources, affordable, loader
from d2faster.training.megadepth.generated import write_scenes
from d2faster.training.megadepth.pairs import photo_pairs
from d2faster.training.megadepth.scenes import HELD_OUT_SCENES, Scene, survey
from d2faster.training.photos import homography_pair
from d2faster.training.warps import WarpedPair, pixel_grid, warp_by_homography

INK_REACH = 25  # pixels
TEMPLATE_SHARE = 0.6  # of the first crops show one widget alone, as a tester's template does
IN_TURN = 16  # sources that take turns, so that a batch seldom has two crops of one
# Drawing a screen or decoding two photos costs far more than a crop, so each serves several.
SCREEN_TURNS, PHOTO_TURNS = 8, 2
MAX_LISTED = 10


def screen_crops(rng: Random, pair: ScreenPair, size: int) -> WarpedPair:
    """Crops around one widget, at different scales. Blank parts are left without a warp."""
    density = log_uniform(rng, 1, 2.6)
    zoom, widget = density / pair.density, rng.choice(pair.boxes) if pair.boxes else bounds(pair.second)
    center = widget.x + widget.width * rng.uniform(0.1, 0.9), widget.center[1]
    window = Box.window(center, (round(size / zoom),) * 2, pair.second)
    to_second = translation(window.x, window.y) @ np.diag([1 / zoom, 1 / zoom, 1])
    reach = rng.choice([1.15, 1.6, 2.2])
    scale = log_uniform(rng, 1 / reach, min(reach, density / 0.85))  # the first's text stays legible
    shift = [size / 2 + rng.uniform(-size, size) / 12 for _ in range(2)]
    between = translation(*shift) @ rotation(rng.gauss(0, 1.5)) @ np.diag([scale, scale, 1])
    between = between @ translation(-size / 2, -size / 2)
    first = rectify(pair.first, np.linalg.inv(pair.homography) @ to_second @ between, (size, size))
    seen = bounds(first)
    if rng.random() < TEMPLATE_SHARE:
        outline = widget.padded(round(rng.uniform(1, 8) * pair.density)).corners
        cropped = Box.around(transform_points(np.linalg.inv(to_second @ between), outline)).intersection(seen)
        seen = cropped if cropped.area else seen
        first = isolate(first, seen)
    edges = cv2.morphologyEx(to_grey(first), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    inked = torch.zeros(size, size, dtype=torch.bool)
    seen.crop(inked.numpy())[:] = seen.crop(cv2.dilate(edges, np.ones((INK_REACH, INK_REACH), np.uint8))) > 12
    targets = warp_by_homography(pixel_grid(size), between).where(inked.view(-1, 1), torch.nan)
    return WarpedPair.of(first, rectify(pair.second, to_second, (size, size)), targets, repetitive=True)


class Sharing(NamedTuple):
    """How numbers are dealt: one by one to the ranks, and there batch by batch to the workers."""

    ranks: int = 1
    workers: int = 1
    batch_size: int = 1

    def place(self, number: int) -> tuple[int, int]:
        """Which process gets a number, and how many it has had before."""
        own, rank = divmod(number, self.ranks)
        batch, within = divmod(own, self.batch_size)
        turn, worker = divmod(batch, self.workers)
        return rank * self.workers + worker, turn * self.batch_size + within


@dataclass(eq=False)
class MixedPairs(Dataset[dict[str, Any]]):
    """Each number gives its own pair, whichever process asks for it."""

    scenes: list[Scene]
    photos: list[Path]
    screens: ScreenSources
    screen_share: float
    crop_size: int
    length: int
    seed: str
    sharing: Sharing = field(default_factory=Sharing)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, number: int) -> dict[str, Any]:
        process, position = self.sharing.place(number)
        turn, slot = divmod(position, IN_TURN)
        rng, source = Random(f"{self.seed} {number}"), f"{self.seed} {process} {slot}"
        kind = Random(f"kind {source} {turn // PHOTO_TURNS}")
        if not (self.scenes or self.photos) or kind.random() < self.screen_share:
            return screen_crops(rng, _screen_pair(self, f"{source} {turn // SCREEN_TURNS}"), self.crop_size)._asdict()
        if self.photos and (not self.scenes or kind.random() < 0.5):
            return homography_pair(rng, rng.choice(self.photos), self.crop_size)._asdict()
        return _scene_pairs(self, f"{source} {turn // PHOTO_TURNS}")[turn % PHOTO_TURNS]._asdict()


@lru_cache(maxsize=IN_TURN)
def _screen_pair(pairs: MixedPairs, seed: str) -> ScreenPair:
    rng = Random(seed)
    return pairs.screens.choose(rng).pair(rng)


@lru_cache(maxsize=IN_TURN)
def _scene_pairs(pairs: MixedPairs, seed: str) -> list[WarpedPair]:
    rng = Random(seed)
    return photo_pairs(rng, rng.choice(pairs.scenes), pairs.crop_size, PHOTO_TURNS)


class MixedData(LightningDataModule):
    """Pairs of crops from MegaDepth and from screens. data/README.md shows the layouts.

    Args:
        megadepth: The download's folder. Not needed with photos, or if screen_share is 1.
        index: The folder of scene indexes, if it is not in its usual place.
        overlap: The least and the most that two photos may share.
        held_out_scenes: Never trained on. By default, those of the public benchmarks and those that
            glue-factory drops. Quote each name: "0015".
        validation_scenes: Never trained on either.
        skip_missing: Train on a partial download. Otherwise a missing file stops the run before it starts.
        generated_scenes: Draw this many small scenes into the megadepth folder first, in place of a download.
        photos: A folder of photographs, to be seen under random homographies. They share MegaDepth's part equally.
        screen_share: The share of pairs that are screens.
        assets: The folder that data/get_assets.sh fills. Without one, a small built-in set is used.
        screenshots: A folder of your own screenshots or photos, which need no labels.
        screenshot_share: The share of screens that come from that folder.
        crop_size: In pixels.
        batch_size: Pairs in a batch, on each device.
        pairs_per_epoch: Over all devices.
        validation_pairs: They are the same at every epoch.
        workers: Processes that prepare pairs for each device, as far as there are spare cores; with 0, the training
            process does.
        seed: Settles all of the data, for given numbers of devices and workers.
    """

    def __init__(
        self,
        megadepth: Path | None = None,
        index: Path | None = None,
        overlap: tuple[float, float] = (0.5, 1),
        held_out_scenes: Sequence[str] = HELD_OUT_SCENES,
        validation_scenes: Sequence[str] = ("0015", "0022"),
        skip_missing: bool = False,
        generated_scenes: int = 0,
        photos: Path | None = None,
        screen_share: float = 0.5,
        assets: Path | None = None,
        screenshots: Path | None = None,
        screenshot_share: float = 0.5,
        crop_size: int = 256,
        batch_size: int = 8,
        pairs_per_epoch: int = 12_000,
        validation_pairs: int = 256,
        workers: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if not 0 <= screen_share <= 1 or (not (megadepth or photos) and screen_share < 1):
            raise D2FasterError(
                "give data.megadepth or data.photos and a screen_share from 0 to 1, or set screen_share to 1"
            )
        photo_files = image_files(photos) if photos else []
        if photos and not photo_files:
            raise D2FasterError(f"{photos}: no images in this folder; see data/README.md")
        self.megadepth, self.index, self.overlap = megadepth if screen_share < 1 else None, index, overlap
        self.held_out, self.validation_scenes = {*held_out_scenes, *validation_scenes}, validation_scenes
        self.skip_missing, self.generated_scenes = skip_missing, generated_scenes
        self.batch_size, self.workers = batch_size, workers
        shared = photo_files, ScreenSources.of(assets, screenshots, screenshot_share), screen_share, crop_size
        self.training_set = MixedPairs([], *shared, pairs_per_epoch, f"training {seed}")
        self.validation_set = MixedPairs([], *shared, validation_pairs, "validation")

    def prepare_data(self) -> None:
        if self.megadepth and self.generated_scenes:
            write_scenes(self.megadepth, self.generated_scenes, self.training_set.screens.assets)

    def setup(self, stage: str) -> None:
        if self.megadepth is None:
            return
        found = survey(self.megadepth, self.index, self.overlap)
        if found.missing and not self.skip_missing:
            raise D2FasterError(
                f"{len(found.missing)} files are missing or unreadable: {'; '.join(found.missing[:MAX_LISTED])}. "
                "`d2faster check-data` lists them all, and --data.skip_missing=true trains without them"
            )
        self.training_set.scenes = [scene for scene in found.scenes if scene.name not in self.held_out]
        self.validation_set.scenes = [scene for scene in found.scenes if scene.name in self.validation_scenes]
        if stage == "fit" and not self.training_set.scenes:
            raise D2FasterError(
                f"{self.megadepth}: nothing to train on: {len(found.scenes)} scenes are held out, "
                f"and {len(found.without_pairs)} have no pair with an overlap in {self.overlap}"
            )

    def train_dataloader(self) -> DataLoader[dict[str, Any]]:
        sampler = FreshNumbers.for_trainer(self.training_set, self.trainer)
        workers = affordable(self.workers, self.trainer)
        self.training_set.sharing = Sharing(sampler.num_replicas, max(1, workers), self.batch_size)
        return loader(self.training_set, self.batch_size, sampler, workers)

    def val_dataloader(self) -> DataLoader[dict[str, Any]]:
        return loader(self.validation_set, self.batch_size, None, affordable(self.workers, self.trainer))
