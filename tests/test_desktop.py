"""The desktop: a real window on virtual monitors, and stand-ins for what only Windows and macOS have."""

import ctypes
import json
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock, call

import mss
import mss.darwin
import numpy as np
import pytest
from mss.screenshot import ScreenShot
from PIL import Image
from web import program

import d2faster
from d2faster import Box, Screen
from d2faster.automation.drivers.desktop_typing import type_characters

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
    awareness, pyautogui, nominal = ["system"], MagicMock(), mss.darwin.IMAGE_OPTIONS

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
            part = Box.from_edges(*edges).moved(-corner[0], -corner[1]).scaled(1 / ratio).crop(scene[1])
            pixels = np.dstack([part[..., ::-1], np.zeros(part.shape[:2], np.uint8)])
            return ScreenShot.from_size(bytearray(pixels), *part.shape[1::-1])

    screen = Screen(display=display)
    user32 = SimpleNamespace(SetThreadDpiAwarenessContext=set_awareness)
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(user32=user32), raising=False)
    monkeypatch.setattr("d2faster.automation.drivers.desktop.sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(mss, "MSS", Monitors)
    monkeypatch.setitem(sys.modules, "pyautogui", pyautogui)
    screen.tap(scene[0])
    assert np.array_equal(screen.capture().pixels("RGB"), scene[1])
    assert pyautogui.mouseUp.call_args.args[:2] == pytest.approx(corner + ratio * np.array(scene[2].center), abs=3)
    screen.swipe("up", distance=0.1875 / ratio)  # 240 units
    screen.press("Meta+a")
    monkeypatch.setitem(sys.modules, "Quartz", quartz := MagicMock())
    screen.tap((10, 20), count=2)
    assert [one.args[2] for one in quartz.CGEventSetIntegerValueField.mock_calls] == [2, 2] * (platform == "darwin")
    assert pyautogui.scroll.call_args.args == {"win32": (-240,), "darwin": (-6,)}[platform]
    assert pyautogui.hotkey.call_args.args == ({"win32": "win", "darwin": "command"}[platform], "a")
    assert (awareness[-1], mss.darwin.IMAGE_OPTIONS) == ("system", nominal)


def test_typing_on_windows_and_macos(monkeypatch):
    class Key(ctypes.Structure):
        _fields_ = (("wScan", ctypes.c_uint16), ("dwFlags", ctypes.c_uint32))

    class Input(ctypes.Structure):
        _fields_ = (("type", ctypes.c_uint32), ("ki", Key))

    def send_input(count, event, size):
        events.append((event.contents.ki.wScan, event.contents.ki.dwFlags))
        return count

    events, quartz = [], MagicMock()
    monkeypatch.setitem(sys.modules, "pyautogui._pyautogui_win", SimpleNamespace(INPUT=Input, KEYBDINPUT=Key))
    monkeypatch.setitem(sys.modules, "Quartz", quartz)
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(user32=SimpleNamespace(SendInput=send_input)), raising=False)
    for platform in ("win32", "darwin"):
        monkeypatch.setattr("d2faster.automation.drivers.desktop_typing.sys", SimpleNamespace(platform=platform))
        type_characters("한🙂")
    assert events == [(unit, flags) for unit in (0xD55C, 0xD83D, 0xDE42) for flags in (4, 6)]
    event = quartz.CGEventCreateKeyboardEvent.return_value
    assert quartz.CGEventKeyboardSetUnicodeString.mock_calls == [call(event, 1, "한")] * 2 + [call(event, 2, "🙂")] * 2


FORM = """
import json, tkinter
root, log = tkinter.Tk(), []
root.geometry("600x700+100+0")
field = tkinter.Text(root, font=("Liberation Sans", 13))
field.place(x=0, y=0, width=600, height=100)
rows = tkinter.Listbox(root, font=("Liberation Sans", 13))
rows.insert(0, *(f"Invoice {number}" for number in range(100, 150)))
rows.place(x=0, y=200, width=600, height=500)
for name in ("Double-Button-1", "Button-3", "ButtonRelease-1", "Control-g"):
    root.bind(f"<{name}>", lambda event, name=name: log.append([name, event.x_root, event.y_root]))

def report(event):
    print(json.dumps([log, field.get("1.0", "end-1c"), rows.yview()[1]]), flush=True)

root.bind("<F5>", report)
root.wait_visibility()
field.focus_force()
root.update()
print("ready", flush=True)
root.after(120_000, root.destroy)
root.mainloop()
"""
TEXT = 'It\'s "$5" <b> & 100%\n안녕하세요 é Ж'
ACTOR = f"""
import sys, numpy, d2faster
screen = d2faster.Screen()
screen.type({TEXT!a}, into=(300, 50))
screen.tap((300, 150), count=2)
screen.tap((310, 150), button="right")
screen.drag((200, 150), (400, 160))
screen.hover((500, 170))
screen.press("Control+g")
try:
    screen.scroll_to(numpy.random.default_rng(0).integers(0, 255, (40, 40), "uint8"), at=(300, 600))
except d2faster.NotFoundError as error:
    print(error)
screen.press("F5")
sys.stdin.read()  # its borrowed key codes last until the window has read them
"""


def test_actions_in_a_real_window(xvfb):
    pytest.importorskip("tkinter")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": xvfb}
    with subprocess.Popen([sys.executable, "-c", FORM], **pipes) as window:
        window.stdout.readline()
        with subprocess.Popen([sys.executable, "-c", ACTOR], **pipes) as actor:
            log, text, scrolled = json.loads(window.stdout.readline())
            assert "scrolled down to its end" in actor.communicate("")[0]
        window.terminate()
    assert (text, scrolled) == (TEXT, 1)
    expected = [["Double-Button-1", 300, 150], ["Button-3", 310, 150], ["ButtonRelease-1", 400, 160]]
    assert [entry for entry in log if entry in expected] == expected
    assert log[-1] == ["Control-g", 500, 170]
