"""Match two images by their keypoints, and fit a homography or a fundamental matrix."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from d2faster.cli import restyle
from d2faster.cli.options import add_extractor, extractor
from d2faster.cli.status import FOUND, NOT_FOUND
from d2faster.files import refuse_overwriting
from d2faster.models.header import MATCHING_KEYPOINTS

if TYPE_CHECKING:
    from d2faster.features.keypoints import Extractor


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if the images agree on a geometry, 1 if they do not, 2 after an error."
    parser.add_argument("first", metavar="A")
    parser.add_argument("second", metavar="B")
    parser.add_argument("--geometry", choices=["homography", "fundamental"], default="homography")
    parser.add_argument("--estimator", choices=["magsac", "degensac"], default="magsac")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--draw", type=Path, metavar="OUT.png", help="save a picture of the matches")
    parser.add_argument("--no-refine", dest="refine", action="store_false", help="never look at the pixels")
    parser.add_argument("--restyle", action="store_true", help="give A the look of B first")
    add_extractor(parser, None, MATCHING_KEYPOINTS)
    restyle.add_restyler(parser)


def run(options: Namespace) -> int:
    from d2faster.drawing import draw_correspondences
    from d2faster.features.cascade import match
    from d2faster.images import load_image, save_image

    refuse_overwriting(options.draw, [options.first, options.second])
    first, second = (load_image(path, "RGB") for path in (options.first, options.second))
    restyled = (
        restyle.restyler(options).restyle(first, second, restyle.target(options)).pixels if options.restyle else None
    )
    views = match(
        first,
        second,
        model=_extractors(options),
        geometry=options.geometry,
        estimator=options.estimator,
        refine=options.refine,
        restyled=restyled,
    )
    if options.json:
        print(json.dumps({"a": options.first, "b": options.second, **views.as_dict()}))
    elif views.matrix is None:
        print(f"{len(views.points)} matches, no {options.geometry}")
    else:
        print(f"{len(views.points)} matches, {views.inliers.sum()} inliers, {options.geometry}:")
        print("\n".join(" ".join(f"{value:14.7g}" for value in row) for row in views.matrix))
    if options.draw:
        shown = slice(None) if views.matrix is None else views.inliers
        picture = draw_correspondences(first, second, views.points[shown], views.partners[shown], views.inliers[shown])
        save_image(options.draw, picture)
    return NOT_FOUND if views.matrix is None else FOUND


def _extractors(options: Namespace) -> "list[Extractor] | None":
    """None leaves the choice to the pair, unless an option says how to extract."""
    from d2faster.features.cascade import DEFAULT_FEATURES

    add_extractor(plain := ArgumentParser(), None, MATCHING_KEYPOINTS)
    if vars(plain.parse_args([])).items() <= vars(options).items():
        return None
    return [extractor(options, name) for name in ([options.model] if options.model else DEFAULT_FEATURES)]
