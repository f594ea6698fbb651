"""Relative pose errors on photos with known cameras, in the Image Matching Challenge's layout."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from d2faster.errors import D2FasterError, needs_extra
from d2faster.features.keypoints import Extractor, Features
from d2faster.features.matching import mutual_nearest
from d2faster.geometry import Array, transform_points
from d2faster.images import image_files, load_image

LIMITS = 5, 10, 20  # degrees
THRESHOLD = 1.0  # pixels
MIN_MATCHES = 6
FAILURE = 180.0  # degrees, for a pair without a pose


class Pose(NamedTuple):
    """Takes a point x to `rotation @ x + translation`."""

    rotation: Array
    translation: Array

    def relative_to(self, first: "Pose") -> "Pose":
        rotation = self.rotation @ first.rotation.T
        return Pose(rotation, self.translation - rotation @ first.translation)


class Camera(NamedTuple):
    image: Path
    intrinsics: Array
    pose: Pose  # from the world


class PoseError(NamedTuple):
    """In degrees."""

    rotation: float
    direction: float


def read_cameras(folder: Path) -> list[Camera]:
    with needs_extra("features", "Reading calibrations"):
        import h5py
    cameras = []
    for image in image_files(folder / "images") if (folder / "images").is_dir() else []:
        path = folder / "calibration" / f"calibration_{image.stem}.h5"
        try:
            with h5py.File(path) as file:
                intrinsics, rotation, translation = (np.array(file[key], float) for key in "KRT")
            cameras.append(
                Camera(image, intrinsics.reshape(3, 3), Pose(rotation.reshape(3, 3), translation.reshape(3)))
            )
        except (OSError, KeyError, ValueError) as error:
            raise D2FasterError(f"{path}: expected an HDF5 file with K (3x3), R (3x3) and T (3)") from error
    if len(cameras) < 2:
        raise D2FasterError(f"{folder}: needs two or more images/NAME.jpg, with calibration/calibration_NAME.h5")
    return cameras


def pose_errors(cameras: list[Camera], extractor: Extractor) -> Iterator[PoseError]:
    """For every pair."""
    # Calibrations describe pixels as they are stored.
    features = [extractor.extract(load_image(camera.image, "RGB", upright=False)) for camera in cameras]
    for (first, own), (second, others) in combinations(zip(cameras, features, strict=True), 2):
        found = _relative_pose(own, others, first.intrinsics, second.intrinsics)
        yield pose_error(found, second.pose.relative_to(first.pose)) if found else PoseError(FAILURE, FAILURE)


def pose_error(found: Pose, truth: Pose) -> PoseError:
    turn = (np.trace(found.rotation.T @ truth.rotation) - 1) / 2
    lengths = np.linalg.norm(found.translation) * np.linalg.norm(truth.translation)
    heading = abs(found.translation @ truth.translation) / lengths if lengths else 1  # its sign is open, by custom
    return PoseError(*np.degrees(np.arccos(np.clip([turn, heading], -1, 1))).tolist())


def summarize(errors: list[PoseError]) -> dict[str, Any]:
    """Medians in degrees, and the areas under the curve of the larger error, in percent."""
    rotation, direction = np.median(errors, axis=0).round(2).tolist()
    larger = np.max(errors, axis=1)
    areas = {f"auc@{limit}": round(100 * float(np.maximum(1 - larger / limit, 0).mean()), 1) for limit in LIMITS}
    return {"pairs": len(errors), "rotation": rotation, "direction": direction, **areas}


def _relative_pose(first: Features, second: Features, intrinsics: Array, other_intrinsics: Array) -> Pose | None:
    pairs = mutual_nearest(first.descriptors, second.descriptors)
    if len(pairs) < MIN_MATCHES:
        return None
    # Calibrations follow COLMAP, whose first pixel is centred on (0.5, 0.5).
    rays = transform_points(np.linalg.inv(intrinsics), first.points[pairs[:, 0]] + 0.5)
    partners = transform_points(np.linalg.inv(other_intrinsics), second.points[pairs[:, 1]] + 0.5)
    threshold = THRESHOLD * 2 / (intrinsics[0, 0] + other_intrinsics[0, 0])
    essential, inliers = cv2.findEssentialMat(rays, partners, np.eye(3), cv2.USAC_ACCURATE, 0.9999, threshold, 5000)
    if essential is None:
        return None
    _, rotation, translation, _ = cv2.recoverPose(essential[:3], rays, partners, np.eye(3), mask=inliers)
    return Pose(rotation, translation.ravel())
