"""The VGG networks, exporting, the data loaders and training steps. Random weights take the same time as any."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any
from unittest.mock import patch

import torch
from torch.utils.data import default_collate

from benchmarks.speed.rows import Bench, row
from benchmarks.timing import median_seconds
from d2faster.networks.export import export_model
from d2faster.networks.model import load_extractor
from d2faster.networks.runtime import TorchKeypoints
from d2faster.networks.vgg import VggNetwork
from d2faster.synthetic.pairs import DrawnPairs
from d2faster.training.d2net import D2NetTraining
from d2faster.training.data import BATCHES_PER_GROUP, ScreenData, Task
from d2faster.training.mixed_data import MixedData
from d2faster.training.modules import ExtractorTraining, Training, VerifierTraining


def vgg(bench: Bench) -> None:
    image = torch.from_numpy(bench.photo((640, 480))).permute(2, 0, 1)[None] / 255
    for name in ("d2net", "faster-d2net"):
        network = load_extractor(f"{name}:vgg16")  # trained weights, since they decide how many keypoints there are
        assert isinstance(network, VggNetwork)
        graph = TorchKeypoints(network, "cpu")
        backbone = median_seconds(partial(graph.run_on_device, network.features, image))
        with patch.object(network, "features", return_value=graph.run_on_device(network.features, image)):
            row(f"{name}, detection alone, 640x480", partial(graph, image.numpy()), (), {"its backbone": backbone})


def export(bench: Bench) -> None:
    for name in ("torchscript", "onnx", "pt2"):
        out = bench.folder / f"model.{name}"
        row(f"export, {name}", partial(export_model, "screen", name, out), ["export", "--format", name, "--out", out])


def training(bench: Bench) -> None:
    row("drawing a pair of screens", partial(DrawnPairs(bench.assets).pair, bench.rng))
    stages: dict[Task, Training] = {"matching": ExtractorTraining(), "verifying": VerifierTraining()}
    for task, module in stages.items():
        _screen_stage(bench, task, module)
    mixed = MixedData(bench.folder / "scenes", generated_scenes=2, assets=bench.assets_folder, batch_size=2)
    mixed.prepare_data()
    mixed.setup("fit")
    numbers = count()

    def batch() -> Any:
        return default_collate([mixed.training_set[next(numbers)] for _ in range(2)])

    row("loading 2 mixed pairs of 256x256", batch)
    row("a faster-d2net step on them", training_step(D2NetTraining("faster-d2net:random"), batch(), "cpu", True))


def _screen_stage(bench: Bench, task: Task, module: Training) -> None:
    batches, groups = ScreenData(task, bench.assets_folder).training_set, count(0, BATCHES_PER_GROUP)
    row(f"loading {BATCHES_PER_GROUP} {task} batches of 32", lambda: batches[next(groups)])
    row(f"a {task} step on one", training_step(module, batches[0], "cpu", True))


def training_step(module: Training, batch: dict[str, Any], device: str, mixed: bool) -> Callable[[], float]:
    optimizer = torch.optim.AdamW(module.to(device).parameters(), 1e-5)

    def step() -> float:
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=mixed):
            loss = module.measure({name: value.to(device) for name, value in batch.items()})["loss"]
        loss.backward()
        optimizer.step()
        return loss.item()  # which waits for the GPU

    return step
