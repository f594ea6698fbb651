import subprocess
import sys
import threading
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from PIL import Image
from screens import painting

from d2faster import D2FasterError, FeatureExtractor
from d2faster.cli import main
from d2faster.features import extraction
from d2faster.features.extraction import extract_to_files
from d2faster.image_lists import named_images

NAMES = ("a.png", "night/a.png", "night/버튼 1.PNG")
OUTPUTS = {"npz": [], "mat": ["--format", "mat"], "hloc": ["--out", "features.h5"]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("images/night").mkdir(parents=True)
    for seed, name in enumerate(NAMES):
        Image.fromarray(painting(seed, 90, 120)).save(f"images/{name}")


def extract(capsys, *options):
    status = main(["extract", "images", *options])
    printed = capsys.readouterr()
    return status, printed.out + printed.err


@pytest.mark.parametrize(("file_format", "read"), [("npz", np.load), ("mat", scipy.io.loadmat)])
def test_d2net_files_lie_beside_the_images(file_format, read, capsys):
    assert extract(capsys, *OUTPUTS[file_format])[0] == 0
    for name in NAMES:
        stored, expected = read(f"images/{name}.d2-net"), FeatureExtractor().extract(f"images/{name}")
        assert {key for key in stored if not key.startswith("__")} == {"keypoints", "scores", "descriptors"}
        assert stored["keypoints"].shape[1] == 3
        for key in ("keypoints", "scores", "descriptors"):
            np.testing.assert_array_equal(stored[key].squeeze(), getattr(expected, key), strict=True)


def test_sift_is_extracted_best_first_and_not_mixed_with_other_features(capsys):
    assert extract(capsys, "--model", "sift", "--top-k", "30")[0] == 0
    stored = np.load("images/a.png.d2-net")
    assert stored["descriptors"].shape == (30, 128) and (np.diff(stored["scores"]) <= 0).all()
    assert "already done 3" in extract(capsys, "--model", "sift", "--top-k", "30")[1]
    assert extract(capsys, "--model", "sift")[0] == 2


def test_the_hloc_file(capsys):
    extract(capsys, *OUTPUTS["hloc"], "--max-edge", "60")
    with h5py.File("features.h5") as file:
        for name in NAMES:
            expected = FeatureExtractor(max_edge=60).extract(f"images/{name}")
            np.testing.assert_array_equal(file[name]["keypoints"], expected.points)
            np.testing.assert_array_equal(file[name]["descriptors"], expected.descriptors.T)
            np.testing.assert_array_equal(file[name]["scores"], expected.scores)
            assert (list(file[name]["image_size"]), file[name]["keypoints"].attrs["uncertainty"]) == ([120, 90], 2)
    assert sorted(path.name for path in Path().iterdir()) == ["features.h5", "images"]


def test_hloc_ignores_exif_orientation_as_colmap_does(capsys):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(painting(0, 90, 120)).save("images/turned.jpg", exif=exif)
    extract(capsys, *OUTPUTS["hloc"])
    with h5py.File("features.h5") as file:
        assert list(file["turned.jpg/image_size"]) == [120, 90]


@pytest.mark.parametrize("file_format", OUTPUTS)
def test_a_second_run_does_only_what_is_left_or_changed(file_format, capsys):
    out = Path("features.h5") if file_format == "hloc" else None
    next(extract_to_files(named_images([Path("images")]), FeatureExtractor(), file_format, out))  # and no further
    assert "extracted 2, already done 1" in extract(capsys, *OUTPUTS[file_format])[1]
    Image.fromarray(painting(9, 90, 120)).save("images/a.png")
    consent = ["--overwrite"] if out else []
    assert "extracted 1, already done 2" in extract(capsys, *OUTPUTS[file_format], *consent)[1]
    assert "extracted 0, already done 3" in extract(capsys, *OUTPUTS[file_format])[1]


@pytest.mark.parametrize("file_format", OUTPUTS)
def test_features_from_other_settings_are_neither_kept_nor_lost_silently(file_format, capsys):
    extract(capsys, *OUTPUTS[file_format])
    status, printed = extract(capsys, *OUTPUTS[file_format], "--top-k", "5")
    assert status == 2 and "--overwrite" in printed
    assert "extracted 3" in extract(capsys, *OUTPUTS[file_format], "--top-k", "5", "--overwrite")[1]


@pytest.mark.parametrize("out", [["--out", "out/f.h5"], ["--out", "out"], ["--out", "out", "--format", "mat"]])
def test_a_different_image_of_the_same_name_replaces_nothing(out, capsys):
    def stored():
        return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}

    assert main(["extract", "images/a.png", *out]) == 0
    before = stored()
    assert main(["extract", "images/night", *out]) == 2
    assert "a.png, already have features from a different image" in capsys.readouterr().err
    assert stored() == before
    assert main(["extract", "images/night", *out, "--root", "images"]) == 0
    Path("images").rename("moved")
    assert main(["extract", "moved", *out]) == 0
    assert "extracted 0, already done 3" in capsys.readouterr().out


def test_a_merge_that_was_killed_is_finished_and_leaves_nothing():
    arguments = ["extract", "images", *OUTPUTS["hloc"]]
    dying = "import os, h5py, d2faster.cli as c; h5py.Group.create_group = lambda *_: os._exit(9); c.main()"
    assert subprocess.run([sys.executable, "-c", dying, *arguments], check=False).returncode == 9
    assert list(Path().glob(".*.partial"))
    assert main(arguments) == 0
    assert sorted(path.name for path in Path().iterdir()) == ["features.h5", "images"]
    with h5py.File("features.h5") as file:
        assert all(len(file[name]["scores"]) for name in NAMES)


def test_the_next_image_is_read_while_one_is_extracted(monkeypatch):
    second_is_read, load, extractor = threading.Event(), extraction.load_image, FeatureExtractor()

    def noting(path, *arguments, **options):
        if path == Path("images", NAMES[1]):
            second_is_read.set()
        return load(path, *arguments, **options)

    monkeypatch.setattr(extraction, "load_image", noting)
    monkeypatch.setattr(
        extractor, "extract", lambda pixels: second_is_read.wait(30) and FeatureExtractor.extract(extractor, pixels)
    )
    assert list(extract_to_files(named_images([Path("images")]), extractor, "npz", None)) == [True] * 3


def test_another_programs_features_survive(capsys):
    Path("images/a.png.d2-net").write_bytes(b"theirs")
    assert extract(capsys)[0] == 2
    assert Path("images/a.png.d2-net").read_bytes() == b"theirs"
    with h5py.File("features.h5", "w") as file:
        file["theirs.jpg/scores"] = [1.0]
    assert extract(capsys, *OUTPUTS["hloc"])[0] == 0
    with h5py.File("features.h5") as file:
        assert set(file) == {"a.png", "night", "theirs.jpg"}


def test_an_unreadable_image_is_reported_and_skipped(capsys):
    Path("images/broken.jpg").write_text("no picture")
    status, printed = extract(capsys, "--out", "out")
    assert status == 2 and "broken.jpg" in printed
    assert sorted(Path("out").rglob("*.d2-net")) == [Path("out", f"{name}.d2-net") for name in NAMES]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("place", "prefix"), [("images/list.txt", ""), ("images/list.txt", "images/")])
def test_lists_as_people_save_them(encoding, place, prefix):
    text = f'# chosen\r\n{prefix}a.png \r\n\r\n"{prefix}night\\버튼 1.PNG"\r\n{prefix}a.png'
    Path(place).write_bytes(text.encode(encoding))
    assert named_images([Path(place)]) == {prefix + name: Path("images", name) for name in NAMES[::2]}


def test_a_list_that_could_mean_two_things_is_refused():
    Path("a.png").touch()
    (path := Path("images/list.txt")).write_text("a.png")
    with pytest.raises(D2FasterError, match="--root"):
        named_images([path])
    assert named_images([path], Path("images")) == {"a.png": Path("images/a.png")}


def test_names_never_climb_out_of_the_output_folder():
    (path := Path("images/night/list.txt")).write_text(f"../a.png\n{Path('images', NAMES[2]).resolve()}", "utf-8")
    assert list(named_images([path])) == list(NAMES[::2])


@pytest.mark.parametrize(("model", "depth"), [("screen", 32), ("faster-d2net:random", 256)])
@pytest.mark.parametrize("shape", [(1, 1), (5, 900), (20, 20)])
def test_tiny_images_give_arrays_of_the_usual_shapes(model, depth, shape):
    features = FeatureExtractor(model, multiscale=True).extract(np.zeros(shape, np.uint8))
    count = len(features.scores)
    assert (features.keypoints.shape, features.descriptors.shape) == ((count, 3), (count, depth))


def test_a_shrunken_image_has_its_keypoints_in_original_pixels():
    small = painting(0, 90, 120)
    large = FeatureExtractor(max_edge=120).extract(small.repeat(2, axis=0).repeat(2, axis=1))
    np.testing.assert_allclose(large.points, 2 * FeatureExtractor().extract(small).points + 0.5, atol=1e-3)


@pytest.mark.parametrize("size", [(146, 192), (165, 171), (16, 90)])
def test_keypoints_lie_inside_the_image(size):
    points = FeatureExtractor("screen").extract(painting(0, *size)).points
    assert len(points) and (points >= 0).all() and (points <= np.array(size[::-1]) - 1).all()
