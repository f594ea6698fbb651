"""The two papers' protocols: edited copies on other backgrounds, and the true images among a class's top places."""

import math
import statistics
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from d2faster.errors import D2FasterError
from d2faster.geometry import Array, Box, bounds, rotation, transform_points, translation
from d2faster.images import decode_image, load_image
from d2faster.resampling import rescale
from d2faster.retrieval.description import Description
from d2faster.retrieval.index import ImageIndex
from d2faster.retrieval.searcher import Searcher, best_of
from d2faster.retrieval.settings import Ranking
from d2faster.synthetic.capture import Capture
from d2faster.synthetic.chance import log_uniform

EDITS = ("crop", "rotation", "scale")
KEPT_AREA = 0.5, 0.8
SCALES = 0.5, 2
BACKGROUND_SIDE, MAX_BACKGROUND_SIDE = 1.5, 8
JPEG_QUALITY = 90
TOP = 4


def edited_copy(rng: Random, original: Path, edit: str, background: Path, side: float = BACKGROUND_SIDE) -> Array:
    """The original, without its transparent parts, edited and pasted on a background of `side` times its size."""
    picture = decode_image(original)
    pixels = picture.pixels("RGB")
    cutout = np.dstack(
        [pixels, np.full(pixels.shape[:2], 255, np.uint8) if picture.opacity is None else picture.opacity]
    )
    if edit == "crop":
        share = rng.uniform(*KEPT_AREA)
        across = rng.uniform(share, 1)
        width, height = math.ceil(across * pixels.shape[1]), math.ceil(share / across * len(pixels))
        cutout = Box(rng.randint(0, pixels.shape[1] - width), rng.randint(0, len(pixels) - height), width, height).crop(
            cutout
        )
    elif edit == "scale":
        cutout = rescale(cutout, log_uniform(rng, *SCALES))[0]
    turn = rotation(rng.uniform(0, 360) if edit == "rotation" else 0)
    frame = Box.around(transform_points(turn, bounds(cutout).corners))
    size = round(side * frame.width), round(side * frame.height)
    place = translation(
        rng.randint(0, size[0] - frame.width) - frame.x, rng.randint(0, size[1] - frame.height) - frame.y
    )
    layer = cv2.warpAffine(cutout, (place @ turn)[:2], size)
    opacity = layer[..., 3].astype(np.float32) / 255
    pasted = cv2.blendLinear(
        layer[..., :3].copy(), cv2.resize(load_image(background, "RGB"), size), opacity, 1 - opacity
    )
    return Capture(jpeg_quality=JPEG_QUALITY).apply(pasted)


def edited_copies(
    originals: Sequence[Path], backgrounds: Sequence[Path], side: float
) -> Iterator[tuple[Path, str, Array]]:
    for original in tqdm(originals, unit="original", disable=None):
        rng = Random(original.name)
        for edit in EDITS:
            yield original, edit, edited_copy(rng, original, edit, rng.choice(backgrounds), side)


def score_copies(
    index: ImageIndex,
    backgrounds: Sequence[Path],
    strangers: Sequence[Path],
    rankings: dict[str, Ranking],
    every: int,
    side: float,
) -> dict[str, Any]:
    """For each ranking: top-1 by edit, how often a match is claimed or rightly denied, and the median times."""
    if not 1 <= side <= MAX_BACKGROUND_SIDE:
        raise D2FasterError(f"background side: expected 1 to {MAX_BACKGROUND_SIDE}, not {side}")
    with index.searching() as searcher:
        stored = {record.path: record.digest for record in searcher.records}
    outcomes: dict[str, dict[str, list[float]]] = {name: {} for name in rankings}
    for original, edit, pixels in edited_copies([*list(stored)[::every], *strangers], backgrounds, side):
        start = time.perf_counter()
        query = index.describe(pixels)
        extraction = time.perf_counter() - start
        for name, ranking in rankings.items():
            start = time.perf_counter()
            results = index.search(query, top=1, nearest=True, ranking=ranking)
            figures = {
                "extraction_ms": 1000 * extraction,
                "query_ms": 1000 * (extraction + time.perf_counter() - start),
            }
            if original in stored:
                right = stored[results[0].path] == stored[original]
                figures |= {edit: right, "verified": right and results[0].verified}
            else:
                figures["no_match"] = not results[0].verified
            for figure, value in figures.items():
                outcomes[name].setdefault(figure, []).append(value)
    return {
        name: {
            key: round((statistics.median if key.endswith("_ms") else statistics.fmean)(values), 3)
            for key, values in own.items()
        }
        for name, own in outcomes.items()
    }


def score_classes(index: ImageIndex, rankings: dict[str, Ranking], every: int) -> dict[str, Any]:
    """Each stored image is a query, and counts its own class among the top four places, itself included.

    As in the paper, it helps to learn its class's weights. Then again, without it.
    """
    summary = {}
    with index.searching() as searcher:
        labels = np.array([record.label for record in searcher.records])
        if max(Counter(filter(None, labels)).values(), default=0) < 2:
            raise D2FasterError(f"{index.path}: has no class of two images; add them with --labels")
        queries = [number for number, label in enumerate(labels) if label][::every]
        for name, ranking in tqdm(rankings.items(), unit="method", disable=None):
            counts, weighted = [], ranking.method in ("euclidean", "arc")
            seconds = _learning_time(searcher, ranking) if weighted else 0
            for number in queries:
                query = searcher.database.description(searcher.records[number].id)
                runs = [_top(searcher, query, ranking, left_out) for left_out in (None, number)[: 1 + weighted]]
                counts.append([(labels[runs[run]] == labels[number]).sum() for run in (0, -1)])
            paper, left_out = np.mean(counts, axis=0).round(3).tolist()
            summary[name] = {"as_in_paper": paper, "query_left_out": left_out, "learning_s": round(seconds, 2)}
    return summary


def _top(searcher: Searcher, query: Description, ranking: Ranking, left_out: int | None) -> list[int]:
    if ranking.method == "fused":
        return best_of(searcher.search(query, ranking, TOP).scores, TOP)
    return best_of(searcher.unverified_scores(query, ranking, left_out), TOP)


def _learning_time(searcher: Searcher, ranking: Ranking) -> float:
    start, ranker = time.perf_counter(), searcher.class_ranker(ranking)
    for name in ranker.members:
        ranker.weights(name)
    return time.perf_counter() - start
