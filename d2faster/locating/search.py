"""One look-up: which candidates to examine, in what order, and when to stop."""

from collections.abc import Iterator
from functools import cache

from d2faster.features.extractor import Extractor
from d2faster.geometry import Array, Box, bounds, distinct_boxes, transform_points
from d2faster.images import to_grey
from d2faster.locating.candidates import Candidate, propose
from d2faster.locating.pyramid import RATIOS, build_pyramid, usable_scales
from d2faster.locating.resolution import search_factor
from d2faster.locating.view import screen_views

MOST_PROPOSED = 32  # when one instance is wanted
MOST_INSTANCES = 4000
USUAL_RATIO = 2.1
USUAL_SQUEEZE = 1.3
LEAST_SUPPORT = 0.16
LEAST_SHARE_OF_BEST = 0.6


def search(template: Array, screen: Array, extractor: Extractor, every: bool) -> Iterator[list[Candidate]]:
    """Rounds of candidates, each best first. A later round costs nothing until it is asked for.

    With `every`, a round holds all instances at all scales.
    """
    factor = search_factor(to_grey(screen), template.shape)
    pyramid_at = cache(lambda scales: build_pyramid(template, scales, extractor))
    for view in screen_views(screen, extractor, factor):
        scales = usable_scales(template, view.pixels, factor * RATIOS)
        widest = USUAL_SQUEEZE * view.pixels.shape[1] / template.shape[1]
        # The largest levels cost the most and are the least likely.
        rare = 0 if every else sum(scale > min(USUAL_RATIO * factor, widest) for scale in scales)
        candidates: list[Candidate] = []
        for levels in filter(None, (scales[rare:], scales[:rare])):
            fresh = propose(pyramid_at(levels), view, MOST_INSTANCES if every else MOST_PROPOSED)
            least = LEAST_SHARE_OF_BEST * max((candidate.support for candidate in candidates + fresh), default=0)
            candidates = [candidate for candidate in fresh if candidate.support >= max(least, LEAST_SUPPORT)]
            yield _distinct(candidates, bounds(template))


def _distinct(candidates: list[Candidate], template: Box) -> list[Candidate]:
    """The candidates, less those that repeat a better one."""
    boxes = [Box.around(transform_points(candidate.to_screen, template.corners)) for candidate in candidates]
    kept = distinct_boxes(boxes, [candidate.support for candidate in candidates], overlap=0.7)
    return [candidates[index] for index in kept]
