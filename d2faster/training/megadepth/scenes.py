"""Finds a download's scenes, their overlapping pairs and their files, and says what is missing."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from d2faster.errors import D2FasterError
from d2faster.geometry import Array
from d2faster.training.megadepth.index_files import read_index

# The scenes of MegaDepth-1500 and of the Image Matching Challenge.
PUBLIC_TEST_SCENES = ("0008", "0015", "0019", "0021", "0022", "0024", "0025", "0032", "0063", "0078", "1589")
# Those that glue-factory's clean lists leave out.
UNCLEAN_SCENES = (
    *("0000", "0002", "0011", "0020", "0033", "0050", "0092", "0103", "0105", "0121", "0133", "0143", "0168", "0176"),
    *("0177", "0178", "0209", "0229", "0265", "0349", "0366", "0412", "0430", "0443", "0474", "0494", "0860", "1001"),
    *("4541", "5014", "5015", "5016"),
)
HELD_OUT_SCENES = (*PUBLIC_TEST_SCENES, *UNCLEAN_SCENES)
INDEX_FOLDERS = ("scene_info", "scene_info_0.1_0.7", "*/scene_info_0.1_0.7", ".")
CORNELL_PREFIX = "phoenix/S6/zl548/MegaDepth_v1/"
PHOTO_KEYS = ("image_paths", "depth_paths", "intrinsics", "poses")


class Photo(NamedTuple):
    image: Path
    depth: Path
    intrinsics: Array  # 3 x 3, with the first pixel's centre at (0.5, 0.5)
    pose: Array  # 4 x 4, from the world to the camera


@dataclass(frozen=True)
class Scene:
    """One index file. LoFTR's layout has several for each place."""

    name: str
    photos: dict[int, Photo]
    pairs: Array  # N x 2


@dataclass
class Survey:
    """The pairs whose files are all there, and what keeps out the rest."""

    scenes: list[Scene] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    without_pairs: list[Path] = field(default_factory=list)


def survey(root: Path, index: Path | None = None, overlap: tuple[float, float] = (0.5, 1)) -> Survey:
    """Read every index in a folder, by default the one that the download brings."""
    result = Survey()
    for path in _index_files(root, index):
        try:
            entries = read_index(path, (*PHOTO_KEYS, "overlap_matrix", "pair_infos"))
            name = re.split(r"[_.]", path.name)[0]
            pairs, photos = _pairs(entries, overlap, path), {}
        except D2FasterError as error:
            result.missing.append(str(error))
            continue
        if not len(pairs):
            result.without_pairs.append(path)
        for number in np.unique(pairs).tolist():
            image, depth, intrinsics, pose = (entries[key][number] for key in PHOTO_KEYS)
            places = _places(root, name, PurePosixPath(image), PurePosixPath(depth))
            found = [next(filter(Path.is_file, candidates), None) for candidates in places]
            result.missing += [f"{tried[0]}: missing" for tried, file in zip(places, found, strict=True) if not file]
            if found[0] and found[1]:
                photos[number] = Photo(found[0], found[1], np.asarray(intrinsics, float), np.asarray(pose, float))
        if len(pairs := pairs[np.isin(pairs, list(photos)).all(axis=1)]):
            result.scenes.append(Scene(name, photos, pairs))
    result.missing = list(dict.fromkeys(result.missing))
    return result


def _index_files(root: Path, index: Path | None) -> list[Path]:
    patterns = [f"{folder}/*.npz" for folder in INDEX_FOLDERS]
    for found in [index.glob("*.npz")] if index else map(root.glob, patterns):
        if files := sorted(path for path in found if not path.name.startswith(".")):
            return files
    raise D2FasterError(f"{index or root}: no scene indexes (.npz) here; data/README.md shows the layouts")


def _pairs(entries: dict[str, Any], overlap: tuple[float, float], path: Path) -> Array:
    if not (entries.keys() >= set(PHOTO_KEYS) and entries.keys() > set(PHOTO_KEYS)):
        raise D2FasterError(f"{path}: a scene index needs {', '.join(PHOTO_KEYS)}, and overlap_matrix or pair_infos")
    least, most = overlap
    if (matrix := entries.get("overlap_matrix")) is not None:
        pairs = np.argwhere((matrix >= least) & (matrix <= most)).astype(np.int32)
    else:
        pairs = np.array([info[0] for info in entries["pair_infos"] if least <= info[1] <= most], np.int32)
    rows = zip(*(entries[key] for key in PHOTO_KEYS), strict=False)
    usable = [number for number, row in enumerate(rows) if all(value is not None for value in row)]
    pairs = pairs.reshape(-1, 2)
    return pairs[np.isin(pairs, usable).all(axis=1) & (pairs[:, 0] != pairs[:, 1])]


def _places(root: Path, scene: str, image: PurePosixPath, depth: PurePosixPath) -> tuple[list[Path], list[Path]]:
    """Where each layout keeps a photo and its depth. The indexes name folders that not every download has."""
    short = str(depth).removeprefix(CORNELL_PREFIX)
    depths = [root / depth, root / "MegaDepth_v1" / short, root / short]
    images = [root / image, *(place.parent.parent / "imgs" / image.name for place in depths)]
    undistorted = root / "depth_undistorted"
    return images, [undistorted / scene / f"{image.stem}.h5", *depths] if undistorted.is_dir() else depths
