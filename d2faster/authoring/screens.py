"""The screenshots that templates are cut from and tried on."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from d2faster.errors import D2FasterError, ImageError
from d2faster.geometry import Array, visible_part
from d2faster.images import DecodedImage, decode_image

MAX_DECODED = 8


class Screenshot(NamedTuple):
    name: str
    data: bytes  # its file


class Screens:
    """Each keeps its number and its pixels, so a crop is cut from just what the user saw, even if the file changes."""

    def __init__(self) -> None:
        self._shots: list[Screenshot] = []
        self._lock = threading.Lock()
        self._decoded = lru_cache(MAX_DECODED)(self._decode)

    @classmethod
    def of_files(cls, files: dict[str, Path]) -> "Screens":
        screens = cls()
        for name, path in files.items():
            try:
                screens.image(screens.add(name, path.read_bytes()))
            except OSError as error:
                raise ImageError(f"{path}: {error.strerror}") from error
        return screens

    @property
    def names(self) -> list[str]:
        return [shot.name for shot in self._shots]

    def add(self, name: str, data: bytes) -> int:
        with self._lock:
            self._shots.append(Screenshot(name, data))
            return len(self._shots) - 1

    def image(self, number: int) -> DecodedImage:
        if not 0 <= number < len(self._shots):
            raise D2FasterError(f"there is no screen {number}")
        return self._decoded(number)

    def crop(self, number: int, box: Sequence[int]) -> Array:
        image = self.image(number)
        return image.pixels("RGB", visible_part(box, image.bounds, "box"))

    def _decode(self, number: int) -> DecodedImage:
        name, data = self._shots[number]
        return decode_image(data, f"screen {name}")
