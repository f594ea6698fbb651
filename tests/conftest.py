import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image
from screens import button, label, page_of, shoot
from web import QUIET_CHROMIUM, program

pytest_plugins = ["pytester"]
CONFIGS = Path(__file__).parent.parent / "configs"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def scene():
    """A template, a screen from another device that holds it, and its box there."""
    page = page_of(label("Welcome back", 60, size=24), button("Sign in", 140), button("Create account", 210))
    source, target = shoot(page, density=3), shoot(page, density=2, dark=True)
    return source.crop(1), target.pixels, target.box(1)


@pytest.fixture
def files(scene, tmp_path):
    """The scene as files, and a screen without the template."""
    other = shoot(page_of(label("Nothing to see", 60), button("Go back", 140)), density=2).pixels
    for name, pixels in (("template", scene[0]), ("screen", scene[1]), ("other", other)):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    return [str(tmp_path / f"{name}.png") for name in ("template", "screen", "other")]


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """Runs a committed config in this process, from an empty folder."""
    train = pytest.importorskip("d2faster.training.command").train
    monkeypatch.setattr(sys, "argv", ["train.py"])
    monkeypatch.chdir(tmp_path)

    def run(config, *options):
        train(["fit", f"--config={CONFIGS / config}", f"--trainer.default_root_dir={tmp_path}", *options])
        return tmp_path / "model.safetensors"

    return run


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET_CHROMIUM)


@pytest.fixture
def xvfb(tmp_path):
    """The environment of a program on a virtual 1024x768 screen."""
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        (authority := tmp_path / "Xauthority").touch()
        display = f":{server.stdout.readline().strip()}"
        yield {**os.environ, "DISPLAY": display, "XAUTHORITY": str(authority), "XDG_SESSION_TYPE": "x11"}
        server.terminate()
