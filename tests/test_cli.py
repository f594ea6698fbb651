import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from d2faster import Box
from d2faster.cli import main
from d2faster.drawing import MARK
from d2faster.synthetic.sample import sample_screens

ROOT = Path(__file__).parent.parent


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_json_has_a_line_for_each_screen(files, scene, capsys):
    assert main(["locate", *files, "--json"]) == 1
    found, absent = map(json.loads, capsys.readouterr().out.splitlines())
    (match,) = found["matches"]
    assert found["screen"] == files[1]
    assert Box(*match["box"]).iou(scene[2]) > 0.9
    assert match["center"] == list(Box(*match["box"]).center)
    assert absent == {"screen": files[2], "matches": []}


def test_infer_is_the_locate_command(files, capsys):
    assert main(["locate", *files[:2], "--all"]) == 0
    script = python(ROOT / "infer.py", *files[:2], "--all")
    assert (script.returncode, script.stdout) == (0, capsys.readouterr().out)


def test_a_bad_screen_costs_one_line_and_not_the_others(files, capsys):
    assert main(["locate", files[0], "missing.png", files[1]]) == 2
    printed = capsys.readouterr()
    assert printed.err == "d2faster: error: missing.png: No such file or directory\n"
    assert "score" in printed.out


@pytest.mark.parametrize("option", [["--model", "nope"], ["--device", "nope"], ["--region", "9999", "0", "5", "5"]])
def test_a_bad_option_is_one_line(files, capsys, option):
    assert main(["locate", *files[:2], *option]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert option[1] in line


def test_draw_marks_the_match_and_numbers_several_screens(files, scene, tmp_path):
    main(["locate", *files, "--draw", str(tmp_path / "out.png")])
    marked, unmarked = ((np.asarray(Image.open(tmp_path / f"out-{n}.png")) == MARK).all(axis=2) for n in (1, 2))
    assert Box.around(np.argwhere(marked)[:, ::-1]).iou(scene[2].padded(6)) > 0.9
    assert not scene[2].crop(marked).any()
    assert not unmarked.any()


def test_draw_never_overwrites_an_input(files):
    before = Path(files[1]).read_bytes()
    assert main(["locate", *files[:2], "--draw", files[1]]) == 2
    assert Path(files[1]).read_bytes() == before


@pytest.mark.parametrize("name", ["登录", "caf\udce9"], ids=["chinese", "undecodable"])
def test_a_name_that_the_output_cannot_encode_is_escaped(files, monkeypatch, name):
    path = Path(files[1]).with_stem(name)
    for arguments in (["demo", "--out", str(path)], ["locate", str(path), str(path), str(path)]):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), "cp1252", write_through=True))
        assert main(arguments) == 0
        assert ascii(name)[1:-1].encode() in output.getvalue()


def test_the_demo_finds_the_right_button(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path / "demo.png")]) == 0
    _, dark, widget = sample_screens()
    x, y = map(int, capsys.readouterr().out.split("center (")[1].split(")")[0].split(","))
    assert np.allclose((x, y), dark.boxes[widget].center, atol=5)
    assert Image.open(tmp_path / "demo.png").height == 720


def test_help_imports_no_numerical_library():
    imports = python("-X", "importtime", "-m", "d2faster", "--help").stderr
    assert "d2faster.cli" in imports
    assert not any(name in imports for name in ("numpy", "cv2", "onnxruntime", "torch"))


def test_without_torch_export_gives_the_install_command():
    code = "import sys; sys.modules['torch'] = None; from d2faster.cli import main; sys.exit(main(sys.argv[1:]))"
    result = python("-c", code, "export", "--format", "onnx", "--out", "unused.onnx")
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert 'pip install ".[torch]"' in line
