"""The aligning stage: lays a template over a candidate to within a pixel, letting gaps stretch and letters drift."""

import numpy as np

from d2faster.geometry import Array, bounds, translation
from d2faster.locating.align.bending import Alignment, bend
from d2faster.locating.align.correspondence import cut_strip, fit_shape, match_band, mean_similarity
from d2faster.locating.align.rewrapping import rewrap
from d2faster.locating.prepare.layout import Layout
from d2faster.locating.propose.candidates import Candidate

RESHAPING_SIMILARITY = 0.6  # of descriptors; below it, a second pass would only chase noise
GOOD_FIT = 0.85  # at the worst knot; other line breaks would not fit better
MIN_RESHAPING, MAX_RESHAPING = 0.045, 0.4  # errors of scale or angle: worth a second pass, and beyond one
ROOM = 3  # to stretch, in multiples of the layout's blank columns


def align(candidate: Candidate) -> Alignment | None:
    """The template laid there as it is, or with its text wrapped as on the screen if that fits better."""
    layout = candidate.subject.template.layout(candidate.scale, closer=candidate.second_look)
    to_frame = candidate.to_frame @ np.linalg.inv(layout.from_template)
    plain = _fitted(candidate, layout, to_frame)
    rewrapped = None if plain and plain.worst_similarity >= GOOD_FIT else _rewrapped(candidate, layout, to_frame)
    return max(filter(None, (plain, rewrapped)), key=lambda aligned: aligned.similarity, default=None)


def overlay(candidate: Candidate) -> Alignment:
    """For a candidate that is known to be exact."""
    layout = candidate.subject.template.layout(candidate.scale)
    from_crop, (_, _, width, height) = candidate.to_frame @ np.linalg.inv(layout.from_template), bounds(layout.pixels)
    map_x, map_y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    return Alignment(
        candidate,
        layout,
        template=layout.pixels,
        screen=candidate.subject.frame.rectified(from_crop, (width, height), "L"),
        bending=(map_x, map_y),
        from_crop=from_crop,
        to_frame=candidate.to_frame,
        corners=candidate.corners,
        linear=np.zeros((2, 2)),
    )


def _fitted(candidate: Candidate, layout: Layout, to_frame: Array) -> Alignment | None:
    """`to_frame` is from the layout's points."""
    least = candidate.subject.limits.similarity
    for last in (False, True):
        strip = cut_strip(layout, candidate.subject.frame, to_frame, room=ROOM * layout.slack)
        features = candidate.subject.template.extractor.describe_from_corner(strip.pixels)
        bands = [match_band(layout, band, features, corner=strip.box[:2]) for band in layout.bands]
        if (similarity := mean_similarity(bands)) < min(least, RESHAPING_SIMILARITY):
            return None
        shape = fit_shape(bands, upright=candidate.upright)
        error = np.abs(shape.linear).max()
        if error > MAX_RESHAPING:
            return None
        if last or error < MIN_RESHAPING or similarity < RESHAPING_SIMILARITY:
            break
        to_frame = to_frame @ shape.correction
    return bend(candidate, layout, strip, bands, shape) if similarity >= least else None


def _rewrapped(candidate: Candidate, layout: Layout, to_frame: Array) -> Alignment | None:
    template = candidate.subject.template
    if template.rendition.holed or not layout.paragraphs:
        return None
    strip = cut_strip(layout, candidate.subject.frame, to_frame, room=layout.pixels.shape[1])
    if (result := rewrap(layout.layers, layout.paragraphs, strip.pixels, strip.box)) is None:
        return None
    layers, shift = result
    rewrapped = Layout.of(layers, layout.from_template, template.extractor)
    return _fitted(candidate, rewrapped, to_frame @ translation(shift, 0))
