"""Print the text of an image."""

from argparse import ArgumentParser, Namespace

from d2faster.cli.status import FOUND, NOT_FOUND


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if there is text, 1 if there is none, 2 after an error."
    parser.add_argument("image", metavar="IMAGE")
    parser.add_argument("--box", type=int, nargs=4, metavar=("X", "Y", "W", "H"), help="read only this")


def run(options: Namespace) -> int:
    from d2faster.text.reading import read

    if text := read(options.image, options.box):
        print(text)
    return FOUND if text else NOT_FOUND
