"""Learns a detector from example crops: a linear SVM, and again with its own false alarms."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from random import Random

import numpy as np
from tqdm import tqdm

from d2faster.errors import D2FasterError, needs_extra
from d2faster.geometry import Array, scaling, translation
from d2faster.hog.detector import HogDetector
from d2faster.hog.examples import is_crop, load_positive
from d2faster.hog.settings import HogSettings
from d2faster.hog.windows import Level, Window
from d2faster.image_lists import Paths, image_paths
from d2faster.images import load_image
from d2faster.resampling import resize, warp

with needs_extra("hog", "Training a detector"):
    from sklearn.svm import LinearSVC

WINDOW_AREA = 64 * 128
MIN_SCALE = 0.5  # of the pyramid's first level
MIN_POSITIVES = 2000  # fewer are made up to this many by shifted copies
RANDOM_WINDOWS, MIN_RANDOM = 10, 2000  # from each scene, and in all
PARTS = 3000
MINING_STEP = 1.2
MAX_HARD, MAX_HARD_PER_LEVEL = 5000, 40
HARD, EASY = -1.0, -1.3  # scores: the SVM's margin, and well beyond it


def train_hog(
    positives: Paths,
    negatives: Paths,
    *,
    window: tuple[int, int] | None = None,
    margin: int = 0,
    settings: HogSettings | None = None,
    mirror: bool = True,
    rounds: int = 3,
    c: float = 0.03,
    progress: bool = False,
) -> HogDetector:
    """Train a detector. The same images give the same one.

    Args:
        positives: Crops of the thing, of any size: files, folders or lists.
        negatives: Crops or whole images without it.
        window: Width and height. By default it has the crops' shape, and at most the area of 64x128.
        margin: Pixels to cut from each side of a positive.
        settings: The descriptor's.
        mirror: Whether a mirror image is a positive too.
        rounds: How often to search the negatives for false alarms and train again.
        c: The SVM's penalty for errors.
        progress: Whether to show bars on a terminal.
    """
    if rounds < 0 or not 0 < c < math.inf:
        raise D2FasterError("rounds must be at least 0, and c above 0")
    files = image_paths(positives), image_paths(negatives)
    crops = [load_positive(path, margin) for path in files[0]]
    fitted, rng = _window_for(crops, window, settings or HogSettings()), Random(0)
    wanted = np.array([fitted.describe(crop) for crop in _varied(rng, crops, fitted, mirror)])
    others, scenes = _first_negatives(rng, _shown(files[1], "Reading negatives", progress), fitted, len(files[1]))
    others = np.concatenate([others, [fitted.describe(part) for part in _parts(rng, crops, fitted)]])
    detector = _fit(fitted, wanted, others, c)
    for number in range(rounds):
        images = (load_image(path, "RGB") for path in _shown(scenes, f"Mining {number + 1} of {rounds}", progress))
        if mirror and number % 2:  # they are as good as new
            images = (image[:, ::-1].copy() for image in images)
        if not (hard := _false_alarms(detector, images)):
            break
        still_needed = others[others @ detector.weights.ravel() + detector.bias > EASY]
        others = np.array(list({one.tobytes(): one for one in [*still_needed, *hard]}.values()))  # each once
        detector = _fit(fitted, wanted, others, c)
    return detector


def _window_for(crops: list[Array], size: tuple[int, int] | None, settings: HogSettings) -> Window:
    """If the window has another shape than the crops, images are searched squeezed as the crops were."""
    widths, heights = np.array([crop.shape[1::-1] for crop in crops]).T
    aspect, cell = float(np.median(widths / heights)), settings.cell
    if size is None:
        height = math.sqrt(min(WINDOW_AREA, np.median(widths * heights)) / aspect)
        width, height = (cell * max(settings.block + 1, round(side / cell)) for side in (height * aspect, height))
        size = width, height
    window = Window(*size, settings)
    squeeze = aspect * window.height / window.width
    down = float(np.clip(np.percentile(heights, 2) / window.height, MIN_SCALE, 1))
    return replace(window, scales=(down * (1 if abs(math.log(squeeze)) < 0.05 else squeeze), down))


def _varied(rng: Random, crops: list[Array], window: Window, mirror: bool) -> Iterator[Array]:
    """The crops, their mirror images and, if those are few, copies as far off as the search's grid leaves them."""
    size, reach = (window.width, window.height), window.settings.cell / 2
    crops = [resize(crop, size) for crop in crops]
    crops += [crop[:, ::-1].copy() for crop in crops if mirror]
    yield from crops
    for number in range(len(crops), MIN_POSITIVES):
        zoom = rng.uniform(0.95, 1.05)
        shift = [(1 - zoom) * side / 2 + rng.uniform(-reach, reach) for side in size]
        yield warp(crops[number % len(crops)], translation(*shift) @ scaling(zoom, zoom), size)


def _parts(rng: Random, crops: list[Array], window: Window) -> Iterator[Array]:
    """Windows that hold only a part of a positive, which no negative image shows."""
    size = window.width, window.height
    for _ in range(PARTS):
        zoom = rng.uniform(0.35, 0.6)
        shift = [side * rng.uniform(-zoom / 2, 1 - zoom / 2) for side in size]
        yield warp(resize(rng.choice(crops), size), translation(*shift) @ scaling(zoom, zoom), size)


def _first_negatives(rng: Random, paths: Iterator[Path], window: Window, total: int) -> tuple[Array, list[Path]]:
    """The descriptors of crops and of random windows, and the scenes that those came from."""
    found, scenes = [], []
    for path in paths:
        pixels = load_image(path, "RGB")
        if is_crop(pixels, window):
            found.append(window.describe(pixels))
            continue
        scenes.append(path)
        smallest = np.array([window.width, window.height]) * window.scales
        for _ in range(max(RANDOM_WINDOWS, MIN_RANDOM // total)):
            width, height = (smallest * min(pixels.shape[1::-1] / smallest) ** rng.random() ** 2).astype(int).tolist()
            x, y = rng.randint(0, pixels.shape[1] - width), rng.randint(0, len(pixels) - height)
            found.append(window.describe(pixels[y : y + height, x : x + width]))
    return np.array(found), scenes


def _false_alarms(detector: HogDetector, scenes: Iterator[Array]) -> list[Array]:
    """The descriptors of the highest-scoring windows."""
    window, order = detector.window, count()
    heap: list[tuple[float, int, Array]] = []

    def hardest(level: Level) -> list[tuple[float, Array]]:
        found = detector.best_windows(level, heap[0][0] if len(heap) == MAX_HARD else HARD, MAX_HARD_PER_LEVEL)
        return [(float(score), window.descriptor_at(level, *place)) for score, *place in zip(*found, strict=True)]

    for scene in scenes:
        for found in window.scan(scene, MINING_STEP, True, hardest):
            for score, descriptor in found:
                (heapq.heappush if len(heap) < MAX_HARD else heapq.heappushpop)(heap, (score, next(order), descriptor))
    return [descriptor for _, _, descriptor in heap]


def _fit(window: Window, wanted: Array, others: Array, c: float) -> HogDetector:
    # The library penalises the bias too, which costs nothing once the descriptors are centred.
    descriptors = np.concatenate([wanted, others], dtype=float)
    descriptors -= (center := descriptors.mean(axis=0))
    svm = LinearSVC(C=c, dual=True, tol=0.05, intercept_scaling=5, max_iter=5000, random_state=0)
    svm.fit(descriptors, np.arange(len(descriptors)) < len(wanted))
    weights = svm.coef_[0]
    return HogDetector(
        window, weights.reshape(window.shape).astype(np.float32), float(svm.intercept_[0] - weights @ center)
    )


def _shown(paths: list[Path], title: str, progress: bool) -> Iterator[Path]:
    return iter(tqdm(paths, title, unit="image", disable=None if progress else True))
