"""Learn to detect a whole class of things from example crops."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import get_args

from d2faster.cli.each_image import add_drawing, answer_each
from d2faster.cli.options import given_settings
from d2faster.files import refuse_overwriting
from d2faster.hog.settings import Color, HogSettings, Norm, Shape


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    train = actions.add_parser("train", help="train a detector")
    add_examples(train)
    train.add_argument("--out", required=True, type=Path, metavar="MODEL")
    train.add_argument("--window", type=_size, metavar="WxH", help="default: the crops' shape; 64x128 for people")
    train.add_argument("--no-mirror", dest="mirror", action="store_false", help="a mirror image is another thing")
    train.add_argument("--rounds", type=int, default=3, help="of hard-negative mining (default: %(default)s)")
    train.add_argument("-c", type=float, default=0.03, help="the SVM's penalty (default: %(default)s)")
    descriptor = train.add_argument_group("the descriptor")
    for name, literal in (("color", Color), ("shape", Shape), ("norm", Norm)):
        descriptor.add_argument(f"--{name}", choices=get_args(literal), help=f"default: {getattr(HogSettings, name)}")
    for name, unit in (("bins", "N"), ("cell", "PX"), ("block", "CELLS")):
        descriptor.add_argument(f"--{name}", type=int, metavar=unit, help=f"default: {getattr(HogSettings, name)}")
    descriptor.add_argument("--smoothing", type=float, metavar="PX", help="blur first (default: 0)")
    descriptor.add_argument("--signed", action="store_true", help="tell dark on light from light on dark")
    descriptor.add_argument("--gamma", action="store_true", help="take the pixels' square root")
    descriptor.add_argument("--no-texture", dest="texture", action="store_false", help="gradients only, as published")

    epilog = "Exit status: 0 if every image has a detection, 1 if any has none, 2 after an error."
    detect = actions.add_parser("detect", help="find every instance", epilog=epilog)
    show = actions.add_parser("show", help="draw a detector's weights, or an image's descriptor")
    for command in (detect, show):
        command.add_argument("model", metavar="MODEL", type=Path)
    detect.add_argument("images", metavar="IMAGE", nargs="+")
    detect.add_argument("--json", action="store_true", help="print one JSON object for each image")
    add_drawing(detect)
    detect.add_argument("--threshold", type=float, default=0, help="the least score (default: %(default)s)")
    detect.add_argument("--step", type=float, default=1.1, help="between sizes (default: %(default)s)")
    detect.add_argument("--min-height", type=float, metavar="PX", help="default: the window's, or the small crops'")
    show.add_argument("image", metavar="IMAGE", nargs="?")
    show.add_argument("--out", required=True, type=Path, metavar="OUT.png")


def add_examples(parser: ArgumentParser) -> None:
    for name, purpose in (("positives", "crops of the thing"), ("negatives", "crops or whole images without it")):
        parser.add_argument(f"--{name}", required=True, nargs="+", action="extend", metavar="DIR", help=purpose)
    parser.add_argument("--margin", type=int, default=0, metavar="PX", help="cut from each side of a positive")


def run(options: Namespace) -> int:
    return {"train": _train, "detect": _detect, "show": _show}[options.action](options)


def _size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d+)\s*[xX\u00d7]\s*(\d+)\s*", text)):
        raise ArgumentTypeError(f"expected a width and a height, such as 64x128, not {text!r}")
    return int(found[1]), int(found[2])


def _train(options: Namespace) -> int:
    from d2faster.hog.training import train_hog
    from d2faster.image_lists import image_paths

    refuse_overwriting(options.out, [*options.positives, *options.negatives, *image_paths(options.positives)])
    chosen = {name: getattr(options, name) for name in ("window", "margin", "mirror", "rounds", "c")}
    settings = HogSettings(**given_settings(options, HogSettings))
    detector = train_hog(options.positives, options.negatives, settings=settings, progress=True, **chosen)
    detector.save(options.out)
    print(f"saved {options.out}, with a window of {detector.window.width}x{detector.window.height}")
    return 0


def _detect(options: Namespace) -> int:
    from d2faster.drawing import draw_matches
    from d2faster.hog.detector import HogDetector
    from d2faster.images import load_image, save_image

    detector = HogDetector.load(options.model)

    def answer(image: str, picture: Path | None) -> bool:
        pixels = load_image(image, "RGB")
        found = detector.detect(pixels, threshold=options.threshold, step=options.step, min_height=options.min_height)
        lines = [f"box {tuple(one.box)}, score {one.score:.2f}" for one in found] or ["nothing found"]
        as_json = json.dumps({"image": image, "detections": [one.as_dict() for one in found]})
        print(as_json if options.json else "\n".join(f"{image}: {line}" for line in lines), flush=True)
        if picture:
            save_image(picture, draw_matches(pixels, [one.box.corners for one in found]))
        return bool(found)

    return answer_each(options.images, options.draw, [options.model], answer)


def _show(options: Namespace) -> int:
    from d2faster.hog.detector import HogDetector
    from d2faster.hog.pictures import draw_descriptor, draw_weights
    from d2faster.images import save_image

    refuse_overwriting(options.out, filter(None, [options.model, options.image]))
    detector = HogDetector.load(options.model)
    picture = draw_descriptor(options.image, detector.window.settings) if options.image else draw_weights(detector)
    save_image(options.out, picture)
    return 0
