"""A folder of templates, in which no file is ever lost."""

import threading
from itertools import count
from pathlib import Path, PureWindowsPath

from d2faster.errors import D2FasterError
from d2faster.files import write_atomically
from d2faster.geometry import Array
from d2faster.image_formats import COMMON_SUFFIXES
from d2faster.images import encode_image, image_files, image_format
from d2faster.locating.query.template import Template

REPLACED = ".replaced"
MAX_NAME_BYTES = 200


class TemplateFolder:
    def __init__(self, root: Path) -> None:
        if root.exists() and not root.is_dir():
            raise D2FasterError(f"{root}: is not a folder")
        self.root, self._lock = root, threading.Lock()

    def templates(self) -> list[Path]:
        """A needle stands for its screenshot."""
        images = (path for path in image_files(self.root) if REPLACED not in path.relative_to(self.root).parts)
        return [needle_of(path) or path for path in images]

    def path_for(self, name: str) -> Path:
        """Of a name that a user typed. It may have folders, and is a PNG unless it says otherwise."""
        typed = PureWindowsPath(name.strip())  # either slash parts folders, and a drive is an anchor
        if not typed.parts or not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES:
            raise D2FasterError(f"{name[:MAX_NAME_BYTES]!r}: expected a file name, such as pay or checkout/pay")
        path = self.root.joinpath(*typed.parts)
        hidden = any(part.startswith(".") for part in typed.parts)
        if typed.anchor or hidden or not path.parent.resolve().is_relative_to(self.root.resolve()):
            raise D2FasterError(f"{name}: must lie in {self.root}, and not start with a dot")
        return path if path.suffix.lower() in COMMON_SUFFIXES else path.with_name(f"{path.name}.png")

    def save(self, path: Path, pixels: Array, *, replace: bool) -> Path | None:
        """Returns where the file that it replaced is kept. Without `replace`, that raises FileExistsError."""
        Template(pixels, name="the crop")  # refuses a flat one
        if path.suffix == ".json" or needle_of(path):
            raise D2FasterError(f"{path}: belongs to an openQA needle, which a crop cannot replace")
        data = encode_image(pixels, image_format(path))
        with self._lock:
            if path.exists() and not replace:
                raise FileExistsError(f"{path} exists")
            kept = self._keep(path) if path.exists() else None
            write_atomically(path, data)
        return kept

    def _keep(self, path: Path) -> Path:
        twin = self.root / REPLACED / path.relative_to(self.root)
        kept = next(one for number in count(1) if not (one := twin.with_stem(f"{path.stem}.{number}")).exists())
        try:
            write_atomically(kept, path.read_bytes())
        except OSError as error:
            raise D2FasterError(f"{path}: {error.strerror}") from error
        return kept


def needle_of(image: Path) -> Path | None:
    needle = image.with_suffix(".json")
    try:
        return needle if image.suffix == ".png" and b'"area"' in needle.read_bytes() else None
    except OSError:
        return None
