"""Writes features as D2-Net's .d2-net files (npz or mat) or as hloc's HDF5.

Each image's features carry a stamp, in a place that other readers ignore. It says which settings and which
image they came from, so that a second run skips only what it would write again unchanged.
"""

import hashlib
import io
import re
import shutil
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from d2faster.errors import D2FasterError, needs_extra
from d2faster.features.keypoints import Features
from d2faster.files import replacing, write_atomically
from d2faster.geometry import Array

EXTENSION = ".d2-net"
MAT_TEXT_LENGTH = 116  # the free text at the start of a MAT-file
STAMP_ATTRIBUTE = "d2faster"


class Stamp(NamedTuple):
    settings: str = ""  # both are empty in another program's file
    image: str = ""

    def to_bytes(self) -> bytes:
        return f"d2faster-1 {self.settings} {self.image}".encode()

    @classmethod
    def find(cls, data: bytes) -> "Stamp":
        found = re.search(rb"d2faster-1 ([\w-]+) (\w+)", data)
        return cls(found[1].decode(), found[2].decode()) if found else cls()


class NpzFiles:
    """A file for each image: beside it, or under its name in another folder."""

    def __init__(self, out: Path | None) -> None:
        self.out = out

    def path(self, name: str, image: Path) -> Path:
        return self.out / f"{name}{EXTENSION}" if self.out else image.with_name(f"{image.name}{EXTENSION}")

    def stamp(self, name: str, image: Path) -> Stamp | None:
        """None if the image has no features yet."""
        if not (path := self.path(name, image)).is_file():
            return None
        with path.open("rb") as file:
            head = file.read(MAT_TEXT_LENGTH)
            file.seek(max(0, path.stat().st_size - MAT_TEXT_LENGTH))
            return Stamp.find(head + b"\n" + file.read())

    def write(self, name: str, image: Path, features: Features, stamp: Stamp) -> None:
        write_atomically(self.path(name, image), self._encode(self._arrays(name, features), stamp))

    def finish(self) -> None:
        pass

    def _arrays(self, name: str, features: Features) -> dict[str, Array]:
        return {"keypoints": features.keypoints, "scores": features.scores, "descriptors": features.descriptors}

    def _encode(self, arrays: dict[str, Array], stamp: Stamp) -> bytes:
        np.savez(buffer := io.BytesIO(), **arrays)  # type: ignore[arg-type]
        with zipfile.ZipFile(buffer, "a") as archive:
            archive.comment = stamp.to_bytes()
        return buffer.getvalue()


class MatFiles(NpzFiles):
    def __init__(self, out: Path | None) -> None:
        super().__init__(out)
        with needs_extra("features", "The mat format"):
            from scipy.io import savemat
        self.savemat = savemat

    def _encode(self, arrays: dict[str, Array], stamp: Stamp) -> bytes:
        self.savemat(buffer := io.BytesIO(), arrays)
        text = b"MATLAB 5.0 MAT-file, " + stamp.to_bytes()
        return text.ljust(MAT_TEXT_LENGTH) + buffer.getvalue()[MAT_TEXT_LENGTH:]


class HlocFile(NpzFiles):
    """One HDF5 file. A kill in mid-write would ruin all of it, so images wait in a folder until `finish`."""

    def __init__(self, out: Path | None) -> None:
        if out is None:
            raise D2FasterError("the hloc format needs --out FILE.h5")
        with needs_extra("features", "The hloc format"):
            import h5py
        self.h5py, self.file, self.waiting = h5py, out, out.with_name(f"{out.name}.parts")
        self.stored: dict[str, Stamp] = {}
        if out.exists():
            try:
                with h5py.File(out) as file:
                    file.visititems(self._note_stamp)
            except OSError as error:
                raise D2FasterError(f"{out}: exists, and cannot be opened as an HDF5 file") from error

    def path(self, name: str, image: Path) -> Path:
        return self.waiting / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.npz"

    def stamp(self, name: str, image: Path) -> Stamp | None:
        return super().stamp(name, image) or self.stored.get(name)

    def finish(self) -> None:
        if not (parts := sorted(self.waiting.glob("*.npz"))):
            return
        with replacing(self.file) as partial:
            if self.file.exists():
                shutil.copy(self.file, partial)
            with self.h5py.File(partial, "a") as file:
                for part in parts:
                    self._add(file, part)
        shutil.rmtree(self.waiting)

    def _arrays(self, name: str, features: Features) -> dict[str, Array]:
        return {
            "name": np.array(name),
            "uncertainty": np.array(features.shrinkage),
            "keypoints": features.points,
            "scores": features.scores,
            "descriptors": features.descriptors.T,
            "image_size": np.array(features.image_size),
        }

    def _add(self, file: Any, part: Path) -> None:
        with np.load(part) as arrays:
            name = arrays["name"].item()
            if name in file:
                del file[name]
            group = file.create_group(name)
            for key in ("keypoints", "scores", "descriptors", "image_size"):
                group[key] = arrays[key]
            group["keypoints"].attrs["uncertainty"] = arrays["uncertainty"]
            group.attrs[STAMP_ATTRIBUTE] = arrays.zip.comment.decode()

    def _note_stamp(self, name: str, item: Any) -> None:
        if isinstance(item, self.h5py.Group):
            self.stored[name] = Stamp.find(item.attrs.get(STAMP_ATTRIBUTE, "").encode())


FORMATS: dict[str, type[NpzFiles]] = {"npz": NpzFiles, "mat": MatFiles, "hloc": HlocFile}
