"""Runs the CUDA tests, times extraction, locating and training, and writes the figures to a file. No downloads."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch.utils.data import default_collate

from benchmarks.speed.networks import training_step
from benchmarks.timing import median_seconds
from d2faster import FeatureExtractor, Locator
from d2faster.features.extraction import extract_to_files
from d2faster.files import write_atomically
from d2faster.images import save_image
from d2faster.networks.model import load_extractor
from d2faster.networks.runtime import TorchKeypoints
from d2faster.synthetic.assets import abstract_art
from d2faster.synthetic.sample import sample_screens
from d2faster.training.d2net import D2NetTraining
from d2faster.training.data import ScreenData
from d2faster.training.mixed_data import MixedData
from d2faster.training.modules import ExtractorTraining

ROOT = Path(__file__).parent.parent
TEST_FILES = "models", "restyle", "vgg", "vgg_training"
LIMIT, TESTS_LIMIT = 450, 200  # seconds
FILES = 8
Figures = Iterator[tuple[str, float | str]]


def tests(device: str) -> Figures:
    files = [f"tests/test_{name}.py" for name in TEST_FILES]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-k", "cuda or gpu", *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=TESTS_LIMIT, check=False)
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    yield "tests", done.stdout.splitlines()[-1]


def extraction(device: str) -> Figures:
    rng = Random(0)
    photo = np.vstack([np.hstack([abstract_art(rng) for _ in range(7)]) for _ in range(12)])[:, :1080].copy()
    graph = TorchKeypoints(load_extractor("faster-d2net"), device)
    image = torch.from_numpy(photo).to(device).permute(2, 0, 1)[None] / 255
    # Reading a sum waits for the device.
    on_device = _ms(lambda: graph.run_on_device(graph.module, image)[1].sum().item())
    yield "faster-d2net, 1080x1920, on the device, ms (target: 10 on an H100)", on_device
    extractor = FeatureExtractor("faster-d2net", device, max_edge=1920, max_sum_edges=3000)
    yield "faster-d2net, 1080x1920, from and to arrays, ms", _ms(partial(extractor.extract, photo))
    with tempfile.TemporaryDirectory() as folder:
        files = {str(number): Path(folder, f"{number}.jpg") for number in range(FILES)}
        for path in files.values():
            save_image(path, photo)
        start = time.perf_counter()
        assert all(outcome is True for outcome in extract_to_files(files, extractor, "npz", None))
        yield "faster-d2net, 1080x1920, from and to files, ms", 1000 * (time.perf_counter() - start) / FILES


def locating(device: str) -> Figures:
    source, target, index = sample_screens()
    template = source.boxes[index].padded(6).crop(source.pixels)
    for model, where in dict.fromkeys([("screen", "cpu"), ("screen", device), ("faster-d2net", device)]):
        locator = Locator(model, device=where)
        found = locator.locate(template, target.pixels)
        if found is None or found.box.iou(target.boxes[index]) < 0.5:
            raise RuntimeError(f"{model} on {where} answered {found}")
        # A new locator would load its model again, and the same screen would be answered from memory.
        screens = (np.roll(target.pixels, shift, axis=0) for shift in range(1, 100))
        yield f"locate with {model} on {where}, ms", _ms(partial(_locate_next, locator, template, screens))


def training(device: str) -> Figures:
    pairs = [MixedData(screen_share=1).training_set[number] for number in range(8)]
    plain = D2NetTraining().to(memory_format=torch.contiguous_format)
    one_by_one = len(pairs) * _ms(training_step(plain, default_collate(pairs[:1]), device, False))
    yield "faster-d2net, 8 pairs one at a time in fp32, ms", one_by_one
    step = training_step(D2NetTraining(augment=True), default_collate(pairs), device, True)
    yield "faster-d2net, a mixed-precision step on 8 pairs, ms", _ms(step)
    step = training_step(ExtractorTraining(), ScreenData().training_set[0], device, True)
    yield "screen, a mixed-precision step on 32 pairs, ms", _ms(step)


PARTS: dict[str, Callable[[str], Figures]] = {part.__name__: part for part in (extraction, locating, training, tests)}


def _locate_next(locator: Locator, template: np.ndarray, screens: Iterator[np.ndarray]) -> None:
    locator.locate(template, next(screens))


def _ms(work: Callable[[], object]) -> float:
    work()  # the first call on CUDA loads kernels, for longer than `median_seconds` would warm up
    return 1000 * median_seconds(work)


def measure(parts: list[str], device: str, out: Path) -> None:
    """The file is written after every figure, so that a failure or the time limit costs only the rest."""
    name = torch.cuda.get_device_name() if device == "cuda" else "CPU"
    figures: dict[str, float | str] = {"device": name, "torch": torch.__version__}

    def note(title: str, value: float | str) -> None:
        figures[title] = round(value, 2) if isinstance(value, float) else value
        print(f"{title}: {figures[title]}", flush=True)
        write_atomically(out, json.dumps(figures, indent=2).encode())

    for part in parts:
        try:
            for title, value in PARTS[part](device):
                note(title, value)
        except Exception:  # the other parts are still worth their time
            note(f"{part} failed", traceback.format_exc())
    sys.exit(any(title.endswith("failed") for title in figures))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu.json"))
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu gives figures to compare with")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        print("Skipped, as PyTorch finds no GPU.")
        return 0
    (process := get_context("spawn").Process(target=measure, args=(options.only, options.device, options.out))).start()
    process.join(LIMIT)
    if process.exitcode is None:
        process.kill()
        print(f"Stopped after {LIMIT} seconds.")
    return int(process.exitcode != 0)


if __name__ == "__main__":
    sys.exit(main())
