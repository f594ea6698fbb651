"""Batches of stored crops, in which the verifier's own mistakes come up more often."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import cv2
import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, IterableDataset
from tqdm import tqdm

from d2faster.evaluation.locating import read_cases
from d2faster.geometry import Array
from d2faster.locating.verify.crops import mirrored
from d2faster.models.header import PADDING_ROLE, ROLE
from d2faster.models.runtimes import load_model
from d2faster.synthetic.assets import load_assets
from d2faster.threads import single_threaded_blas
from d2faster.training.data import Batch
from d2faster.training.sameness.examples import Examiner, all_examples
from d2faster.training.sameness.shards import UNKNOWN_SHOWN, Shards, write_shard

SOURCES_PER_SHARD, CASES_PER_SHARD = 50, 500
WIDTHS, HEIGHTS = np.array([80, 96, 112, 144, 192]), np.array([48, 56, 64, 80, 96])  # that crops are padded to
MAX_SHIFT = 4  # pixels, so that a crop meets the network's cells in every way
EASY_WEIGHT, MAX_DIFFICULTY = 0.06, 0.6  # a crop that is got wrong comes up eleven times as often as an easy one


@dataclass(eq=False)
class CropBatches(IterableDataset[Batch]):
    """Each batch holds crops of about one size, and about `pixels` in all."""

    shards: Shards
    pixels: int
    length: int | None  # None: each crop once, as it is
    seed: int = 0

    def __post_init__(self) -> None:
        sizes = self.shards.records["size"] + MAX_SHIFT
        self.sizes = np.stack(
            [steps[np.searchsorted(steps, sizes[:, i])] for i, steps in enumerate((WIDTHS, HEIGHTS))], 1
        )
        self.difficulty = np.full(len(sizes), MAX_DIFFICULTY / 2, np.float32)  # each crop's last loss

    def __iter__(self) -> Iterator[Batch]:
        rng, waiting, count = np.random.default_rng(self.seed), defaultdict(list), 0
        for number in self._numbers(rng) if self.length else range(len(self.sizes)):
            width, height = size = tuple(self.sizes[number].tolist())
            waiting[size].append(number)
            if len(waiting[size]) * width * height >= self.pixels:
                yield self._batch(waiting.pop(size), rng if self.length else None)
                if (count := count + 1) == self.length:
                    return
        yield from (self._batch(numbers, None) for numbers in waiting.values())

    def _numbers(self, rng: np.random.Generator) -> Iterator[int]:
        while True:
            weights = (EASY_WEIGHT + np.minimum(self.difficulty, MAX_DIFFICULTY)).astype(float)
            yield from rng.choice(len(weights), 8192, p=weights / weights.sum()).tolist()

    def _batch(self, numbers: list[int], rng: np.random.Generator | None) -> Batch:
        width, height = self.sizes[numbers[0]]
        planes = np.stack([_padded(self.shards.planes(number), width, height, rng) for number in numbers])
        if rng and rng.random() < 0.3:
            planes = mirrored(planes)
        if rng and rng.random() < 0.3:
            order = rng.permutation(3)
            planes[..., :6] = planes[..., np.concatenate([order, order + 3])]
        records = self.shards.records[numbers]
        return {
            "planes": torch.from_numpy(planes).permute(0, 3, 1, 2),
            "surroundings": torch.from_numpy(records["surroundings"].copy()),
            "truth": torch.from_numpy(records["truth"].astype(np.int64)),
            "numbers": torch.tensor(numbers),
        }


def _padded(planes: Array, width: int, height: int, rng: np.random.Generator | None) -> Array:
    left, top = rng.integers(MAX_SHIFT, size=2).tolist() if rng else (0, 0)
    bottom, right = top + len(planes), left + planes.shape[1]
    padded = cv2.copyMakeBorder(planes, top, height - bottom, left, width - right, cv2.BORDER_REPLICATE)
    for outside in (padded[:top], padded[bottom:], padded[:, :left], padded[:, right:]):
        outside[..., ROLE], outside[..., -1] = PADDING_ROLE, UNKNOWN_SHOWN
    return padded


class SamenessData(LightningDataModule):
    """Crops that the look-up makes of drawn scenes and real screens, each with its truth.

    Args:
        folder: Where they are kept, at about 80 KB each. Those that it holds are not made again.
        extractor: The model that proposes and aligns.
        assets: The folder that data/get_assets.sh fills. Without one, a small built-in set is used.
        sources: Pages to draw. Each gives about 70 crops.
        cases: A folder of labelled cases from real apps, as `d2faster evaluate locate` takes.
        case_repeats: How many times its crops count.
        batch_pixels: The area of a batch's crops together.
        batches_per_epoch: Batches between checkpoints.
        seed: Settles all of the data.
    """

    def __init__(
        self,
        folder: Path,
        extractor: str = "screen",
        assets: Path | None = None,
        sources: int = 2000,
        cases: Path | None = None,
        case_repeats: int = 4,
        batch_pixels: int = 300_000,
        batches_per_epoch: int = 1000,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.folder, self.extractor, self.assets, self.seed = folder, extractor, load_assets(assets), seed
        self.batch_pixels, self.batches_per_epoch, self.case_repeats = batch_pixels, batches_per_epoch, case_repeats
        listed = read_cases(cases) if cases else []
        # Each shard's number of pages, and its cases.
        self.plan = {"validation": (min(sources, SOURCES_PER_SHARD), listed[:0])}
        for start in range(0, len(listed), CASES_PER_SHARD):
            self.plan[f"real-{start}"] = 0, listed[start : start + CASES_PER_SHARD]
        for start in range(0, sources, SOURCES_PER_SHARD):
            self.plan[f"drawn-{start}"] = min(SOURCES_PER_SHARD, sources - start), []

    def prepare_data(self) -> None:
        examiner = Examiner(load_model(self.extractor), self.assets)
        self.folder.mkdir(parents=True, exist_ok=True)
        for name, (sources, cases) in tqdm(self.plan.items(), "Making crops", disable=None):
            if not (path := self._path(name)).exists():
                with single_threaded_blas():
                    examples = all_examples(examiner, path.stem, sources, (case.load() for case in cases))
                    write_shard(path, examples, Random(path.stem))

    def setup(self, stage: str) -> None:
        repeats = {name: self.case_repeats if cases else 1 for name, (_, cases) in self.plan.items()}
        paths = [self._path(name) for name in self.plan if name != "validation" for _ in range(repeats[name])]
        self.training_set = CropBatches(Shards(paths), self.batch_pixels, self.batches_per_epoch)
        self.validation_set = CropBatches(Shards([self._path("validation")]), self.batch_pixels, None)

    def train_dataloader(self) -> DataLoader[Batch]:
        return DataLoader(_Epochs(self), None)

    def val_dataloader(self) -> DataLoader[Batch]:
        return DataLoader(self.validation_set, None)

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}-{self.seed}.npy"


@dataclass(eq=False)
class _Epochs(IterableDataset[Batch]):
    """The training set, drawn anew for each epoch and process."""

    data: SamenessData

    def __len__(self) -> int:
        return self.data.batches_per_epoch

    def __iter__(self) -> Iterator[Batch]:
        trainer = self.data.trainer
        self.data.training_set.seed = trainer.current_epoch * trainer.world_size + trainer.global_rank if trainer else 0
        return iter(self.data.training_set)
