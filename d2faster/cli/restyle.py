"""Give a sonar or radar image the look of optical ones."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from d2faster.cli.options import add_device
from d2faster.errors import D2FasterError
from d2faster.files import refuse_overwriting

if TYPE_CHECKING:
    from d2faster.restyle.restyler import Restyler, Target


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("content", metavar="CONTENT", type=Path, help="an image, or a folder or list of frames")
    parser.add_argument("styles", metavar="STYLE", nargs="+", type=Path, help="images, folders, or a saved style")
    parser.add_argument("--out", required=True, type=Path, metavar="OUT.png", help="for frames, a folder")
    parser.add_argument("--save-style", type=Path, metavar="FILE.safetensors", help="keep the mean style")
    add_device(parser)
    add_restyler(parser)


def add_restyler(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("restyling")
    group.add_argument("--vgg", help="vgg16, vgg19, or a file of ImageNet weights (default: a saved style's, or vgg16)")
    target = group.add_mutually_exclusive_group()
    target.add_argument("--box", type=int, nargs=4, metavar=("X", "Y", "W", "H"), help="default: the main things")
    target.add_argument("--whole", action="store_true", help="restyle the whole frame")
    group.add_argument("--start", choices=["content", "noise"], default="content", help="noise is the paper's")
    group.add_argument("--steps", type=int, metavar="N", help="default: 80, or 300 from noise")
    group.add_argument("--size", type=int, default=224, metavar="PX", help="to optimise at (default: %(default)s)")
    group.add_argument("--seed", type=int, default=0)
    group.add_argument("--style-background", action="store_true", help="let empty parts take on the style too")


def restyler(options: Namespace) -> "Restyler":
    from d2faster.restyle.restyler import Restyler

    settings: dict[str, Any] = {name: getattr(options, name) for name in ("size", "start", "steps", "seed")}
    return Restyler(options.vgg, options.device, keep_empty=not options.style_background, progress=True, **settings)


def target(options: Namespace) -> "Target":
    chosen: Target = options.box or ("whole" if options.whole else "auto")
    return chosen


def run(options: Namespace) -> int:
    from d2faster.image_lists import image_paths, named_images
    from d2faster.images import image_format, save_image

    frames, styles = named_images([options.content]), image_paths(options.styles)
    single = list(frames.values()) == [options.content]
    outputs = [options.out] if single else [options.out / name for name in frames]
    for path in outputs:
        image_format(path)
        refuse_overwriting(path, [*frames.values(), *styles])
    refuse_overwriting(options.save_style, styles)
    if options.save_style and options.save_style.suffix != ".safetensors":
        raise D2FasterError(f"{options.save_style}: name a saved style FILE.safetensors")
    style = (chosen := restyler(options)).style(styles)
    if options.save_style:
        style.save(options.save_style)
    for path, result in zip(outputs, chosen.restyle_frames(frames.values(), style, target(options)), strict=True):
        save_image(path, result.pixels)
        print(f"saved {path}, target {tuple(result.target)}" if result.losses else f"saved {path}, which shows nothing")
    return 0
