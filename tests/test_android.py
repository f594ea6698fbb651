"""The real adbutils against a fake device."""

import base64
import socketserver
import struct
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import adbutils
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from servers import serving
from web import program

import d2faster
from d2faster import Screen
from d2faster.automation.drivers import android, screencap
from d2faster.images import encode_image

INNER, OUTER, VIRTUAL = "4619827259835644672", "4619827551948147201", "11529215049243506835"
BANNER = b"[Warning] Multiple displays were found, but no display id was specified!\n"
DISPLAY_INFO = {
    10: 'DisplayInfo{{"{name}, displayId {number}", uniqueId "{unique}", app 720 x 1280}}',
    12: 'DisplayInfo{{"{name}", displayId {number}", displayGroupId 0, state ON, uniqueId "{unique}"}}',
    15: 'DisplayInfo{{"{name}", displayId {number}, displayGroupId 0, state ON, uniqueId "{unique}"}}',
}
# A real shell reads each command. Its programs only print their arguments, with one write so that two never mix.
PROGRAMS = "".join(
    f"""{name}() {{ line=$(printf '%s\\037' {name} "$@"); printf '%s\\0' "$line"; }}; """
    for name in ("input", "am", "settings", "screencap", "dumpsys")
)


def raw(pixels, layout=1, color_space=(1,)):
    height, width, _ = pixels.shape
    header = struct.pack(f"<{3 + len(color_space)}I", width, height, layout, *color_space)
    ordered = pixels[..., ::-1] if layout == 5 else pixels
    return header + np.dstack([ordered, np.full((height, width), 255, np.uint8)]).tobytes()


class Phone:
    """`shows` has each panel's picture, and `logical` each logical display's panel."""

    def __init__(self, shows, logical=None, version=15):
        self.shows, self.logical, self.version = shows, logical or {0: INNER}, version
        self.taps, self.refusal, self.commands, self.typed = [], "", [], ""
        self.keyboard, self.color_space = "com.example.keys/.Latin", 1

    def shell(self, line):
        printed = subprocess.run([program("sh"), "-c", PROGRAMS + line], capture_output=True, check=True).stdout
        commands = [command.split("\x1f")[:-1] for command in printed.decode().split("\0")[:-1]]
        self.commands += commands
        return b"".join(self._run(command) for command in commands)

    def _run(self, command):
        match command:
            case ["screencap", *options]:
                banner = BANNER * (self.version >= 14 and "-d" not in options)
                if (pixels := self.shows[options[-1] if "-d" in options else INNER]) is None:
                    return banner
                return banner + (encode_image(pixels, "PNG") if "-p" in options else raw(pixels, 1, [self.color_space]))
            case ["settings", "get", "secure", "default_input_method"]:
                return f"{self.keyboard}\n".encode()
            case ["input", "text", text]:
                assert text.isascii()
                self.typed += text.replace("%s", " ")
            case ["input", "keyevent", "66" | "61" as code]:
                self.typed += {"66": "\n", "61": "\t"}[code]
            case ["input", "keycombination", *_] if self.version < 12:
                return b"Error: Unknown command: keycombination\n"
            case ["am", "broadcast", "-p", android.KEYBOARD_APP, "-a", "ADB_INPUT_B64", "--es", "msg", encoded]:
                self.typed += base64.b64decode(encoded).decode()
            case ["dumpsys", "SurfaceFlinger", "--display-id"]:
                return "".join(self._surface(panel) for panel in self.shows).encode()
            case ["dumpsys", "display"]:
                return "".join(self._display(*pair) for pair in self.logical.items()).encode()
            case ["input", *chosen, "tap", x, y]:
                self.taps.append((self.logical[int(chosen[1]) if chosen else 0], int(x), int(y)))
                return self.refusal.encode()
        return b""

    def _surface(self, panel):
        if panel == VIRTUAL:
            return f'Display {panel} (Virtual display): displayName="Cast"\n' * (self.version >= 14)
        return f'Display {panel} (HWC display 0): port=0 pnpId=GGL displayName="EMU"\n'

    def _display(self, number, panel):
        name, unique = ("Cast", "virtual:app,1,Cast,0") if panel == VIRTUAL else ("Built-in Screen", f"local:{panel}")
        info = DISPLAY_INFO[self.version].format(name=name, number=number, unique=unique)
        return f"  Display {number}:\n    mBaseDisplayInfo={info}\n    mOverrideDisplayInfo={info}\n"


@contextmanager
def connected(phone):
    class Adb(socketserver.StreamRequestHandler):
        def handle(self):
            while length := self.rfile.read(4):
                request = self.rfile.read(int(length, 16)).decode()
                if request.startswith("shell:"):
                    self.wfile.write(b"OKAY" + phone.shell(request.removeprefix("shell:")))
                    return
                self.wfile.write(b"OKAY" + (b"00040029" if request == "host:version" else bytes(8)))

    with serving(Adb) as port:
        yield adbutils.AdbClient("127.0.0.1", port).device("fake")


@pytest.fixture(scope="module")
def pictures(scene):
    """The scene, and the same with everything 200 pixels lower."""
    return [np.roll(scene[1], rows, axis=0) for rows in (0, 200)]


def at(panel, point, lower=0):
    return panel, pytest.approx(point[0], abs=3), pytest.approx(point[1] + lower, abs=3)


@pytest.mark.parametrize("version", [12, 15])
def test_a_phone(scene, pictures, version):
    with connected(phone := Phone({INNER: pictures[0]}, version=version)) as device:
        Screen(device).tap(scene[0])
    assert phone.taps == [at(INNER, scene[2].center)]


@pytest.mark.parametrize("version", DISPLAY_INFO)
def test_a_foldable_is_followed_as_it_folds(scene, pictures, version):
    phone = Phone({INNER: pictures[0], OUTER: pictures[1]}, {0: INNER, 3: OUTER}, version)
    with connected(phone) as device:
        (screen := Screen(device)).tap(scene[0])
        phone.logical = {3: INNER, 0: OUTER}
        screen.tap(scene[0])
    assert phone.taps == [at(INNER, scene[2].center), at(OUTER, scene[2].center, 200)]


@pytest.mark.parametrize("panel", [OUTER, VIRTUAL])
def test_a_chosen_display_is_captured_and_tapped(scene, pictures, panel):
    with connected(phone := Phone({INNER: pictures[0], panel: pictures[1]}, {0: INNER, 2: panel})) as device:
        Screen(device, display=2).tap(scene[0])
    assert phone.taps == [at(panel, scene[2].center, 200)]


@pytest.mark.parametrize(("display", "message"), [(1, r"has 0 \(Built-in Screen\), 2 \(Cast\)"), (2, "is virtual")])
def test_a_display_that_cannot_be_captured_is_not_replaced_by_another(pictures, display, message):
    phone = Phone({INNER: pictures[0], VIRTUAL: pictures[1]}, {0: INNER, 2: VIRTUAL}, version=12)
    with connected(phone) as device, pytest.raises(d2faster.CaptureError, match=message):
        Screen(device, display=display).capture()


def test_a_secure_window(scene):
    with connected(Phone({INNER: None})) as device, pytest.raises(d2faster.CaptureError, match="forbid screenshots"):
        Screen(device).exists(scene[0])


def test_a_refused_tap_is_an_error(scene, pictures):
    phone = Phone({INNER: pictures[0]})
    phone.refusal = "Exception occurred while executing 'tap':\njava.lang.SecurityException: requires INJECT_EVENTS\n"
    with connected(phone) as device, pytest.raises(d2faster.D2FasterError, match=r"refused the tap.*INJECT_EVENTS"):
        Screen(device).tap(scene[0])


def test_the_client_is_no_screen():
    with connected(Phone({})) as device, pytest.raises(d2faster.D2FasterError, match=r"pass adb.device\(\)"):
        Screen(device._client)


@given(
    st.integers(1, 9), st.integers(2, 12), st.sampled_from([1, 2, 5]), st.sampled_from([(), (0,), (1,)]), st.booleans()
)
def test_raw_pixels_come_through_any_header(height, width, layout, color_space, warned):
    pixels = np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)
    output = BANNER * warned + raw(pixels, layout, color_space)
    assert np.array_equal(screencap.from_raw(output), pixels)
    assert screencap.from_raw(output[:-1]) is None


@pytest.mark.parametrize(("color_space", "options"), [(1, [[], []]), (2, [[], ["-p"], ["-p"]])])
def test_captures_are_raw_unless_they_need_a_profile(pictures, color_space, options):
    with connected(phone := Phone({INNER: pictures[0]})) as device:
        phone.color_space, screen = color_space, Screen(device)
        screen.driver._png_seconds = 1000  # whatever the machine's load
        assert all(np.array_equal(screen.capture().pixels("RGB"), pictures[0]) for _ in range(2))
    assert [rest for name, *rest in phone.commands if name == "screencap"] == options


@pytest.mark.parametrize(("png_seconds", "kept"), [(1, ["-p"]), (5, [])])
def test_over_a_slow_link_the_quicker_format_is_kept(pictures, monkeypatch, png_seconds, kept):
    with connected(phone := Phone({INNER: pictures[0]})) as device:

        def elapsed():
            return sum(png_seconds if "-p" in one else 3 for one in phone.commands if one[0] == "screencap")

        monkeypatch.setattr(android, "time", SimpleNamespace(monotonic=elapsed))
        screen = Screen(device)
        for _ in range(4):
            screen.capture()
    assert [rest for name, *rest in phone.commands if name == "screencap"] == [[], ["-p"], kept, kept]


def test_gestures_and_keys(pictures):
    with connected(phone := Phone({INNER: pictures[0]}, version=12)) as device:
        (screen := Screen(device)).tap((10, 20), count=2)
        screen.tap((10, 20), hold=1.5)
        screen.drag((10, 20), (30, 40))
        screen.drag((10, 20), (30, 40), hold=1)
        screen.swipe("left", distance=0.25)
        screen.press("Back")
        screen.press("Control+a")
        phone.version = 10
        for action in (lambda: screen.hover((9, 9)), lambda: screen.tap((9, 9), button="right")):
            with pytest.raises(d2faster.UnsupportedError, match="touch screen"):
                action()
        assert [" ".join(rest) for name, *rest in phone.commands if name == "input"] == [
            *["tap 10 20"] * 2,
            "swipe 10 20 10 20 1500",
            "swipe 10 20 30 40 1500",
            "draganddrop 10 20 30 40 1500",
            "swipe 360 640 180 640 800",
            "keyevent 4",
            "keycombination 113 29",
        ]
        with pytest.raises(d2faster.UnsupportedError, match="no `input keycombination`"):
            screen.press("Control+a")


@pytest.fixture(scope="module")
def typist():
    with connected(phone := Phone({})) as device:
        yield phone, Screen(device)


@given(st.text("'\"`$;&|<>()\\ %s-#*~!\n\t한é🙂", max_size=12))
@example("100%s %%s 'a' \"b\" $(echo c) `echo d`; echo e")
@example("%" * 201 + "s" * 300)
def test_typed_text_stays_text_through_the_shell(typist, text):
    phone, screen = typist
    phone.typed, phone.keyboard = "", "com.example.keys/.Latin"
    if not text.isascii():
        with pytest.raises(d2faster.UnsupportedError, match="install the ADBKeyBoard app"):
            screen.type(text)
        phone.keyboard = android.KEYBOARD
    screen.type(text)
    assert phone.typed == text
