"""Extracts many images to feature files, going on where an earlier run stopped."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

from d2faster.errors import D2FasterError, ImageError
from d2faster.features.feature_files import FORMATS, Stamp
from d2faster.features.keypoints import Extractor
from d2faster.geometry import Array
from d2faster.images import file_digest, load_image
from d2faster.threads import worker_count

MAX_AHEAD = 4  # images
OTHER_SETTINGS = "from another model, format or settings; add --overwrite to replace them, or choose another --out"
OTHER_IMAGE = (
    "from a different image of the same name; to keep both, name them from a higher folder with --root or choose "
    "another --out, or add --overwrite to replace them"
)


def extract_to_files(
    images: dict[str, Path], extractor: Extractor, file_format: str, out: Path | None, overwrite: bool = False
) -> Iterator[bool | ImageError]:
    """For each named image: True if it was extracted, False if it had been already, or why it cannot be."""
    files, settings = FORMATS[file_format](out), f"{file_format}-{extractor.fingerprint}"
    stamps = {name: files.stamp(name, image) for name, image in images.items()}

    @cache
    def new_stamp(name: str) -> Stamp:
        return Stamp(settings, file_digest(images[name]).hex()[:16])

    if not overwrite:
        stored = {name: stamp for name, stamp in stamps.items() if stamp}
        _refuse([name for name, stamp in stored.items() if stamp.settings != settings], OTHER_SETTINGS)
        if out:  # only a file beside an image is known to be that image's
            _refuse([name for name, stamp in stored.items() if _differs(stamp, new_stamp, name)], OTHER_IMAGE)

    def read(name: str) -> Array | None:
        """None if its features are up to date. hloc and COLMAP read pixels as they are stored."""
        return (
            None if new_stamp(name) == stamps[name] else load_image(images[name], "RGB", upright=file_format != "hloc")
        )

    for name, reading in _ahead(read, images):
        try:
            if (pixels := reading.result()) is not None:
                files.write(name, images[name], extractor.extract(pixels), new_stamp(name))
            yield pixels is not None
        except ImageError as error:
            yield error
    files.finish()


def _ahead(read: Callable[[str], Array | None], names: Iterable[str]) -> Iterator[tuple[str, Future[Array | None]]]:
    """Decoding a photo takes longer than a GPU needs for it, so the next few are decoded meanwhile."""
    waiting: deque[tuple[str, Future[Array | None]]] = deque()
    with ThreadPoolExecutor(count := min(MAX_AHEAD, worker_count())) as pool:
        for name in names:
            waiting.append((name, pool.submit(read, name)))
            if len(waiting) > count:
                yield waiting.popleft()
        yield from waiting


def _differs(stored: Stamp, new_stamp: Callable[[str], Stamp], name: str) -> bool:
    try:
        return stored != new_stamp(name)
    except ImageError:  # it replaces nothing, and is reported in its turn
        return False


def _refuse(names: list[str], origin_and_advice: str) -> None:
    if names:
        raise D2FasterError(f"{len(names)} images, such as {names[0]}, already have features {origin_and_advice}")
