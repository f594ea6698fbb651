"""Draw one screen for two devices and themes, and find a button from the first on the second."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from d2faster.cli.locate import describe
from d2faster.cli.status import FOUND, NOT_FOUND


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("d2faster-demo.png"), help="default: %(default)s")


def run(options: Namespace) -> int:
    from d2faster.drawing import draw_matches, side_by_side
    from d2faster.images import save_image
    from d2faster.locating.locator import explain
    from d2faster.synthetic.sample import sample_screens

    light, dark, widget = sample_screens()
    crop = light.boxes[widget].padded(6)
    result = explain(crop.crop(light.pixels), dark.pixels)
    sizes = [f"{shot.pixels.shape[1]}x{shot.pixels.shape[0]}" for shot in (light, dark)]
    print(f"light {sizes[0]}: cropped {tuple(crop)}")
    print(describe(f"dark {sizes[1]}", result))
    pictures = draw_matches(light.pixels, [crop.corners + 0.5]), result.marked_screen()
    save_image(options.out, side_by_side(pictures, height=720))
    print(f"saved {options.out}")
    return FOUND if result.matches else NOT_FOUND
