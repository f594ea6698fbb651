"""Matching across sensors, before and after restyling."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from d2faster.errors import D2FasterError
from d2faster.evaluation.hpatches import read_homography
from d2faster.features.cascade import match, open_extractor
from d2faster.features.classic import available
from d2faster.geometry import Array, bounds, transfer_errors, transform_points
from d2faster.images import image_files, load_image
from d2faster.models.header import DEFAULT_MODEL

if TYPE_CHECKING:
    from d2faster.restyle.restyler import Restyler, Target

TRUTH_FILE = "H_moving_to_fixed.txt"
RIGHT_WITHIN = 5  # pixels
GRID = 20


class SensorPair(NamedTuple):
    content: Path
    style: Path
    truth: Array | None  # from the content to the style


class Row(NamedTuple):
    pair: str
    features: str
    restyled: bool
    matches: int
    inliers: int
    right: int | None  # matches that agree with the true homography
    error: float | None  # of the fitted one; None without a fit or without the truth
    similarity: float | None


def read_pairs(folder: Path) -> list[SensorPair]:
    pairs = []
    for images in _by_folder(folder):
        for stem, path in images.items():
            if stem == "fixed" and "moving" in images:
                truth = path.with_name(TRUTH_FILE)
                pairs.append(
                    SensorPair(
                        path, images["moving"], np.linalg.inv(read_homography(truth)) if truth.exists() else None
                    )
                )
            elif stem.endswith("_sonar") and (optical := images.get(f"{stem.removesuffix('sonar')}optical")):
                pairs.append(SensorPair(path, optical, None))
    if not pairs:
        raise D2FasterError(
            f"{folder}: no pairs; each is fixed.jpg and moving.jpg, or NAME_sonar.jpg and NAME_optical.jpg"
        )
    return pairs


def score_pair(pair: SensorPair, restyler: "Restyler | None", target: "Target") -> Iterator[Row]:
    content, style = load_image(pair.content, "RGB"), load_image(pair.style, "RGB")
    kinds = [(name, False) for name in (*filter(available, ("sift", "orb", "brisk", "akaze")), DEFAULT_MODEL)]
    for seen in [content, restyler.restyle(content, style, target).pixels] if restyler else [content]:
        similarity = restyler.similarity(seen, style) if restyler else None
        for name, refine in [*kinds, (DEFAULT_MODEL, True)]:
            views = match(content, style, model=_extractor(name), refine=refine, restyled=seen)
            right = error = None
            if pair.truth is not None:
                errors = transfer_errors(pair.truth, views.points, views.partners)
                right = int((errors <= RIGHT_WITHIN).sum())
                error = None if views.matrix is None else registration_error(views.matrix, pair.truth, content, style)
            counts = len(views.points), int(views.inliers.sum()), right
            yield Row(str(pair.content), name + " + patches" * refine, seen is not content, *counts, error, similarity)


def registration_error(matrix: Array, truth: Array, first: Array, second: Array) -> float:
    """The mean distance between two homographies, over the part of the first image that the second shows."""
    points = np.indices((GRID, GRID)).reshape(2, -1).T / (GRID - 1) * bounds(first)[2:]
    expected = transform_points(truth, points)
    shared = ((expected >= 0) & (expected <= bounds(second)[2:])).all(axis=1)
    return float(transfer_errors(matrix, points, expected)[shared].mean())


def summarize(rows: list[Row]) -> dict[str, dict[str, Any]]:
    """Means over the pairs. Restyling towards the very image can invent matches, so pairs with a truth stand apart."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.right is None, row.features, row.restyled].append(row)
    summary = {}
    for (unknown, features, restyled), members in sorted(groups.items()):
        figures: dict[str, Any] = {"pairs": len(members)}
        for name in ("matches", "inliers", "right", "similarity"):
            if values := [value for row in members if (value := getattr(row, name)) is not None]:
                figures[name] = round(statistics.fmean(values), 3 if name == "similarity" else 1)
        if not unknown:
            errors = [row.error for row in members if row.error is not None]
            figures |= {"registered": sum(error <= RIGHT_WITHIN for error in errors), "fitted": len(errors)}
        summary[f"{features}{', restyled' * restyled}{', no truth' * unknown}"] = figures
    return summary


_extractor = cache(open_extractor)


def _by_folder(folder: Path) -> list[dict[str, Path]]:
    found: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path in image_files(folder):
        found[path.parent][path.stem] = path
    return list(found.values())
