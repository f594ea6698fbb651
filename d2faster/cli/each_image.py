"""The loop of commands that answer for several images."""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from pathlib import Path

from d2faster.cli.status import FAILED, FOUND, NOT_FOUND, report
from d2faster.errors import D2FasterError, ImageError
from d2faster.files import refuse_overwriting


def add_drawing(parser: ArgumentParser) -> None:
    parser.add_argument("--draw", type=Path, metavar="OUT.png", help="save a picture; several are numbered from 1")


def answer_each(
    images: list[str],
    draw: Path | None,
    other_inputs: Sequence[str | Path],
    answer: Callable[[str, Path | None], bool],
    survived: type[D2FasterError] = ImageError,
) -> int:
    """The exit status. `answer` gets an image and where to draw it. One bad file does not cost the other answers."""
    status = FOUND
    for image, picture in zip(images, _picture_paths(draw, images, other_inputs), strict=True):
        try:
            status = max(status, FOUND if answer(image, picture) else NOT_FOUND)
        except survived as error:
            report(error)
            status = FAILED
    return status


def _picture_paths(out: Path | None, images: list[str], other_inputs: Sequence[str | Path]) -> Sequence[Path | None]:
    if out is None:
        return [None] * len(images)
    paths = [out] if len(images) == 1 else [out.with_stem(f"{out.stem}-{n + 1}") for n in range(len(images))]
    for path in paths:
        refuse_overwriting(path, [*images, *other_inputs])
    return paths
