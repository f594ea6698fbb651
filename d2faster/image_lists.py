"""Gathers images from files, folders and lists, and names each by its path below one root."""

import os
from collections.abc import Sequence
from pathlib import Path

from d2faster.errors import D2FasterError
from d2faster.files import read_text
from d2faster.images import image_files

LIST_SUFFIXES = (".txt", ".lst", ".list")
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def as_paths(paths: Paths) -> list[Path]:
    if found := [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]:
        return found
    raise D2FasterError("the list of paths is empty")


def image_paths(paths: Paths) -> list[Path]:
    """Each image once."""
    return list(named_images(as_paths(paths)).values())


def named_images(inputs: Sequence[Path], root: Path | None = None) -> dict[str, Path]:
    """Without a root, it is the deepest folder that holds all the inputs."""
    images: list[Path] = []
    folders: list[Path] = []
    for given in inputs:
        if given.is_dir():
            found, folder = image_files(given), given
        elif given.suffix.lower() in LIST_SUFFIXES:
            found, folder = _read_list(given, root)
        else:
            found, folder = [given], given.parent
        if not found:
            raise D2FasterError(f"{given}: holds no images")
        images += found
        folders += [folder, *{image.parent for image in found}]
    top = absolute(root) if root else Path(os.path.commonpath([absolute(folder) for folder in folders]))
    if outside := [image for image in images if not absolute(image).is_relative_to(top)]:
        raise D2FasterError(f"{outside[0]}: is not below the root {root}")
    return {absolute(image).relative_to(top).as_posix(): image for image in images}


def _read_list(path: Path, root: Path | None) -> tuple[list[Path], Path]:
    """A path on each line, and the folder that they start from."""
    lines = (line.strip().strip('"').replace("\\", "/") for line in read_text(path).splitlines())
    entries = [Path(line) for line in lines if line and not line.startswith("#")]
    relative = [entry for entry in entries if not entry.is_absolute()]
    if not relative:
        return entries, entries[0].parent if entries else path.parent
    starts = [root] if root else list({absolute(folder): folder for folder in (path.parent, Path())}.values())
    starts = [start for start in starts if any((start / entry).is_file() for entry in relative)] or starts[:1]
    if len(starts) > 1:
        raise D2FasterError(f"{path}: its images are both beside it and in the current folder; choose with --root")
    return [starts[0] / entry for entry in entries], starts[0]


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  # a link keeps its own name
