"""The public way to locate."""

import operator
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from d2faster.errors import D2FasterError, ImageError
from d2faster.features.models import load_model
from d2faster.geometry import Array, Box, bounds, distinct_boxes
from d2faster.images import ImageSource, Mode, load_image, name_of, to_grey
from d2faster.locating.calibration import Calibration
from d2faster.locating.candidates import Candidate
from d2faster.locating.match import Match, in_reading_order
from d2faster.locating.search import search
from d2faster.locating.verification import Examination, Finding
from d2faster.model_header import DEFAULT_MODEL
from d2faster.threads import single_threaded_blas

ACCEPTED = 0.6  # above even odds, since a wrong position is worse than none
CERTAIN = 0.98
RIVAL_SUPPORT = 0.06  # how near in support a candidate must be to challenge a certain match
MOST_FAILURES = 16  # in a row; candidates come best first
LEAST_CONTRAST = 6  # grey levels
LEAST_SIDE = 6  # pixels


class Locator:
    """Finds templates with one model: a name, a model file, a checkpoint or a dense ONNX export.

    Images may be paths, bytes, PIL images, or grey, RGB or RGBA arrays.
    """

    def __init__(self, model: str | Path = DEFAULT_MODEL, device: str = "cpu") -> None:
        judge = load_model(model, device)
        self._extractor = judge.extractor
        # A calibration holds only for the two networks that it was fitted to, so all three are borrowed together.
        if judge.verifier is None or judge.calibration is None:
            judge = load_model(DEFAULT_MODEL, device)
        assert judge.verifier is not None and judge.calibration is not None
        self._aligner, self._verifier = judge.extractor, judge.verifier
        self._calibration = Calibration(judge.calibration)

    def locate(
        self, template: ImageSource, screen: ImageSource, *, region: Sequence[int] | None = None
    ) -> Match | None:
        """The likeliest instance of the template, or None. `region` (x, y, width, height) limits the search."""
        return next(iter(self._find(template, screen, region, every=False)), None)

    def locate_all(
        self, template: ImageSource, screen: ImageSource, *, region: Sequence[int] | None = None
    ) -> list[Match]:
        """Every instance of the template, in reading order."""
        return in_reading_order(self._find(template, screen, region, every=True))

    @single_threaded_blas()
    def _find(
        self, template: ImageSource, screen: ImageSource, region: Sequence[int] | None, every: bool
    ) -> list[Match]:
        """Matches, likeliest first."""
        wanted = load_template(template, self._extractor.mode)
        pixels = load_image(screen, self._extractor.mode, "screen")
        area = _search_area(region, pixels)
        pixels = area.crop(pixels)
        examination = Examination(to_grey(wanted), to_grey(pixels), self._aligner, self._verifier)
        for candidates in search(wanted, pixels, self._extractor, every):
            if matches := self._accepted(examination, candidates, area, every):
                kept = distinct_boxes([match.box for match in matches], [match.score for match in matches], overlap=0.4)
                return [matches[index] for index in kept]
        return []

    def _accepted(self, examination: Examination, candidates: list[Candidate], area: Box, every: bool) -> list[Match]:
        matches: list[Match] = []
        certain: Candidate | None = None
        failures = 0
        for candidate in candidates:
            if certain and not _rivals(candidate, certain):
                continue
            finding = examination.examine(candidate)
            score = self._calibration.probability(finding.evidence) if finding else 0
            if finding and score >= ACCEPTED:
                matches.append(_match(finding, score, area))
                failures = 0
                if score >= CERTAIN and not every:
                    certain = certain or candidate
            elif (failures := failures + 1) >= MOST_FAILURES:
                break
        return matches


def load_template(source: ImageSource, mode: Mode) -> Array:
    pixels, name = load_image(source, mode, "template"), name_of(source, "template")
    if np.ptp(to_grey(pixels)) < LEAST_CONTRAST:
        raise ImageError(f"{name}: is one flat colour or brightness, so there is nothing to recognise")
    if min(pixels.shape[:2]) < LEAST_SIDE:
        raise ImageError(f"{name}: is too small to recognise; crop at least {LEAST_SIDE} pixels each way")
    return pixels


def _rivals(candidate: Candidate, certain: Candidate) -> bool:
    """The same words at another size may fit better still. A twin of the same size cannot."""
    return candidate.support > certain.support - RIVAL_SUPPORT and abs(np.log(candidate.scale / certain.scale)) > 0.1


def _search_area(region: Sequence[int] | None, screen: Array) -> Box:
    if region is None:
        return bounds(screen)
    try:
        area = Box(*map(operator.index, region)).intersection(bounds(screen))
    except TypeError as error:
        raise D2FasterError(f"region {region!r}: expected four whole numbers, x, y, width and height") from error
    if not area.area:
        raise D2FasterError(f"region {region!r}: covers none of the {screen.shape[1]}x{screen.shape[0]} screen")
    return area


def _match(finding: Finding, score: float, area: Box) -> Match:
    corners = finding.corners + area[:2]
    box = Box.around(corners).intersection(area)
    return Match(
        box,
        box.center,
        score,
        finding.scale,
        tuple((round(x + 0.5, 1), round(y + 0.5, 1)) for x, y in corners.tolist()),
    )


@cache
def _default_locator() -> Locator:
    return Locator()


def locate(template: ImageSource, screen: ImageSource, *, region: Sequence[int] | None = None) -> Match | None:
    """`Locator.locate` with the shipped model."""
    return _default_locator().locate(template, screen, region=region)


def locate_all(template: ImageSource, screen: ImageSource, *, region: Sequence[int] | None = None) -> list[Match]:
    """`Locator.locate_all` with the shipped model."""
    return _default_locator().locate_all(template, screen, region=region)
