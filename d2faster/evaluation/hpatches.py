"""Mean matching accuracy, by D2-Net's protocol, and homography errors on sequences in HPatches' layout."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from d2faster.errors import D2FasterError
from d2faster.evaluation.plots import plotting
from d2faster.features.keypoints import Extractor
from d2faster.features.two_views import match_features
from d2faster.files import read_text
from d2faster.geometry import Array, Box, transfer_errors, transform_points
from d2faster.images import image_files

THRESHOLDS = np.arange(1, 11)  # pixels
GROUPS = {"overall": "", "illumination": "i_", "viewpoint": "v_"}
# The protocol leaves these out for their size.
LARGE_SEQUENCES = (
    *("i_contruction", "i_crownnight", "i_dc", "i_pencils", "i_whitebuilding"),
    *("v_artisans", "v_astronautis", "v_talent"),
)


class ImagePair(NamedTuple):
    first: Path
    second: Path
    homography: Array


class PairResult(NamedTuple):
    sequence: str
    keypoints: float  # in each image
    matches: int
    accuracy: Array  # the share of matches within each threshold
    corner_error: float  # of the homography fitted to them; infinite without one


def read_pairs(folder: Path) -> list[ImagePair]:
    """The pairs of one sequence, or of a folder of them."""
    pairs = []
    for path in sorted(folder.rglob("H_1_[0-9]")):
        if path.parent.name in LARGE_SEQUENCES:
            continue
        images = {image.stem: image for image in image_files(path.parent)}
        if absent := {"1", path.name[-1]} - images.keys():
            raise D2FasterError(f"{path.parent}: lacks image {min(absent)}")
        pairs.append(ImagePair(images["1"], images[path.name[-1]], read_homography(path)))
    if not pairs:
        raise D2FasterError(f"{folder}: no sequences; each is a folder with images 1 to 6 and H_1_2 to H_1_6")
    return pairs


def read_homography(path: Path) -> Array:
    try:
        return np.array(read_text(path).split(), float).reshape(3, 3)
    except ValueError as error:
        raise D2FasterError(f"{path}: expected three rows of three numbers, separated by spaces") from error


def match_pairs(pairs: list[ImagePair], extractor: Extractor) -> Iterator[PairResult]:
    reference = None
    for pair in pairs:
        if pair.first != reference:
            reference, first = pair.first, extractor.extract(pair.first)
        second = extractor.extract(pair.second)
        views = match_features(first, second)
        errors = transfer_errors(pair.homography, views.points, views.partners)
        accuracy = (errors[:, None] <= THRESHOLDS).sum(axis=0) / max(1, len(errors))
        counts = (len(first.scores) + len(second.scores)) / 2, len(errors)
        error = corner_error(views.matrix, pair.homography, first.image_size)
        yield PairResult(pair.first.parent.name, *counts, accuracy, error)


def corner_error(matrix: Array | None, truth: Array, size: tuple[int, int]) -> float:
    """The mean distance between where two homographies put the corners of an image of this size."""
    corners = Box(0, 0, *size).corners
    return (
        np.inf if matrix is None else float(transfer_errors(matrix, corners, transform_points(truth, corners)).mean())
    )


def summarize(results: list[PairResult]) -> dict[str, dict[str, Any]]:
    """Means over the pairs of each group that has any."""
    groups = {name: [r for r in results if r.sequence.startswith(prefix)] for name, prefix in GROUPS.items()}
    return {
        name: {
            "pairs": len(members),
            "keypoints": round(float(np.mean([result.keypoints for result in members]))),
            "matches": round(float(np.mean([result.matches for result in members]))),
            "mma": np.mean([result.accuracy for result in members], axis=0).round(4).tolist(),
            "homography": np.mean([result.corner_error <= THRESHOLDS for result in members], axis=0).round(4).tolist(),
        }
        for name, members in groups.items()
        if members
    }


def plot(summary: dict[str, dict[str, Any]], label: str, path: Path) -> None:
    with plotting(path, label, (4 * len(summary), 4)) as figure:
        panels = figure.subplots(1, len(summary), sharey=True, squeeze=False)[0]
        for axes, (name, group) in zip(panels, summary.items(), strict=True):
            axes.plot(THRESHOLDS, group["mma"], marker="o")
            axes.set(title=name.capitalize(), xlabel="threshold (px)", xticks=THRESHOLDS, ylim=(0, 1))
            axes.grid()
        panels[0].set_ylabel("mean matching accuracy")
