"""A detector's miss rate against its false positives per window (FPPW)."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from d2faster.evaluation.plots import plotting
from d2faster.geometry import Array
from d2faster.hog.detector import HogDetector
from d2faster.hog.examples import is_crop, load_positive
from d2faster.images import load_image

STEP = 1.2  # the paper's
RATES = 10 ** (np.arange(-24, -3) / 4)


def miss_rates(
    detector: HogDetector, positives: Iterable[Path], negatives: Iterable[Path], margin: int
) -> dict[str, Any]:
    """At each rate that the number of windows can show."""
    wanted = np.array([detector.score(load_positive(path, margin)) for path in positives])
    others = np.sort(np.concatenate([scores for path in negatives for scores in _window_scores(detector, path)]))[::-1]
    rates = RATES[RATES * len(others) >= 1]
    missed = (wanted[:, None] <= others[(rates * len(others)).astype(int)]).mean(axis=0)
    return {
        "positives": len(wanted),
        "windows": len(others),
        "fppw": rates.tolist(),
        "miss_rate": missed.round(4).tolist(),
    }


def plot(curve: dict[str, Any], label: str, path: Path) -> None:
    with plotting(path, label, (6, 4.5)) as figure:
        axes = figure.subplots()
        axes.plot(curve["fppw"], curve["miss_rate"], marker="o")
        axes.set(xscale="log", ylim=(0.002, 1), yscale="log", xlabel="false positives per window", ylabel="miss rate")
        axes.grid(which="both")


def _window_scores(detector: HogDetector, path: Path) -> list[Array]:
    pixels = load_image(path, "RGB")
    if is_crop(pixels, detector.window):
        return [np.array([detector.score(pixels)])]
    return detector.window.scan(pixels, STEP, False, lambda level: detector.score_map(level).ravel())
