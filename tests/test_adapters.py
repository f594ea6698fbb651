"""The real Airtest and PyScreeze, at their defaults. Airtest's venv also runs d2faster on NumPy 1 and OpenCV 4.6."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pyscreeze
import pytest
from PIL import Image
from screens import button, page_of, shoot

from d2faster import Box
from d2faster.automation.pyautogui import install

PEERS = Path(__file__).parent.parent / ".peers" / "bin"
PAGE = page_of(button("Delete item 2", 100), button("Delete item 1", 200), button("Delete item 1", 400))
SCRIPT = """
import json
from airtest import aircv
from airtest.core.api import *
from airtest.core.device import Device

class Phone(Device):
    uuid, taps = "fake", []

    def snapshot(self, *arguments, **options):
        return aircv.imread("screen.png")

    def touch(self, position, **options):
        self.taps.append(position)

auto_setup(__file__)
G.add_device(Phone())
ST.CVSTRATEGY, ST.FIND_TIMEOUT_TMP = ["tpl", "sift"], 0
recorded = {"record_pos": (0, 0.222), "resolution": (1080, 1920)}
touch(Template("one.png", **recorded))
touch(Template("one.png", record_pos=(0, -0.333), resolution=(1080, 1920), target_pos=3, threshold=0.9999))
assert_not_exists(Template("three.png", **recorded))
assert_not_exists(Template("one.png", rgb=True))
assert find_all(Template("three.png")) is None
touch(Template("one.png"))
assert_exists(Template("three.png", threshold=0.6))
assert_exists(Template("flat.png"))
try:
    wait(Template("three.png"), timeout=0.01)
except TargetNotFoundError as error:
    failure = str(error)
found = {name: find_all(Template(f"{name}.png")) for name in ("one", "lower")}
json.dump({"taps": Phone.taps, "failure": failure, **found}, open("result.json", "w"))
"""


@pytest.mark.skipif(not (PEERS / "airtest").exists(), reason="needs Airtest's venv: make .peers/installed")
def test_an_unchanged_air_script_and_airtests_report(tmp_path):
    (script := tmp_path / "delete.air").mkdir()
    (script / "delete.py").write_text(SCRIPT)
    screen = shoot(PAGE, dark=True)
    screen.pixels = screen.pixels.copy()
    screen.box(2).crop(screen.pixels)[1, 1] += 40  # so that only the lower twin has the pixels of its crop
    Image.fromarray(screen.pixels).save(tmp_path / "screen.png")
    Image.fromarray(screen.crop(2)).save(script / "lower.png")
    Image.fromarray(screen.pixels[:9, :9]).save(script / "flat.png")
    for name, text in (("one", "Delete item 1"), ("three", "Delete item 3")):
        Image.fromarray(shoot(page_of(button(text, 100)), 3).crop(0)).save(script / f"{name}.png")
    subprocess.run([PEERS / "d2faster", "airtest", "run", script, "--log", "logs"], cwd=tmp_path, check=True)

    result, upper, lower = json.loads((tmp_path / "result.json").read_text()), screen.box(1), screen.box(2)
    np.testing.assert_allclose(result["taps"], [lower.center, (upper.right, upper.y), upper.center], atol=4)
    for name, boxes in (("one", (upper, lower)), ("lower", (lower, upper))):
        np.testing.assert_allclose([found["result"] for found in result[name]], [box.center for box in boxes], atol=4)
    assert result["lower"][0]["confidence"] == 1 > result["lower"][1]["confidence"]

    report = [PEERS / "airtest", "report", script, "--log_root", "logs", "--outfile", "report.html"]
    subprocess.run(report, cwd=tmp_path, check=True)
    rectangle = json.JSONDecoder().raw_decode((tmp_path / "report.html").read_text("utf-8").split('"rect": ')[1])[0][0]
    assert Box(*(rectangle[key] for key in ("left", "top", "width", "height"))).iou(lower) > 0.9

    assert "not found in screen: the nearest candidate" in result["failure"]
    data = (tmp_path / "report.html").read_text("utf-8").split('"steps": ')[1]
    steps = [step["code"] for step in json.JSONDecoder().raw_decode(data)[0] if step["code"]]
    reasons = [(step["name"], one["value"]) for step in steps for one in step["args"] if "because" in one["key"]]
    assert [name for name, _ in reasons] == ["assert_not_exists", "assert_not_exists", "find_all", "wait"]
    assert "differs in content" in reasons[0][1] and "in other colours" in reasons[1][1]


@pytest.fixture
def installed(monkeypatch):
    monkeypatch.setattr(pyscreeze, "locateAll", pyscreeze.locateAll)  # so that it is restored
    install()


@pytest.mark.parametrize("form", [Image.fromarray, lambda pixels: pixels[..., ::-1]], ids=["pillow", "bgr"])
def test_pyscreeze_keeps_its_types(installed, form):
    screen, needle = shoot(PAGE), form(shoot(PAGE, 3).crop(1))
    haystack = Image.fromarray(screen.pixels)
    boxes = list(pyscreeze.locateAll(needle, haystack, grayscale=False))
    assert [type(box) for box in boxes] == [pyscreeze.Box] * 2
    np.testing.assert_allclose(boxes, [screen.box(1), screen.box(2)], atol=5)
    found = pyscreeze.locate(needle, haystack, region=(0, 600.0, 720, 600), confidence=1)
    assert pyscreeze.center(found) == pytest.approx(screen.box(2).center, abs=3)


def test_pyscreeze_keeps_its_exceptions(installed, files, monkeypatch):
    template, screen, other = files
    assert pyscreeze.locate(template, screen)
    for haystack, options in ((other, {"confidence": 0.1}), (screen, {"grayscale": False})):
        with pytest.raises(pyscreeze.ImageNotFoundException):
            pyscreeze.locate(template, haystack, **options)
    for needle, error in (("gone.png", OSError), (None, TypeError)):
        with pytest.raises(error):
            pyscreeze.locate(needle, screen)
    monkeypatch.setattr(pyscreeze, "USE_IMAGE_NOT_FOUND_EXCEPTION", False)
    assert pyscreeze.locate(template, other) is None


@pytest.mark.parametrize("density", [2, 3])
def test_pyscreeze_takes_the_first_of_four_identical_buttons(density, request):
    page = page_of(*(button("Remove", 100 + 70 * line) for line in range(4)))
    screen = shoot(page)
    haystack = Image.fromarray(screen.pixels)
    own = pyscreeze.locate(Image.fromarray(screen.crop(2)), haystack)
    request.getfixturevalue("installed")
    ours = pyscreeze.locate(Image.fromarray(shoot(page, density).crop(2)), haystack)
    np.testing.assert_allclose(ours, own, atol=4)


@pytest.mark.parametrize("size", [(1, 1), (12, 5)])
def test_pyscreeze_finds_one_colour_where_that_very_colour_is(installed, size):
    haystack = Image.new("RGB", (200, 100), (0, 130, 0))  # as bright as the red
    haystack.paste((255, 0, 0), (120, 40, 150, 60))
    assert pyscreeze.locate(Image.new("RGB", size, (255, 0, 0)), haystack) == (120, 40, *size)
    with pytest.raises(pyscreeze.ImageNotFoundException):
        pyscreeze.locate(Image.new("RGB", size, (250, 0, 0)), haystack)
