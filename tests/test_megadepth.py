import pickle
import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import h5py
import numpy as np
import pytest
import torch

from d2faster import D2FasterError
from d2faster.cli import main
from d2faster.training import mixed_data
from d2faster.training.megadepth.generated import write_scenes
from d2faster.training.megadepth.index_files import read_index
from d2faster.training.megadepth.pairs import photo_pairs
from d2faster.training.megadepth.scenes import CORNELL_PREFIX, survey
from d2faster.training.mixed_data import MixedData
from d2faster.training.warps import Camera, follow, sample, warp_by_depth

SCENES = ("0015", "9000")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    write_scenes(root := tmp_path_factory.mktemp("scenes"), 1)
    return root


@pytest.fixture
def root(original, tmp_path):
    return Path(shutil.copytree(original, tmp_path / "megadepth"))


def entries_with_a_hole(root, scene):
    """As in real indexes: object arrays, with None for a photo that has no depth."""
    entries = dict(np.load(root / "scene_info" / f"{scene}.npz", allow_pickle=True))
    overlap = np.pad(entries.pop("overlap_matrix"), (0, 1), constant_values=0.9)
    return {key: np.array([*values, None], object) for key, values in entries.items()}, overlap


def as_glue_factory(root):
    (root / "depth_undistorted").mkdir()
    for scene in SCENES:
        (root / CORNELL_PREFIX / scene / "dense0/depths").rename(root / "depth_undistorted" / scene)
        entries, overlap = entries_with_a_hole(root, scene)
        np.savez_compressed(root / "scene_info" / scene, **entries, overlap_matrix=overlap)


def as_loftr(root):
    (indexes := root / "megadepth_indices/scene_info_0.1_0.7").mkdir(parents=True)
    for scene in SCENES:
        (root / "Undistorted_SfM" / scene / "images").rename(root / CORNELL_PREFIX / scene / "dense0/imgs")
        entries, overlap = entries_with_a_hole(root, scene)
        pairs = [(pair, overlap[tuple(pair)], np.zeros(4)) for pair in np.argwhere(overlap > 0)]
        (indexes / f"{scene}_0.5_0.7.npz").write_bytes(pickle.dumps({**entries, "pair_infos": pairs}))
    shutil.rmtree(root / "scene_info")


def as_loftr_without_the_prefix(root):
    as_loftr(root)
    (root / CORNELL_PREFIX).rename(root / "MegaDepth_v1")


def colour_error(pair):
    known = pair.warp.isfinite().all(dim=2)
    moved = sample(pair.second[None].float(), pair.warp[known][None])[0]
    return (moved - pair.first.permute(1, 2, 0)[known]).abs().mean()


@pytest.mark.parametrize("convert", [as_glue_factory, as_loftr, as_loftr_without_the_prefix])
def test_every_layout_gives_the_same_pairs(original, root, convert):
    convert(root)
    found, expected = survey(root), survey(original)
    assert not found.missing
    assert [(scene.name, len(scene.pairs)) for scene in found.scenes] == [("0015", 12), ("9000", 12)]
    pairs = [photo_pairs(Random(0), result.scenes[1], 64)[0][:3] for result in (found, expected)]
    torch.testing.assert_close(*pairs, equal_nan=True)


@pytest.mark.parametrize("seed", range(4))
def test_the_warp_lines_the_crops_up_better_than_half_a_pixel_off(original, seed):
    pair = photo_pairs(Random(seed), survey(original).scenes[1], 192, count=2)[seed % 2]
    assert pair.warp.isfinite().float().mean() > 0.3
    for shift in torch.tensor([[0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]]):
        assert colour_error(pair) < colour_error(pair._replace(warp=(pair.warp + shift).clamp(0, 191)))


def test_depth_warping_by_hand():
    intrinsics = torch.tensor([[100.0, 0, 20], [0, 100, 15], [0, 0, 1]])
    near, far, backed_off = torch.full((30, 40), 2.0), torch.full((30, 40), 4.0), torch.eye(4)
    backed_off[2, 3], near[5, 5], far[15:, :20] = 2, torch.nan, 1
    points = torch.tensor([[29.5, 8.5], [5, 5], [9.5, 24.5]])  # seen, without depth, and hidden
    depths = sample(near[None, None], points[None])[0]
    warped = warp_by_depth(points, depths, Camera(intrinsics, torch.eye(4)), Camera(intrinsics, backed_off), far)
    torch.testing.assert_close(warped, torch.tensor([[24.5, 11.5], *[[torch.nan] * 2] * 2]), equal_nan=True)


def test_a_point_across_an_edge_in_depth_has_no_partner():
    warp = torch.zeros(1, 4, 4, 2)
    warp[:, :, 2:] = 30
    assert follow(warp, torch.tensor([[[0.5, 1.5], [1.5, 1.5]]]))[0, :, 0].isfinite().tolist() == [True, False]


def test_pairs_are_chosen_by_overlap(original):
    found = survey(original, overlap=(0.75, 1))
    assert (found.scenes, len(found.without_pairs)) == ([], 2)


def test_test_scenes_and_unclean_ones_are_kept_out_of_training(root):
    for name in ("1589", "0860"):
        shutil.copy(root / "scene_info/9000.npz", root / f"scene_info/{name}.npz")
    (data := MixedData(root)).setup("fit")
    assert [scene.name for scene in data.training_set.scenes] == ["9000"]
    assert [scene.name for scene in data.validation_set.scenes] == ["0015"]
    (root / "scene_info/9000.npz").unlink()
    with pytest.raises(D2FasterError, match="3 scenes are held out"):
        data.setup("fit")


def test_epochs_are_redrawn_from_the_seed_at_the_configured_ratio(original):
    def epoch(number, seed=0):
        data = MixedData(original, screen_share=0.25, crop_size=32, batch_size=24, pairs_per_epoch=24, seed=seed)
        data.setup("fit")
        (loader := data.train_dataloader()).sampler.set_epoch(number)
        return next(iter(loader))

    first, again, others = epoch(0), epoch(0), [epoch(1), epoch(0, seed=1)]
    assert first["first"].equal(again["first"])
    assert not any(first["first"].equal(other["first"]) for other in others)
    assert 0.1 < torch.cat([batch["repetitive"] for batch in (first, *others)]).float().mean() < 0.4


def test_each_worker_decodes_two_photos_for_two_different_crops(original, monkeypatch):
    decoded = []
    monkeypatch.setattr(mixed_data, "photo_pairs", lambda *given: decoded.append(1) or photo_pairs(*given))
    (data := MixedData(original, screen_share=0, crop_size=32)).setup("fit")
    data.training_set.sharing = mixed_data.Sharing(ranks=2, workers=3, batch_size=4)
    second_rank = np.arange(1, 2 * 3 * 32, 2)
    third_worker = second_rank.reshape(-1, 4)[2::3].ravel().tolist()
    assert len({data.training_set[number]["first"].numpy().tobytes() for number in third_worker}) == 32
    assert len(decoded) == 16


def test_a_crop_may_be_larger_than_its_photos(original):
    (pair,) = photo_pairs(Random(0), survey(original).scenes[1], 400)
    assert pair.warp[360:].isnan().all() and colour_error(pair) < 10


def test_missing_files_are_listed_before_training(root, capsys):
    assert main(["check-data", str(root)]) == 0
    gone = root / "Undistorted_SfM/9000/images/1.jpg", root / CORNELL_PREFIX / "9000/dense0/depths/2.h5"
    for path in gone:
        path.unlink()
    assert main(["check-data", str(root)]) == 1
    printed = capsys.readouterr().out
    assert all(f"{path}: missing" in printed for path in gone)
    with pytest.raises(D2FasterError, match=r"1\.jpg: missing.*2\.h5: missing"):
        MixedData(root).setup("fit")
    (data := MixedData(root, skip_missing=True)).setup("fit")
    assert data.training_set.scenes[0].pairs.tolist() == [[0, 3], [3, 0]]


def test_depth_of_another_size_is_explained(root):
    scene = survey(root).scenes[1]
    with h5py.File(scene.photos[0].depth, "w") as file:
        file["depth"] = np.ones((10, 10))
    with pytest.raises(D2FasterError, match=r"0\.h5: is not the size"):
        photo_pairs(Random(0), replace(scene, pairs=np.array([[0, 1]])), 64)


def test_generated_scenes_never_land_in_a_real_download(root):
    (root / "generated.txt").unlink()
    with pytest.raises(D2FasterError, match="not empty"):
        write_scenes(root, 2)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_numpy_data_reads_in_every_pickle_protocol(protocol, tmp_path):
    entries = {"a": np.arange(6.0).reshape(2, 3).T, "b": [(np.int64(3), np.float32(0.5), np.str_("é"), None)]}
    (path := tmp_path / "index.npz").write_bytes(pickle.dumps(entries, protocol))
    np.testing.assert_equal(read_index(path, "ab"), entries)


@pytest.mark.parametrize("zipped", [False, True])
def test_an_index_cannot_run_code(zipped, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    path, entries = tmp_path / "0001.npz", {"poses": np.array([Trap()], object)}
    np.savez(path, **entries) if zipped else path.write_bytes(pickle.dumps(entries))
    with pytest.raises(D2FasterError, match="only NumPy data"):
        read_index(path, ["poses"])
    assert not (tmp_path / "ran").exists()
