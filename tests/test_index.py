import json
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from random import Random

import cv2
import numpy as np
import pytest
from PIL import Image
from screens import ASSETS, painting, shoot

from d2faster import D2FasterError, ImageIndex
from d2faster.cli import main
from d2faster.geometry import Box, rotation, transform_points, translation
from d2faster.retrieval.settings import Ranking, Settings
from d2faster.synthetic.layout import random_page

COUNT = 12


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def library(folder, seeds, size=(150, 200)):
    return [save(folder / f"{seed:03}.png", painting(seed, *size)) for seed in seeds]


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return library(tmp_path_factory.mktemp("library"), range(COUNT))


@pytest.fixture
def index(paths, tmp_path):
    with ImageIndex(tmp_path / "index") as index:
        index.add(paths)
        yield index


def pasted(seed, matrix):
    pixels = painting(900, 360, 420)
    return cv2.warpPerspective(painting(seed, 150, 200), matrix, (420, 360), pixels, borderMode=cv2.BORDER_TRANSPARENT)


@pytest.mark.parametrize(
    "matrix", [translation(150, 30) @ rotation(40), np.array([[1.6, 0, 20], [0, 1.6, 50], [0, 0, 1]])]
)
def test_a_copy_is_named_and_placed(index, paths, matrix):
    best, *others = index.query(pasted(3, matrix))
    assert (best.path, best.verified) == (paths[3], True)
    np.testing.assert_allclose(best.corners, transform_points(matrix, Box(0, 0, 200, 150).corners) + 0.5, atol=2)
    assert not any(other.verified for other in others)


def test_a_faint_copy_is_found_on_a_busy_background(tmp_path):
    faint = [100 + cv2.GaussianBlur(painting(seed, 120, 160), (0, 0), 1) // 5 for seed in range(4)]
    queries = [painting(900, 420, 560) for _ in range(2)]
    queries[0][200:320, 100:260], queries[1][200:320, 100:260] = faint[0], faint[3]
    with ImageIndex(tmp_path / "index") as index:
        index.add(files := [save(tmp_path / f"{number}.png", pixels) for number, pixels in enumerate(faint[:3])])
        (best,), stranger = (index.query(pixels, top=1) for pixels in queries)
    assert (best.path, stranger) == (files[0], [])
    np.testing.assert_allclose(best.corners, Box(100, 200, 160, 120).corners + 0.5, atol=2)


def test_a_stranger_has_no_match(index):
    assert index.query(painting(500)) == []
    nearest = index.query(painting(500), nearest=True, top=3)
    assert [result.verified for result in nearest] == [False] * 3


@pytest.mark.parametrize("method", ["fused", "words", "codes", "cosine"])
@pytest.mark.parametrize("settings", [Settings(), Settings("plain-sift", "flat", 300, "mean"), Settings("screen")])
def test_every_setting_finds_a_crop(paths, tmp_path, settings, method):
    with ImageIndex(tmp_path / "index", settings) as index:
        index.add(paths[:6])
        (best,) = index.query(painting(4, 150, 200)[4:, 8:], top=1, ranking=Ranking(method))
    assert (best.path, best.verified) == (paths[4], True)


def test_a_screen_is_named_from_another_device_and_theme(tmp_path):
    pages = [random_page(Random(seed), ASSETS, 360, 640) for seed in range(6)]
    for number, page in enumerate(pages[:5]):
        save(tmp_path / "known" / f"screen{number}" / "shot.png", shoot(page).pixels)
    with ImageIndex(tmp_path / "index") as index:
        index.add(tmp_path / "known", labels=True)
        answers = [index.query(shoot(page, 2.6, 411, dark=True).pixels, top=1) for page in pages]
    assert [[result.label for result in results] for results in answers] == [*([f"screen{n}"] for n in range(5)), []]


def test_adding_again_adds_nothing_and_a_changed_file_replaces_itself(tmp_path):
    files = library(tmp_path / "images", range(3))
    with ImageIndex(tmp_path / "index") as index:
        index.add(files)
        before = index.info()
        again = index.add([tmp_path / "images", files[0]])
        assert (again.added, again.unchanged, index.info()) == (0, 3, before)
        save(files[0], painting(50))
        assert (index.add(files).added, index.info()["images"]) == (1, 3)
        assert index.query(painting(50))[0].path == files[0]
        assert index.query(painting(0, 150, 200)) == []


def test_a_small_start_grows_without_its_original_files(tmp_path):
    with ImageIndex(tmp_path / "index") as index:
        index.add(first := library(tmp_path / "first", range(3)))
        words = index.info()["words"]
        shutil.rmtree(tmp_path / "first")
        index.add(library(tmp_path / "later", range(3, 30)))
        assert index.info()["words"] > 6 * words
        assert index.query(pasted(1, translation(40, 60)))[0].path == first[1]
        assert index.preview(first[1]).shape == (150, 200, 3)


def test_removing_is_all_or_nothing(index, paths):
    with pytest.raises(D2FasterError, match="not in the index"):
        index.remove([paths[0], "unknown.png"])
    assert index.query(paths[0])[0].path == paths[0]
    assert index.remove(paths[0]) == 1
    assert index.query(paths[0]) == []
    assert index.remove(paths[0].parent) == COUNT - 1
    assert index.query(paths[1], nearest=True) == index.duplicates() == []


def test_images_without_features(tmp_path):
    plain = [save(tmp_path / f"{level}.png", np.full((60, 80, 3), level, np.uint8)) for level in (20, 200)]
    with ImageIndex(tmp_path / "index") as index:
        index.add([*plain, save(tmp_path / "dot.png", np.zeros((1, 1, 3), np.uint8))])
        assert index.query(np.full((120, 160, 3), 200, np.uint8), top=1)[0].path == plain[1]
        assert index.query(painting(0)) == []
        index.add(library(tmp_path, [1]))
        assert index.query(np.full((120, 160, 3), 90, np.uint8)) == []
        assert index.duplicates() == []


def test_duplicates_groups_copies_and_nothing_else(index, paths, tmp_path):
    original = painting(2, 150, 200)
    copies = [
        save(tmp_path / "large.jpg", cv2.resize(original, (400, 300))),
        save(tmp_path / "cropped.png", original[10:, 20:]),
        save(tmp_path / "turned.png", np.rot90(original)),
    ]
    twin = shutil.copy(paths[7], tmp_path / "twin.png")
    index.add([*copies, twin])
    assert sorted(map(set, index.duplicates()), key=len) == [{paths[7], twin}, {paths[2], *copies}]


def test_a_killed_add_loses_nothing_and_queries_go_on_meanwhile(index, paths, tmp_path):
    later = library(tmp_path / "later", range(100, 260), (100, 120))
    with subprocess.Popen([sys.executable, "-m", "d2faster", "index", "add", index.path, tmp_path / "later"]) as adding:
        while index.info()["images"] < COUNT + 40:
            assert index.query(paths[5], top=1)[0].path == paths[5]
            assert adding.poll() is None
            time.sleep(0.02)
        adding.kill()
    kept = index.info()["images"] - COUNT
    assert 40 <= kept < len(later)
    assert index.add(later).added == len(later) - kept
    assert [index.query(path, top=1)[0].path for path in (paths[0], later[0], later[-1])] == [
        paths[0],
        later[0],
        later[-1],
    ]


def test_threads_share_an_index(index, paths):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(index.query, paths)) == list(map(index.query, paths))


def test_a_file_that_is_no_index_is_left_alone(paths, tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE notes (text)")
    for path in (tmp_path / "other.db", shutil.copy(paths[0], tmp_path / "picture.png")):
        before = path.read_bytes()
        with pytest.raises(D2FasterError, match=path.name):
            ImageIndex(path).add(paths[:1])
        assert path.read_bytes() == before


def test_a_later_format_and_other_settings_are_refused(index, paths):
    with pytest.raises(D2FasterError, match="other settings"):
        ImageIndex(index.path, Settings(code="mean")).add(paths[:1])
    with closing(sqlite3.connect(index.path)) as raw:
        raw.execute("PRAGMA user_version = 99")
    with pytest.raises(D2FasterError, match="upgrade"):
        ImageIndex(index.path).info()


def test_querying_a_missing_index_creates_none(paths, tmp_path):
    with suppress(D2FasterError):
        ImageIndex(tmp_path / "index").query(paths[0])
    assert list(tmp_path.iterdir()) == []


def test_the_commands(tmp_path, capsys):
    files, index = library(tmp_path / "그림 'a'" / "cats", range(3)), str(tmp_path / "index")
    (broken := files[0].with_name("broken.png")).write_text("no image")
    assert main(["index", "add", index, str(files[0].parent.parent), "--labels"]) == 2
    assert str(broken) in capsys.readouterr().err

    stranger, picture = save(tmp_path / "stranger.png", painting(77)), tmp_path / "out.png"
    assert main(["index", "query", index, str(files[1]), str(stranger), "--json", "--top=2", f"--draw={picture}"]) == 1
    found, absent = map(json.loads, capsys.readouterr().out.splitlines())
    assert (found["query"], len(found["results"])) == (str(files[1]), 2)
    assert (found["results"][0]["path"], found["results"][0]["label"]) == (str(files[1]), "cats")
    assert absent == {"query": str(stranger), "results": []}
    assert Image.open(tmp_path / "out-1.png").width > Image.open(tmp_path / "out-2.png").width

    assert main(["index", "remove", index, str(files[2])]) == main(["index", "duplicates", index]) == 0
    assert capsys.readouterr().out == "removed 1\n0 groups\n"
    assert main(["index", "info", index, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["images"] == 2


def test_both_protocols(tmp_path, capsys):
    for seed in range(4):
        for view in range(3):
            save(tmp_path / "views" / str(seed) / f"{view}.png", painting(seed, 150, 220)[:, 10 * view :][:, :200])
    for folder, seeds in (("originals", range(4)), ("backgrounds", [20]), ("strangers", [30])):
        library(tmp_path / folder, seeds)
    for folder in ("views", "originals"):
        main(["index", "add", str(tmp_path / f"{folder}.index"), str(tmp_path / folder), "--labels"])
    capsys.readouterr()
    assert main(["evaluate", "classes", str(tmp_path / "views.index"), "--penalties=3", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert [scores[name]["query_left_out"] for name in ("fused", "arc 3")] == [3, 3]
    others = [f"--{folder}={tmp_path / folder}" for folder in ("backgrounds", "strangers")]
    assert main(["evaluate", "copies", str(tmp_path / "originals.index"), *others, "--side=2", "--json"]) == 0
    fused = json.loads(capsys.readouterr().out)["fused"]
    assert [fused[name] for name in ("crop", "rotation", "scale", "no_match")] == [1, 1, 1, 1]
