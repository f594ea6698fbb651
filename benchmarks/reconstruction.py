"""Reconstructs a scene with pycolmap from the files that `d2faster extract` wrote, and scores its cameras.

d2faster extract SCENE/images --out features/
python -m benchmarks.reconstruction SCENE features/
"""

import argparse
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pycolmap

from d2faster.evaluation.poses import Camera, Pose, pose_error, read_cameras
from d2faster.features.feature_files import EXTENSION
from d2faster.features.matching import mutual_nearest


def reconstruct(cameras: list[Camera], features: Path, work: Path, seed: int) -> dict[str, Pose]:
    """The poses in the largest model, by image name. COLMAP is given no intrinsics."""
    database, pairs, images = work / "database.db", work / "pairs.txt", cameras[0].image.parent
    files = {camera.image.name: dict(np.load(features / f"{camera.image.name}{EXTENSION}")) for camera in cameras}
    pycolmap.set_random_seed(seed)
    pycolmap.Database.open(database).close()
    pycolmap.import_images(database, images, pycolmap.CameraMode.PER_IMAGE, list(files))
    with pycolmap.Database.open(database) as tables:
        ids = {image.name: image.image_id for image in tables.read_all_images()}
        for name, arrays in files.items():
            tables.write_keypoints(ids[name], arrays["keypoints"][:, :2] + 0.5)  # COLMAP's pixel centres
        for first, second in combinations(files, 2):
            matches = mutual_nearest(files[first]["descriptors"], files[second]["descriptors"])
            tables.write_matches(ids[first], ids[second], matches.astype(np.uint32))
    pairs.write_text("".join(f"{first} {second}\n" for first, second in combinations(files, 2)))
    ransac = {"max_num_trials": 20_000, "min_inlier_ratio": 0.1, "random_seed": seed}
    pycolmap.verify_matches(database, pairs, pycolmap.TwoViewGeometryOptions(ransac=ransac))
    options = pycolmap.IncrementalPipelineOptions(random_seed=seed, num_threads=1, extract_colors=False)
    models = pycolmap.incremental_mapping(database, images, work, options).values()
    if not models:
        return {}
    largest = max(models, key=lambda model: model.num_reg_images())
    poses = {image.name: image.cam_from_world() for image in largest.images.values() if image.has_pose}
    return {name: Pose(pose.rotation.matrix(), pose.translation) for name, pose in poses.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path, help="as for d2faster evaluate poses")
    parser.add_argument("features", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="how many runs")
    options = parser.parse_args()
    pycolmap.logging.minloglevel = 2
    cameras = read_cameras(options.scene)
    truth = {camera.image.name: camera.pose for camera in cameras}
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as work:
            found = reconstruct(cameras, options.features, Path(work), seed)
        errors = [
            pose_error(found[second].relative_to(found[first]), truth[second].relative_to(truth[first])).rotation
            for first, second in combinations(found, 2)
        ] or [np.nan]
        spread = f"median {np.median(errors):.2f}, mean {np.mean(errors):.2f}, worst {np.max(errors):.2f}"
        print(f"{len(found)} of {len(cameras)} registered; degrees of rotation error in a pair: {spread}", flush=True)


if __name__ == "__main__":
    main()
