"""Which views of the screen and which scales of the template to try, and in what order."""

from collections.abc import Iterator
from itertools import zip_longest

from d2faster.features.extractor import Extractor
from d2faster.geometry import Array, Box, bounds, distinct_boxes, transform_points
from d2faster.images import to_grey
from d2faster.locating.candidates import Candidate, propose
from d2faster.locating.pyramid import RATIOS, build_pyramid, usable_scales
from d2faster.locating.resolution import stroke_count
from d2faster.locating.view import ScreenView, screen_views

MANY_STROKES, COARSER = 10, 0.78  # a word of five letters or more is found as surely on a smaller view
DENSE = 0.7  # a search factor; text on a coarser screen is hinted, and has no detail to spare
USUAL_RATIO = 2.1
USUAL_SQUEEZE = 1.3
LEAST_SUPPORT = 0.16
LEAST_SHARE_OF_BEST = 0.6


def search(
    templates: list[Array], screen: Array, factor: float, extractor: Extractor, every: bool
) -> Iterator[tuple[list[Candidate], ...]]:
    """Rounds that hold each template's candidates, best first. A later round costs nothing until it is asked for.

    With `every`, a round holds all instances at all scales.
    """
    shrinks = factor <= DENSE and all(stroke_count(to_grey(template)) >= MANY_STROKES for template in templates)
    for view in screen_views(screen, extractor, factor, COARSER if shrinks else 1):
        yield from zip_longest(*(_rounds(template, view, extractor, every) for template in templates), fillvalue=[])


def _rounds(template: Array, view: ScreenView, extractor: Extractor, every: bool) -> Iterator[list[Candidate]]:
    scales = usable_scales(template, view.pixels, view.factor * RATIOS)
    widest = USUAL_SQUEEZE * view.pixels.shape[1] / template.shape[1]
    # The largest levels cost the most and are the least likely.
    rare = 0 if every else sum(scale > min(USUAL_RATIO * view.factor, widest) for scale in scales)
    candidates: list[Candidate] = []
    for levels in filter(None, (scales[rare:], scales[:rare])):
        fresh = propose(build_pyramid(template, levels, extractor), view, every)
        least = LEAST_SHARE_OF_BEST * max((candidate.support for candidate in candidates + fresh), default=0)
        candidates = [candidate for candidate in fresh if candidate.support >= max(least, LEAST_SUPPORT)]
        yield _distinct(candidates, bounds(template))


def _distinct(candidates: list[Candidate], template: Box) -> list[Candidate]:
    """The candidates, less those that repeat a better one."""
    boxes = [Box.around(transform_points(candidate.to_screen, template.corners)) for candidate in candidates]
    kept = distinct_boxes(boxes, [candidate.support for candidate in candidates], overlap=0.7)
    return [candidates[index] for index in kept]
