"""Small drawn scenes in D2-Net's layout, with exact depth, for runs and tests that have no download."""

import io
from pathlib import Path
from random import Random

import cv2
import h5py
import numpy as np

from d2faster.errors import D2FasterError
from d2faster.files import write_atomically
from d2faster.geometry import Array
from d2faster.images import save_image
from d2faster.synthetic.assets import Assets, load_assets
from d2faster.training.megadepth.scenes import CORNELL_PREFIX

WIDTH, HEIGHT, FOCAL_LENGTH = 480, 360, 420
PHOTOS = 4
MARKER = "generated.txt"
VALIDATION_SCENE = "0015"
TILE = 256  # texture pixels for each unit of the world


def write_scenes(root: Path, count: int, assets: Path | None = None) -> None:
    """Write this many scenes to train on, and one to validate on."""
    if not (root / MARKER).exists() and any(root.glob("*")):
        raise D2FasterError(f"{root}: is not empty; generated scenes need a folder of their own")
    write_atomically(root / MARKER, b"These scenes were drawn by d2faster. They are not MegaDepth.\n")
    for name in [VALIDATION_SCENE, *(str(9000 + number) for number in range(count))]:
        if not (root / "scene_info" / f"{name}.npz").exists():
            _write_scene(root, name, load_assets(assets))


def _write_scene(root: Path, name: str, assets: Assets) -> None:
    rng = Random(f"scene {name}")
    # A far wall, and two boards that hide parts of it: left, top, distance and texture.
    planes = [(-4.0, -3.0, 4.0, _texture(rng, assets, 8, 6))]
    planes += [(left, rng.uniform(-1, 0), rng.uniform(2.6, 3.4), _texture(rng, assets, 1, 1)) for left in (-1.2, 0.2)]
    intrinsics = np.array([[FOCAL_LENGTH, 0, WIDTH / 2], [0, FOCAL_LENGTH, HEIGHT / 2], [0, 0, 1]])
    images = [f"Undistorted_SfM/{name}/images/{number}.jpg" for number in range(PHOTOS)]
    depths = [f"{CORNELL_PREFIX}{name}/dense0/depths/{number}.h5" for number in range(PHOTOS)]
    poses = [_pose(rng) for _ in range(PHOTOS)]
    for image_path, depth_path, pose in zip(images, depths, poses, strict=True):
        image, depth = _render(planes, intrinsics, pose)
        save_image(root / image_path, image)
        with h5py.File(buffer := io.BytesIO(), "w") as file:
            file["depth"] = depth
        write_atomically(root / depth_path, buffer.getvalue())
    np.savez(
        buffer := io.BytesIO(),
        image_paths=np.array(images, object),
        depth_paths=np.array(depths, object),
        intrinsics=np.stack([intrinsics] * PHOTOS),
        poses=np.stack(poses),
        overlap_matrix=np.where(np.eye(PHOTOS), -1, 0.7),  # nominal: every camera looks at the same spot
    )
    write_atomically(root / "scene_info" / f"{name}.npz", buffer.getvalue())


def _texture(rng: Random, assets: Assets, across: int, down: int) -> Array:
    tiles = [np.asarray(assets.picture(rng.getrandbits(32), (TILE, TILE), False)) for _ in range(across * down)]
    return np.vstack([np.hstack(tiles[row::down]) for row in range(down)])[..., :3]


def _pose(rng: Random) -> Array:
    """A camera that circles the middle of the scene."""
    turn = cv2.Rodrigues(np.array([rng.uniform(-0.15, 0.15), rng.uniform(-0.4, 0.4), rng.uniform(-0.1, 0.1)]))[0]
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = turn, np.array([0, 0, rng.uniform(2.6, 3.8)]) - turn @ [0, 0, 3.4]
    return pose


def _render(planes: list[tuple[float, float, float, Array]], intrinsics: Array, pose: Array) -> tuple[Array, Array]:
    image, depth = np.zeros((HEIGHT, WIDTH, 3), np.uint8), np.zeros((HEIGHT, WIDTH), np.float32)
    pixels = np.stack([*np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT) + 0.5), np.ones((HEIGHT, WIDTH))], axis=2)
    for left, top, distance, texture in sorted(planes, key=lambda plane: -plane[2]):
        to_world = np.array([[1 / TILE, 0, left], [0, 1 / TILE, top], [0, 0, distance], [0, 0, 1]])
        rays = (pixels @ np.linalg.inv(intrinsics @ pose[:3] @ to_world).T).astype(np.float32)
        places = rays[..., :2] / rays[..., 2:]
        seen = ((places >= 0) & (places <= np.array(texture.shape[1::-1]) - 1)).all(axis=2)
        smooth = cv2.GaussianBlur(texture, (3, 3), 0.8)  # a texture pixel is about half of an image's
        image[seen] = cv2.remap(smooth, places[..., 0], places[..., 1], cv2.INTER_LINEAR)[seen]
        depth[seen] = 1 / rays[seen, 2]
    return image, depth
