"""The files behind an index's records, as they are now."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from d2faster.errors import ImageError
from d2faster.geometry import Array
from d2faster.images import file_digest, load_image
from d2faster.retrieval.database import ImageRecord

CACHED_IMAGES = 6


class Files:
    """Images go by their number in `records`."""

    def __init__(self, records: list[ImageRecord]) -> None:
        self._records = records
        by_digest: dict[bytes, list[int]] = {}
        for number, record in enumerate(records):
            if os.path.isfile(record.path):  # noqa: PTH113  # a Path raises in a folder that may not be read
                by_digest.setdefault(record.digest, []).append(number)
        self._identical = {same[0]: same for same in by_digest.values()}
        self.pictures = list(self._identical)  # one image for all the files that have the same bytes
        self.pixels = lru_cache(CACHED_IMAGES)(self._load)

    def distinct(self, pictures: Iterable[int]) -> list[int]:
        """All their files that are unchanged. Of several names for one file, a real one stays and links go."""
        numbers = [number for picture in pictures for number in self._identical.get(picture, ())]
        if len(numbers) < 2:
            return numbers
        found: dict[object, int] = {}
        current = filter(self._is_unchanged, numbers)
        for number in sorted(current, key=lambda number: (self._records[number].path.is_symlink(), number)):
            found.setdefault(_identity(self._records[number].path), number)
        return sorted(found.values())

    def _load(self, picture: int) -> Array | None:
        current = filter(self._is_unchanged, self._identical[picture])
        try:
            return next((load_image(self._records[number].path, "RGB") for number in current), None)
        except ImageError:
            return None

    def _is_unchanged(self, number: int) -> bool:
        try:
            return file_digest(self._records[number].path) == self._records[number].digest
        except ImageError:
            return False


def _identity(path: Path) -> object:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()  # some network drives number no files
