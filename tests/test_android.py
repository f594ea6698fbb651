"""The real adbutils against a fake device."""

import socketserver
from contextlib import contextmanager

import adbutils
import numpy as np
import pytest
from servers import serving

import d2faster
from d2faster import Screen
from d2faster.images import encode_image

INNER, OUTER, VIRTUAL = "4619827259835644672", "4619827551948147201", "11529215049243506835"
BANNER = b"[Warning] Multiple displays were found, but no display id was specified!\n"
DISPLAY_INFO = {
    10: 'DisplayInfo{{"{name}, displayId {number}", uniqueId "{unique}", app 720 x 1280}}',
    12: 'DisplayInfo{{"{name}", displayId {number}", displayGroupId 0, state ON, uniqueId "{unique}"}}',
    15: 'DisplayInfo{{"{name}", displayId {number}, displayGroupId 0, state ON, uniqueId "{unique}"}}',
}


class Phone:
    """`shows` has each panel's picture, and `logical` each logical display's panel."""

    def __init__(self, shows, logical=None, version=15):
        self.shows, self.logical, self.version = shows, logical or {0: INNER}, version
        self.taps, self.refusal = [], ""

    def shell(self, command):
        match command:
            case ["screencap", "-p"]:
                return BANNER * (self.version >= 14) + self.shows[INNER]
            case ["screencap", "-p", "-d", panel]:
                return self.shows[panel]
            case ["dumpsys", "SurfaceFlinger", "--display-id"]:
                return "".join(self._surface(panel) for panel in self.shows).encode()
            case ["dumpsys", "display"]:
                return "".join(self._display(*pair) for pair in self.logical.items()).encode()
            case ["input", *chosen, "tap", x, y]:
                self.taps.append((self.logical[int(chosen[1]) if chosen else 0], int(x), int(y)))
                return self.refusal.encode()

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
                    self.wfile.write(b"OKAY" + phone.shell(request.split(":")[1].split()))
                    return
                self.wfile.write(b"OKAY" + (b"00040029" if request == "host:version" else bytes(8)))

    with serving(Adb) as port:
        yield adbutils.AdbClient("127.0.0.1", port).device("fake")


@pytest.fixture(scope="module")
def pictures(scene):
    """The scene, and the same with everything 200 pixels lower."""
    return [encode_image(np.roll(scene[1], rows, axis=0), "PNG") for rows in (0, 200)]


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
    with connected(Phone({INNER: b""})) as device, pytest.raises(d2faster.CaptureError, match="forbid screenshots"):
        Screen(device).exists(scene[0])


def test_a_refused_tap_is_an_error(scene, pictures):
    phone = Phone({INNER: pictures[0]})
    phone.refusal = "Exception occurred while executing 'tap':\njava.lang.SecurityException: requires INJECT_EVENTS\n"
    with connected(phone) as device, pytest.raises(d2faster.D2FasterError, match=r"refused the tap.*INJECT_EVENTS"):
        Screen(device).tap(scene[0])


def test_the_client_is_no_screen():
    with connected(Phone({})) as device, pytest.raises(d2faster.D2FasterError, match=r"pass adb.device\(\)"):
        Screen(device._client)
