"""Endless, seeded batches of crops from drawn screens and users' screenshots."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from random import Random
from typing import Any, Literal, NamedTuple

import cv2
import torch
from pytorch_lightning import LightningDataModule, Trainer
from pytorch_lightning.utilities import rank_zero_warn
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler, default_collate

from d2faster.cpu_quota import within_quota
from d2faster.errors import D2FasterError
from d2faster.synthetic.assets import Assets, load_assets
from d2faster.synthetic.pairs import DrawnPairs, PairSource, ScreenPair, ScreenshotPairs
from d2faster.threads import use_one_thread
from d2faster.training.crops import SEARCH_DENSITIES, matching_crops, picture_crops, verifying_crops

Batch = dict[str, Tensor]
Task = Literal["matching", "proposing", "proposing in color", "verifying"]
BATCHES_PER_GROUP = 10


class Recipe(NamedTuple):
    crops: Callable[[Random, ScreenPair], Iterator[Any]]
    pages: Callable[[Assets], PairSource] = DrawnPairs


RECIPES: dict[Task, Recipe] = {
    "matching": Recipe(matching_crops),
    "proposing": Recipe(partial(matching_crops, densities=SEARCH_DENSITIES), partial(DrawnPairs, scene_share=0.6)),
    "proposing in color": Recipe(
        picture_crops, partial(DrawnPairs, scene_share=1, game_share=0.7, same_theme_share=1, new_scenery_share=0.8)
    ),
    "verifying": Recipe(verifying_crops),
}


@dataclass(frozen=True)
class ScreenSources:
    """Drawn screens, and perhaps a share of a user's own."""

    assets: Path | None
    screenshots: ScreenshotPairs | None
    screenshot_share: float

    @classmethod
    def of(cls, assets: Path | None, screenshots: Path | None, screenshot_share: float) -> "ScreenSources":
        if screenshots and assets and not assets.exists():
            rank_zero_warn(f"{assets}: no such folder, so the screens beside your own are drawn from built-in assets")
            assets = None
        load_assets(assets)  # a wrong folder fails now, not in a worker
        return cls(assets, ScreenshotPairs(screenshots) if screenshots else None, screenshot_share)

    def choose(self, rng: Random, task: Task = "matching") -> PairSource:
        if self.screenshots and rng.random() < self.screenshot_share:
            return self.screenshots
        return RECIPES[task].pages(load_assets(self.assets))


@dataclass(eq=False)
class Batches(Dataset[Batch]):
    """Batches by number. One screen fills most of a batch, so several are drawn together and shuffled.

    `lanes` is the number of processes that take turns at the numbers; each draws only its own.
    """

    task: Task
    sources: ScreenSources
    batch_size: int
    length: int
    seed: str
    lanes: int = 1

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, number: int) -> Batch:
        turn, lane = divmod(number, self.lanes)
        group, place = divmod(turn, BATCHES_PER_GROUP)
        crops = _draw_group(self, f"{self.seed} {lane} {group}")
        batch: Batch = default_collate(crops[place * self.batch_size : (place + 1) * self.batch_size])
        return batch


@lru_cache(maxsize=2)
def _draw_group(batches: Batches, seed: str) -> list[dict[str, Any]]:
    rng, screen = Random(seed), 0
    crops: list[dict[str, Any]] = []
    while len(crops) < BATCHES_PER_GROUP * batches.batch_size:
        source = batches.sources.choose(rng, batches.task)
        pair = source.pair(rng, look_alikes=batches.task == "verifying")
        crops += [{**crop._asdict(), "screen": screen} for crop in RECIPES[batches.task].crops(rng, pair)]
        screen += 1
    rng.shuffle(crops)
    return crops


class FreshNumbers(DistributedSampler[int]):
    """Numbers that no other epoch or rank gets, so a resumed run goes on with new data."""

    @classmethod
    def for_trainer(cls, data: Dataset[Any], trainer: Trainer | None) -> "FreshNumbers":
        return cls(data, trainer.world_size, trainer.global_rank) if trainer else cls(data, 1, 0)

    def __iter__(self) -> Iterator[int]:
        first = self.epoch * self.total_size
        return iter(range(first + self.rank, first + self.total_size, self.num_replicas))


def affordable(workers: int, trainer: Trainer | None) -> int:
    """No more workers than each device's share of the cores, less one for its training process."""
    return max(0, min(workers, within_quota(cv2.getNumberOfCPUs()) // (trainer.num_devices if trainer else 1) - 1))


def loader(data: Dataset[Any], batch_size: int | None, sampler: FreshNumbers | None, workers: int) -> DataLoader[Any]:
    cv2.setNumThreads(1)  # the images are small, and the cores belong to the network
    return DataLoader(
        data,
        batch_size,
        sampler=sampler,
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=torch.cuda.is_available(),
        worker_init_fn=_start_worker,
    )


def _start_worker(_: int) -> None:
    use_one_thread()  # only a forked worker would inherit it


class ScreenData(LightningDataModule):
    """Crops of screen pairs.

    Args:
        task: "matching" for an extractor, "proposing" and "proposing in color" for the two proposers, and "verifying"
            for the grey verifier.
        assets: The folder that data/get_assets.sh fills. Without one, a small built-in set is used.
        screenshots: A folder of your own screenshots, which need no labels. Not for "verifying".
        screenshot_share: The share of pairs that come from that folder.
        batch_size: Crops in a batch.
        batches_per_epoch: Batches between checkpoints. No batch is ever repeated.
        validation_batches: Batches in the validation set, which is the same at every epoch.
        workers: Processes that draw screens, as far as there are spare cores; with 0, the training process does.
        seed: Settles all of the data, for given numbers of devices and workers.
    """

    def __init__(
        self,
        task: Task = "matching",
        assets: Path | None = None,
        screenshots: Path | None = None,
        screenshot_share: float = 0.5,
        batch_size: int = 32,
        batches_per_epoch: int = 1000,
        validation_batches: int = 20,
        workers: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if screenshots and task == "verifying":
            raise D2FasterError("screenshots have no look-alikes, so they can train only the extractor")
        sources = task, ScreenSources.of(assets, screenshots, screenshot_share), batch_size
        self.training_set = Batches(*sources, batches_per_epoch, f"training {seed}")
        self.validation_set = Batches(*sources, validation_batches, "validation")
        self.workers = workers

    def train_dataloader(self) -> DataLoader[Batch]:
        sampler = FreshNumbers.for_trainer(self.training_set, self.trainer)
        workers = affordable(self.workers, self.trainer)
        self.training_set.lanes = sampler.num_replicas * max(1, workers)
        return loader(self.training_set, None, sampler, workers)

    def val_dataloader(self) -> DataLoader[Batch]:
        workers = min(1, affordable(self.workers, self.trainer))  # several would each draw the same groups
        return loader(self.validation_set, None, None, workers)
