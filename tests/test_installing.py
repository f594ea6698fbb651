"""What pip installs, and what it leaves alone."""

import json
import runpy
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
PEERS_PYTHON = ROOT / ".peers" / "bin" / "python"
LINUX = {"sys_platform": "linux", "platform_machine": "x86_64"}


def environment(folder, **wheels):
    """The interpreter of a new one that has a cv2, as if from these wheels."""
    venv.create(folder, symlinks=True)
    (site,) = folder.rglob("site-packages")
    (site / "cv2.py").touch()
    for name, version in wheels.items():
        (record := site / f"{name}-{version}.dist-info").mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    return next(folder.glob("[bS]*/python*"))


def opencv_for(python):
    return subprocess.run([python, ROOT / "hatch_build.py"], capture_output=True, text=True, check=False)


def names(requirements, platform=LINUX):
    parsed = map(Requirement, requirements)
    return {each.name for each in parsed if not each.marker or each.marker.evaluate(platform | {"extra": ""})}


def test_pip_asks_for_no_other_opencv_than_a_pyautogui_user_has(tmp_path):
    python = environment(tmp_path / "venv", opencv_python="4.14.0.94")
    dry_run = ["install", "--quiet", "--dry-run", "--no-deps", "--report", tmp_path / "report.json", ROOT]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *dry_run], check=True)
    (project,) = json.loads((tmp_path / "report.json").read_text("utf-8"))["install"]
    assert [line for line in project["metadata"]["requires_dist"] if "opencv" in line] == ["opencv-python>=4.6.0.66"]
    assert "rapidocr<3.10,>=3.9; extra == 'all'" in project["metadata"]["requires_dist"]


@pytest.mark.skipif(not PEERS_PYTHON.exists(), reason="needs Airtest's venv: make .peers/installed")
def test_airtests_opencv_is_as_it_was():
    program = """
import cv2, d2faster
from importlib.metadata import packages_distributions
assert packages_distributions()["cv2"] == ["opencv-contrib-python"] and cv2.__version__ == "4.6.0"
assert cv2.xfeatures2d.BriefDescriptorExtractor_create()
"""
    subprocess.run([PEERS_PYTHON, "-c", program], check=True)


@pytest.mark.parametrize(
    ("wheels", "required"),
    [
        ({"opencv_contrib_python": "4.6.0.66"}, ["opencv-contrib-python>=4.6.0.66", "numpy<2"]),
        ({"opencv_python_headless": "4.10.0.84"}, ["opencv-python-headless>=4.6.0.66"]),
        ({"opencv_contrib_python_headless": "5.1.0.95+cuda"}, ["opencv-contrib-python-headless>=4.6.0.66"]),
        ({}, []),
    ],
    ids=["airtest", "server", "own wheel", "system package"],
)
def test_any_existing_opencv_is_the_one_required(tmp_path, wheels, required):
    answer = opencv_for(environment(tmp_path, **wheels))
    assert (answer.returncode, answer.stdout.splitlines()) == (0, required)


def test_an_opencv_that_is_too_old_stops_the_install_and_is_not_replaced(tmp_path):
    answer = opencv_for(environment(tmp_path, opencv_contrib_python="4.5.5.64"))
    assert answer.returncode and 'pip install "opencv-contrib-python==4.6.0.66"' in answer.stderr


def test_without_opencv_only_linux_gets_the_headless_wheel(tmp_path):
    python = environment(tmp_path)
    next(tmp_path.rglob("cv2.py")).unlink()
    required = opencv_for(python).stdout.splitlines()
    assert names(required) == {"opencv-python-headless"}
    assert (
        names(required, {"sys_platform": "win32"}) == names(required, {"sys_platform": "darwin"}) == {"opencv-python"}
    )


def test_the_text_extra_brings_no_second_opencv():
    hook = runpy.run_path(str(ROOT / "hatch_build.py"))
    rapidocr_for = hook["rapidocr_for"]
    assert rapidocr_for(["opencv-contrib-python>=4.6.0.66", "numpy<2"]) == rapidocr_for([]) == []
    assert len(rapidocr_for(["opencv-python>=4.6.0.66", "opencv-python-headless>=4.6.0.66"])) == 1
    assert rapidocr_for(hook["DEFAULT"]) == [
        "rapidocr>=3.10,<3.11; sys_platform == 'linux'",
        "rapidocr>=3.9,<3.10; sys_platform != 'linux'",
    ]


@pytest.fixture(scope="module")
def extras():
    return ProjectMetadata(str(ROOT), PluginManager()).core.optional_dependencies


@pytest.mark.parametrize(
    ("system", "machine", "has_wheel"),
    [
        ("linux", "x86_64", True),
        ("win32", "AMD64", True),
        ("darwin", "arm64", True),
        ("linux", "aarch64", False),
        ("win32", "ARM64", False),
    ],
)
def test_pydegensac_comes_unasked_only_where_it_has_a_wheel(extras, system, machine, has_wheel):
    platform = {"sys_platform": system, "platform_machine": machine}
    for extra in ("torch", "all", "dev"):
        assert ("pydegensac" in names(extras[extra], platform)) == has_wheel


@pytest.mark.parametrize(
    ("package", "extra", "arguments"),
    [
        ("h5py", "features", ["extract", "screen.png", "--model=screen", "--out", "features.h5"]),
        ("scipy", "features", ["extract", "screen.png", "--model=screen", "--format", "mat"]),
        ("pydegensac", "degensac", ["match", "screen.png", "screen.png", "--estimator", "degensac"]),
    ],
)
def test_feature_files_and_degensac_need_no_pytorch(extras, files, tmp_path, package, extra, arguments):
    def run_without(missing):
        code = f"import sys; sys.modules[{missing!r}] = None; from d2faster.cli import main; sys.exit(main())"
        command = [sys.executable, "-c", code, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert package in names(extras[extra]) and "torch" not in names(extras[extra])
    assert f'pip install ".[{extra}]"' in run_without(package).stderr
    pytest.importorskip(package)
    assert run_without("torch").returncode == 0
