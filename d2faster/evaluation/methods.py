"""Ways to locate that can be compared: ours, the Faster D2-Net paper's, and template matching."""

import cv2
import numpy as np

from d2faster.cases import Case
from d2faster.evaluation.locating import Method
from d2faster.features.keypoints import Extractor
from d2faster.features.matching import mutual_nearest
from d2faster.features.two_views import THRESHOLDS, Estimator, estimate
from d2faster.geometry import Box, bounds, transform_points
from d2faster.images import load_image, to_grey
from d2faster.locating.locator import Locator
from d2faster.resampling import rescale

TEMPLATE_SCALES = 2 ** (np.arange(-12, 13) / 8)
FINER_SCALES = 2 ** (np.array([-3, -2, -1, 1, 2, 3]) / 48)  # around the best of those
MIN_CORRELATION = 0.8
MIN_TEMPLATE_SIDE = 12  # pixels; anything smaller correlates well with something


def by_locator(locator: Locator) -> Method:
    def locate(case: Case) -> Box | None:
        locator.forget()  # cases share screens and templates, which would flatter the time
        match = locator.locate(case.template, case.screen, **case.options)  # type: ignore[arg-type]
        return match.box if match else None

    return locate


def by_keypoints(extractor: Extractor, estimator: Estimator) -> Method:
    """As published: mutual nearest neighbours, then one robust homography. Nothing checks the result."""

    def locate(case: Case) -> Box | None:
        template, screen = load_image(case.template, "RGB"), case.screen
        # Shrinking only the screen would add a change of scale that the case does not have.
        template = rescale(template, extractor.factor(screen))[0]
        first, second = extractor.extract(template), extractor.extract(screen)
        pairs = mutual_nearest(first.descriptors, second.descriptors)
        points, partners = first.points[pairs[:, 0]], second.points[pairs[:, 1]]
        matrix = estimate(points, partners, "homography", estimator, THRESHOLDS["homography"] * second.shrinkage)[0]
        if matrix is None:
            return None
        corners = transform_points(matrix, bounds(template).corners)
        return Box.around(corners).intersection(bounds(screen)) if np.isfinite(corners).all() else None

    return locate


def by_correlation(case: Case) -> Box | None:
    """Multi-scale template matching: the best normalised correlation of grey pixels."""
    template, screen = load_image(case.template, "L"), to_grey(case.screen)

    def best_at(scale: float) -> tuple[float, float, Box | None]:
        scaled = rescale(template, scale)[0]
        if min(scaled.shape) < MIN_TEMPLATE_SIDE or np.greater(scaled.shape, screen.shape).any():
            return -1, scale, None
        _, correlation, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(screen, scaled, cv2.TM_CCOEFF_NORMED))
        return correlation, scale, Box(x, y, scaled.shape[1], scaled.shape[0])

    rough = max(map(best_at, TEMPLATE_SCALES))
    correlation, _, box = max(rough, *map(best_at, rough[1] * FINER_SCALES))
    return box if correlation >= MIN_CORRELATION else None
