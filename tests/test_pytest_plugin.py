import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from films import TEMPLATE, Film, frame
from PIL import Image
from web import program

import d2faster
from d2faster import Box, Screen, Template

ROOT = Path(__file__).parent.parent
SUITE = """
import pytest, d2faster
TEMPLATE, SCREEN, OTHER = {!r}

class Still:
    def __init__(self, picture):
        self.capture, self.units_per_pixel, self.tap = lambda: picture, lambda width: 1, lambda x, y: None

def test_present(assert_visible, assert_not_visible):
    assert_visible(TEMPLATE, SCREEN, "the <b>button</b> is shown")
    assert_not_visible(TEMPLATE, OTHER)
    for _ in range(3):
        d2faster.locate(TEMPLATE, SCREEN)
    d2faster.Screen(Still(SCREEN)).tap(TEMPLATE)
    with pytest.raises(d2faster.NotFoundError):
        d2faster.Screen(Still(OTHER), timeout=0).wait(TEMPLATE)

def test_missing(assert_visible):
    assert not d2faster.Screen(Still(OTHER)).exists(TEMPLATE)
    assert_visible(d2faster.Template(TEMPLATE, name="<script>document.title='ran'</script>"), OTHER, "signed out")

def test_plain_assert():
    assert d2faster.Screen(Still(OTHER)).exists(TEMPLATE)
"""


def replayed(folder):
    """The status and the answer of a folder's command, run from elsewhere."""
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", folder / "replay.sh", "--json"], env=environment, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("workers", [[], ["-n", "1"]])
def test_the_report_shows_every_step_in_a_browser(pytester, files, scene, browser, workers):
    pytester.makepyfile(SUITE.format(files))
    result = pytester.runpytest_subprocess("--d2faster-report=out/report.html", "--d2faster-artifacts=out", *workers)
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(
        ["*AssertionError: signed out: *was not found: *", "*its replay are in *", "*d2faster report: *report.html*"]
    )
    with browser.new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (pytester.path / "out/report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert page.title() == "d2faster look-ups"
        assert page.locator("summary b").all_inner_texts() == ["failed", "failed", "passed"]
        (red,) = page.locator("td.failed").all_inner_texts()
        assert red.startswith("signed out: <script>")
        assert "exists(" in page.locator("pre.failed").last.inner_text()

        (passed := page.locator("details").last).locator("summary").click()
        actions = ["assert_visible", "assert_not_visible", "locate", "tap", "wait"]
        assert passed.locator("td > b").all_inner_texts() == actions
        rows = passed.locator("tr").all_inner_texts()
        assert "the <b>button</b> is shown" in rows[1] and re.search(r"took [\d.]+ s, 3 looks", rows[3])
        point = [int(value) for value in re.search(r"tap\s+at \((\d+), (\d+)\)", rows[4]).groups()]
        assert point == pytest.approx(scene[2].center, abs=3)

        screens = page.locator("svg.screen use").evaluate_all("all => all.map(one => one.getAttribute('href'))")
        assert (len(screens), len(set(screens))) == (8, 2)
        assert [page.locator(f"image{key}").count() for key in set(screens)] == [1, 1]
        outline = passed.locator("svg.screen path.match").first
        *box, stroke = outline.evaluate("""path => (({x, y, width, height}) =>
            [x, y, width, height, +path.parentNode.getAttribute("stroke-width")])(path.getBBox())""")
        found = d2faster.locate(*files[:2]).box
        assert Box(*box).padded(-round(stroke / 2)).intersection(found) == found

    folders = sorted(pytester.path.glob("out/*/*/"))
    assert [folder.parent.name.rpartition("-")[2] for folder in folders] == ["test_missing", "test_plain_assert"]
    assert all((folder / "screen.png").is_file() and (folder / "replay.sh").is_file() for folder in folders)


def test_a_failure_leaves_its_capture_and_a_command_that_replays_it(tmp_path):
    screen = Screen(Film(frame(100, 300)), timeout=0, artifacts=tmp_path / "it's here")
    Image.fromarray(frame(100)[1150:1250]).save(anchor := tmp_path / "-an 'anchor'.png")
    options = {"above": anchor, "inside": (0, 0, 720, 500), "region": (0, 100, 720, 1180), "same_state": True}
    screen.tap(TEMPLATE, **options)
    assert not screen.artifacts.exists()
    with pytest.raises(d2faster.StillVisibleError, match=r"its replay are in .*it's here") as raised:
        screen.wait_gone(Template(TEMPLATE, offset=(-30, 0)), **options)
    (folder,) = screen.artifacts.iterdir()
    anchor.unlink()
    moved = folder.rename(tmp_path / "downloaded")
    assert np.array_equal(Image.open(moved / "screen.png"), frame(100, 300))
    status, answer = replayed(moved)
    assert (status, answer["matches"]) == (0, [raised.value.explanation.matches[0].as_dict()])
    assert (moved / "why.png").is_file() and "still visible" in (moved / "failure.txt").read_text()


def test_evidence_that_cannot_be_written_does_not_hide_the_failure(tmp_path, caplog):
    (tmp_path / "file").touch()
    with pytest.raises(d2faster.NotFoundError):
        Screen(Film(frame()), timeout=0, artifacts=tmp_path / "file").wait(TEMPLATE)
    assert "no evidence was saved" in caplog.text


def test_a_suite_that_does_not_use_it_imports_nothing_heavy(pytester):
    pytester.makepyfile("""
        import sys

        def test_modules():
            assert "d2faster.automation.pytest_plugin" in sys.modules
            assert not {"numpy", "cv2", "PIL", "onnxruntime"} & set(sys.modules)
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_the_example_in_the_docs_runs_as_written(pytester):
    program("chromium")
    (pytester.path / "examples").symlink_to(ROOT / "examples")
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "test-runners.md").read_text(), re.DOTALL)[1]
    pytester.runpytest_subprocess(pytester.makepyfile(example)).assert_outcomes(passed=1)
