"""The desktop: a real window on virtual monitors, and stand-ins for what only Windows and macOS have."""

import ctypes
import subprocess
import sys
from types import SimpleNamespace

import mss
import mss.darwin
import numpy as np
import pytest
from mss.screenshot import ScreenShot
from PIL import Image
from web import program

import d2faster
from d2faster import Screen

WINDOW = """
import sys, tkinter
root = tkinter.Tk()
root.geometry("400x300+300+200")
for text in ("Export report", "Import report"):
    button = tkinter.Button(root, text=text, font=("Liberation Sans", 13), command=lambda text=text: sys.exit(text))
    button.pack(pady=30)
root.wait_visibility()
root.update()
print(button.winfo_rootx(), button.winfo_rooty(), button.winfo_width(), button.winfo_height(), flush=True)
root.after(60_000, root.destroy)
root.mainloop()
"""
CLICKERS = {
    "screen": "d2faster.Screen().tap('button.png')",
    "second display": "assert not d2faster.Screen(display=0).exists('button.png'); "
    "d2faster.Screen(display=1).tap('button.png')",
    "pyautogui": "d2faster.automation.pyautogui.install(); pyautogui.click('button.png')",
}


@pytest.mark.parametrize("clicker", CLICKERS)
def test_a_desktop_window(xvfb, tmp_path, clicker):
    pytest.importorskip("tkinter")
    program("scrot")
    # The window is on the right one, which is neither the main one nor at the top.
    for name, geometry in [("right", "700/0x600/0+324+100"), ("*main", "324/0x768/0+0+0")]:
        subprocess.run([program("xrandr"), "--setmonitor", name, geometry, "none"], env=xvfb, check=True)

    def run(code):
        imports = "import d2faster, d2faster.automation.pyautogui, pyautogui; "
        return subprocess.run(
            [sys.executable, "-c", imports + code], env=xvfb, cwd=tmp_path, capture_output=True, text=True
        )

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WINDOW], env=xvfb, **pipes) as window:
        run(f"d2faster.Screen().record('button.png', {[*map(int, window.stdout.readline().split())]})")
        crop = Image.open(tmp_path / "button.png")
        crop.resize((2 * crop.width, 2 * crop.height), Image.Resampling.BICUBIC).save(tmp_path / "button.png")
        assert run(CLICKERS[clicker]).returncode == 0
        assert window.communicate(timeout=10)[1].strip() == "Import report"


def test_a_missing_desktop_or_display_is_named(xvfb, monkeypatch):
    for name in ("DISPLAY", "XAUTHORITY"):
        monkeypatch.setenv(name, xvfb[name])
    with pytest.raises(d2faster.CaptureError, match=r"display 3: this computer has 0 \(1024x768\)"):
        Screen(display=3).capture()
    monkeypatch.delenv("DISPLAY")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(d2faster.CaptureError, match="cannot be captured"):
        Screen().capture()


@pytest.mark.parametrize(("platform", "ratio"), [("win32", 1), ("darwin", 0.5)])
@pytest.mark.parametrize(("display", "corner"), [(None, (0, 0)), (1, (-2000, -100))])
def test_windows_and_macos(scene, monkeypatch, platform, ratio, display, corner):
    height, width, _ = scene[1].shape
    size = {"width": round(ratio * width), "height": round(ratio * height)}
    awareness, clicks, nominal = ["system"], [], mss.darwin.IMAGE_OPTIONS

    def set_awareness(mode):
        awareness.append(mode)
        return awareness[-2]

    def assert_in_true_pixels():
        assert awareness[-1] == -3 if platform == "win32" else mss.darwin.IMAGE_OPTIONS == 0

    class Monitors(mss.MSS):
        monitors = ({}, {"left": -2000, "top": -100, **size}, {"left": 0, "top": 0, **size})

        def __init__(self):
            self.close = assert_in_true_pixels

        def grab(self, edges):
            assert edges[:2] == corner
            pixels = np.dstack([scene[1][..., ::-1], np.zeros((height, width), np.uint8)])
            return ScreenShot.from_size(bytearray(pixels), width, height)

    screen = Screen(display=display)
    user32 = SimpleNamespace(SetThreadDpiAwarenessContext=set_awareness)
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(user32=user32), raising=False)
    monkeypatch.setattr("d2faster.automation.drivers.desktop.sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(mss, "MSS", Monitors)
    monkeypatch.setitem(sys.modules, "pyautogui", SimpleNamespace(click=lambda *point: clicks.append(point)))
    screen.tap(scene[0])
    assert np.array_equal(screen.capture().pixels("RGB"), scene[1])
    assert clicks == [pytest.approx(np.add(corner, ratio * np.array(scene[2].center)), abs=3)]
    assert (awareness[-1], mss.darwin.IMAGE_OPTIONS) == ("system", nominal)
