"""Batches of stored crops, in which the verifier's own mistakes come up more often."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from d2faster.evaluation.locating import read_cases
from d2faster.geometry import Array
from d2faster.locating.verify.crops import mirrored
from d2faster.models.header import PADDING_ROLE, ROLE
from d2faster.training.data import Batch, affordable
from d2faster.training.sameness.making import Order, Tools, Workshop
from d2faster.training.sameness.shards import UNKNOWN_SHOWN, Shards

SOURCES_PER_SHARD, CASES_PER_SHARD = 40, 250  # each mapped shard holds a file open
LOADING_SHARE = 0.25  # of the workers, on a GPU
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
        lane, lanes = (worker.id, worker.num_workers) if (worker := get_worker_info()) else (0, 1)
        rng, waiting, count = np.random.default_rng([self.seed, lane]), defaultdict(list), lane
        for number in self._numbers(rng) if self.length else range(len(self.sizes)):
            width, height = size = tuple(self.sizes[number].tolist())
            waiting[size].append(number)
            if self.length and count >= self.length:
                return
            if len(waiting[size]) * width * height >= self.pixels:
                yield self._batch(waiting.pop(size), rng if self.length else None)
                count += lanes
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
        extractor: The model that aligns.
        proposer: The one whose extractor searches. By default, `extractor` searches as it does in a look-up.
        assets: The folder that data/get_assets.sh fills. Without one, a small built-in set is used.
        sources: Pages to draw. Each gives about 90 crops.
        cases: A folder of labelled cases from real apps, as `d2faster evaluate locate` takes.
        case_repeats: How many times its crops count.
        batch_pixels: The area of a batch's crops together.
        batches_per_epoch: Batches between checkpoints.
        workers: Processes that make and load crops, as far as there are spare cores. Each epoch takes the crops that
            are ready. With 0, all are made before the first.
        seed: Settles the crops.
        color_proposer: Like `proposer`, for the search by colour.
    """

    def __init__(
        self,
        folder: Path,
        extractor: str = "screen",
        proposer: str | None = None,
        assets: Path | None = None,
        sources: int = 2000,
        cases: Path | None = None,
        case_repeats: int = 3,
        batch_pixels: int = 300_000,
        batches_per_epoch: int = 1000,
        workers: int = 0,
        seed: int = 0,
        color_proposer: str | None = None,
    ) -> None:
        super().__init__()
        self.folder, self.seed, self.workers = folder, seed, workers
        self.batch_pixels, self.batches_per_epoch, self.case_repeats = batch_pixels, batches_per_epoch, case_repeats
        self.workshop = Workshop(Tools(extractor, proposer, color_proposer, assets))
        self.validation = Order(self._path("validation"), min(sources, SOURCES_PER_SHARD), [])
        self.orders = self._orders(sources, cases)
        self.training_set: CropBatches | None = None
        self._losses: list[tuple[Tensor, Tensor]] = []

    def prepare_data(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        making = affordable(self.workers, self.trainer) - self._loading_workers
        self.workshop.start([self.validation, *self.orders], making, awaited=max(2, making))

    def teardown(self, stage: str) -> None:
        self.workshop.stop()

    def train_dataloader(self) -> "_Epochs":
        return _Epochs(self)

    def val_dataloader(self) -> DataLoader[Batch]:
        return DataLoader(CropBatches(Shards([self.validation.path]), self.batch_pixels, None), None)

    def note_losses(self, numbers: Tensor, losses: Tensor) -> None:
        """They count from the next epoch on, since reading them at once would make a GPU wait."""
        self._losses.append((numbers, losses))

    def next_epoch(self) -> DataLoader[Batch]:
        """Drawn anew for each epoch and process, from all shards that are ready."""
        self.workshop.check()
        earlier, trainer = self.training_set, self.trainer
        paths = list(earlier.shards.paths) if earlier else []  # these stay first, so that crops keep their numbers
        for order in self.orders:
            if order.path not in paths and order.path.exists():
                paths += [order.path] * (self.case_repeats if order.cases else 1)
        seed = trainer.current_epoch * trainer.world_size + trainer.global_rank if trainer else 0
        self.training_set = batches = CropBatches(Shards(paths), self.batch_pixels, self.batches_per_epoch, seed)
        if earlier:
            batches.difficulty[: len(earlier.difficulty)] = earlier.difficulty
        if self._losses:
            numbers, losses = (torch.cat(parts).cpu().numpy() for parts in zip(*self._losses, strict=True))
            batches.difficulty[numbers], self._losses = losses, []
        workers = self._loading_workers
        return DataLoader(batches, None, num_workers=workers, pin_memory=workers > 0)

    @property
    def _loading_workers(self) -> int:
        """A CPU learns far more slowly than it loads."""
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        return round(LOADING_SHARE * affordable(self.workers, self.trainer)) if on_gpu else 0

    def _orders(self, sources: int, cases: Path | None) -> list[Order]:
        """Real and drawn ones are mixed evenly, and so is each real one."""
        listed = read_cases(cases) if cases else []
        count = -(-len(listed) // CASES_PER_SHARD)
        real = [Order(self._path(f"real-{number}"), 0, listed[number::count]) for number in range(count)]
        drawn = [
            Order(self._path(f"drawn-{start}"), min(SOURCES_PER_SHARD, sources - start), [])
            for start in range(0, sources, SOURCES_PER_SHARD)
        ]
        places = [(number / len(kind), order) for kind in (drawn, real) for number, order in enumerate(kind)]
        return [order for _, order in sorted(places, key=lambda place: place[0])]

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}-{self.seed}.npy"


@dataclass(eq=False)
class _Epochs:
    data: SamenessData

    def __len__(self) -> int:
        return self.data.batches_per_epoch

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.data.next_epoch())
