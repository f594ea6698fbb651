"""One look-up: which candidates to examine, in what order, and when to stop."""

from collections.abc import Iterator

from d2faster.features.extractor import Extractor
from d2faster.geometry import Array, Box, bounds, distinct_boxes, transform_points
from d2faster.images import to_grey
from d2faster.locating.candidates import Candidate, propose
from d2faster.locating.pyramid import RATIOS, build_pyramid, usable_scales
from d2faster.locating.resolution import search_factor
from d2faster.locating.view import screen_views

MOST_PROPOSED = 32  # when one instance is wanted
LEAST_SUPPORT = 0.16
LEAST_SHARE_OF_BEST = 0.6


def search(template: Array, screen: Array, extractor: Extractor, most: int) -> Iterator[list[Candidate]]:
    """Rounds of candidates, each best first. A later round costs nothing until it is asked for."""
    factor = search_factor(to_grey(screen), template.shape)
    pyramid = None
    for view in screen_views(screen, extractor, factor):
        if scales := usable_scales(template, view.pixels, factor * RATIOS):
            pyramid = pyramid or build_pyramid(template, scales, extractor)
            yield _distinct(propose(pyramid, view, most), bounds(template))


def _distinct(candidates: list[Candidate], template: Box) -> list[Candidate]:
    """The promising candidates, less those that repeat a better one."""
    least = max(LEAST_SUPPORT, LEAST_SHARE_OF_BEST * max((candidate.support for candidate in candidates), default=0))
    promising = [candidate for candidate in candidates if candidate.support >= least]
    boxes = [Box.around(transform_points(candidate.to_screen, template.corners)) for candidate in promising]
    kept = distinct_boxes(boxes, [candidate.support for candidate in promising], overlap=0.7)
    return [promising[index] for index in kept]
