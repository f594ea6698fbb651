import json
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image
from screens import painting

from d2faster.cli import main
from d2faster.geometry import rotation, translation
from d2faster.training.megadepth.generated import write_scenes
from d2faster.training.megadepth.scenes import survey


def evaluate(capsys, *arguments):
    assert main(["evaluate", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def write_sequence(folder, homography):
    folder.mkdir()
    picture = painting(0, 200, 260)
    Image.fromarray(picture).save(folder / "1.ppm")
    Image.fromarray(np.roll(picture, (4, 8), axis=(0, 1))).save(folder / "2.jpg", quality=98)
    np.savetxt(folder / "H_1_2", homography)


def write_cases(folder, cases):
    lines = "\r\n".join(json.dumps(case) for case in cases)
    (folder / "cases.jsonl").write_text(lines + "\n\n", encoding="utf-8-sig")


def test_matching_accuracy_counts_matches_within_each_threshold(tmp_path, capsys):
    write_sequence(tmp_path / "i_true", 3 * translation(8, 4))
    write_sequence(tmp_path / "v_off", translation(8, 9.5))
    write_sequence(tmp_path / "v_talent", np.eye(3))
    result = evaluate(capsys, "hpatches", tmp_path, "--no-multiscale", "--plot", tmp_path / "mma.png")
    true, off, overall = (np.array(result[group]["mma"]) for group in ("illumination", "viewpoint", "overall"))
    assert result["overall"]["pairs"] == 2
    assert true[0] > 0.7 and true[6] > 0.9 and off[2] < 0.05 and off[7] > 0.9
    np.testing.assert_allclose(overall, (true + off) / 2, atol=1e-3)
    assert Image.open(tmp_path / "mma.png").width > 500


def test_homographies_are_scored_at_the_corners(tmp_path, capsys):
    write_sequence(tmp_path / "v_off", translation(8, 9.5))
    assert evaluate(capsys, "hpatches", tmp_path, "--model=sift")["overall"]["homography"] == [0] * 5 + [1] * 5


def test_pose_errors_are_in_degrees(tmp_path, capsys):
    write_scenes(tmp_path / "drawn", 0)
    photos = survey(tmp_path / "drawn").scenes[0].photos
    for folder in ("images", "calibration"):
        (tmp_path / folder).mkdir()

    def errors(turn):
        for number, motion in enumerate([np.eye(3), rotation(turn)]):
            shutil.copy(photos[number].image, tmp_path / "images")
            pose = motion @ photos[number].pose[:3]
            with h5py.File(tmp_path / f"calibration/calibration_{number}.h5", "w") as file:
                file.update(K=photos[number].intrinsics, R=pose[:, :3], T=pose[:, 3])
        return evaluate(capsys, "poses", tmp_path, "--model=sift")["overall"]

    true, turned = errors(0), errors(15)
    assert true["rotation"] < 1 and true["auc@10"] > 80
    assert turned["rotation"] == pytest.approx(15, abs=1) and turned["auc@10"] == 0
    (tmp_path / "calibration/calibration_1.h5").unlink()
    assert main(["evaluate", "poses", str(tmp_path)]) == 2
    assert "calibration_1.h5" in capsys.readouterr().err


def test_cases_are_right_missed_or_wrong(files, scene, tmp_path, capsys):
    here, elsewhere = [list(scene[2])], [[0, 0, 50, 50]]
    rows = [("screen", here), ("other", []), ("other", here), ("screen", elsewhere), ("screen", [])]
    cases = [
        {"template": "template.png", "screen": f"{name}.png", "expect": boxes, "group": name} for name, boxes in rows
    ]
    write_cases(tmp_path, cases)
    result = evaluate(capsys, "locate", tmp_path)
    assert [result[key] for key in ("cases", "right", "missed", "wrong")] == [5, 40, 20, 40]
    assert result["groups"]["other"]["right"] == 50
    assert [failure["id"] for failure in result["failures"]] == ["line 3", "line 4", "line 5"]
    assert evaluate(capsys, "locate", tmp_path, "--present")["cases"] == 3


@pytest.mark.parametrize(
    "options",
    [["template"], ["keypoints"], ["keypoints", "--estimator=degensac"], ["keypoints", "--max-edge=300"]],
)
def test_the_baselines_find_an_easy_crop(options, tmp_path, capsys):
    Image.fromarray(painting(0)).save(tmp_path / "a.png")
    Image.fromarray(painting(0)).resize((400, 300)).save(tmp_path / "b.png")
    case = {"source": "a.png", "box": [80, 40, 160, 120], "screen": "b.png", "expect": [[100, 50, 200, 150]]}
    write_cases(tmp_path, [case])
    assert evaluate(capsys, "locate", tmp_path, "--method", *options)["right"] == 100


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"expect": [1, 2, 3, 4]}, "list of boxes"),
        ({"screen": "gone.png"}, "gone.png"),
        ({"box": [0, 0, 9999, 50]}, "reaches outside"),
        ({"screen": None}, "line 1"),
    ],
)
def test_a_bad_case_is_explained(change, cause, files, tmp_path, capsys):
    write_cases(
        tmp_path, [{"source": "screen.png", "box": [0, 0, 9, 9], "screen": "other.png", "expect": [], **change}]
    )
    assert main(["evaluate", "locate", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err
