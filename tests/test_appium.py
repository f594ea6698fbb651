"""The real Appium client against a fake server, which follows each of Appium's drivers."""

import base64
from contextlib import nullcontext

import numpy as np
import pytest
from selenium.common.exceptions import WebDriverException
from servers import RefusedError, appium_session

from d2faster import Screen, UnsupportedError
from d2faster.images import encode_image

NATIVE, WEB = "NATIVE_APP", "WEBVIEW_1"


class Server:
    """`taps` are in the native screen's units."""

    def __init__(self, pixels, capabilities, window, context):
        self.pixels, self.capabilities, self.window, self.context = pixels, capabilities, window, context
        self.platform, self.taps, self.contexts = capabilities["platformName"], [], [NATIVE, WEB]

    def command(self, method, name, body):
        match method, name:
            case _, "context" if self.context is None:
                raise RefusedError("Method has not yet been implemented")
            case "GET", "context":
                return self.context
            case "POST", "context":
                if self.platform == "Android" or body["name"] not in self.contexts:
                    raise RefusedError("No such context, or chromedriver would be restarted")
                self.context = body["name"]
            case "GET", "contexts":
                return self.contexts
            case "GET", "screenshot":
                page_only = self.context == WEB and self.platform == "iOS"  # the webScreenshotMode setting
                return base64.b64encode(encode_image(self.pixels[200 * page_only :], "PNG")).decode()
            case "GET", "window/rect":
                return {"x": 0, "y": 0, "width": 980 if self.context == WEB else self.window, "height": 600}
            case "POST", "execute/sync":
                assert body["script"] == {"Android": "mobile: clickGesture", "iOS": "mobile: tap"}[self.platform]
                self.taps.append((body["args"][0]["x"], body["args"][0]["y"]))
            case "POST", "actions":
                self._perform(*body["actions"])
        return None

    def _perform(self, source):
        move, down, *_, up = source["actions"]
        assert self.context != WEB and (down["type"], up["type"]) == ("pointerDown", "pointerUp")
        if source["parameters"]["pointerType"] != ("mouse" if self.platform == "mac" else "touch"):
            raise RefusedError("That pointer type is not supported")
        if self.platform == "mac" and move["duration"] < 1:
            raise RefusedError("Pointer move duration must be greater or equal to 1ms")
        self.taps.append((move["x"], move["y"]))


@pytest.mark.parametrize(
    ("capabilities", "window", "context", "ratio"),
    [
        ({"platformName": "Android"}, 680, NATIVE, 1),
        ({"platformName": "Android"}, 680, None, 1),
        ({"platformName": "Android", "nativeWebScreenshot": True}, 680, NATIVE, 1),
        ({"platformName": "Android", "nativeWebScreenshot": True}, 680, WEB, 1),
        ({"platformName": "Android", "desired": {"appium:nativeWebScreenshot": True}}, 680, WEB, 1),
        ({"platformName": "iOS"}, 360, NATIVE, 0.5),
        ({"platformName": "iOS"}, 360, WEB, 0.5),
        ({"platformName": "mac", "automationName": "Mac2"}, 360, None, 0.5),
        ({"platformName": "Windows"}, 720, None, 1),
    ],
)
def test_a_tap_lands_and_leaves_the_context_as_it_was(scene, capabilities, window, context, ratio):
    server = Server(scene[1], capabilities, window, context)
    with appium_session(capabilities, server.command) as driver:
        Screen(driver).tap(scene[0])
    assert server.taps == [pytest.approx([ratio * value for value in scene[2].center], abs=3)]
    assert server.context == context


def test_ios_goes_on_when_the_web_view_has_closed(scene):
    server = Server(scene[1], {"platformName": "iOS"}, 360, WEB)
    server.contexts.remove(WEB)
    with appium_session(server.capabilities, server.command) as driver:
        assert Screen(driver).exists(scene[0])
    assert server.context == NATIVE


def test_ios_is_back_in_its_context_after_a_failed_capture(scene):
    server = Server(scene[1], {"platformName": "iOS"}, 360, WEB)

    def command(method, name, body):
        if name == "screenshot":
            raise RefusedError("Unable to take screenshot")
        return server.command(method, name, body)

    with (
        appium_session(server.capabilities, command) as driver,
        pytest.raises(WebDriverException, match="Unable to take"),
    ):
        Screen(driver).capture()
    assert server.context == WEB


def sent(capabilities, context, act):
    """What actions send, each as its script and arguments, or as its input source's kind and steps."""
    server, commands = Server(np.full((400, 200, 3), 200, np.uint8), capabilities, 200, context), []

    def command(method, name, body):
        if name == "execute/sync":
            commands.append((body["script"], body["args"][0]))
        elif name == "actions":
            assert server.context != WEB
            commands.extend((source["type"], list(map(brief, source["actions"]))) for source in body["actions"])
        elif name == "element/active":
            return {"element-6066-11e4-a52e-4f735466cecf": "field"}
        elif name == "element/field/value":
            commands.append(("field", body["text"]))
        else:
            return server.command(method, name, body)
        return None

    with appium_session(capabilities, command) as driver:
        act(Screen(driver))
    assert server.context == context
    return commands


def brief(step):
    match step["type"]:
        case "pointerMove":
            return step["x"], step["y"]
        case "pause":
            return step["duration"]
        case "keyDown":
            return step["value"]
    return step["type"] + str(step.get("button") or "")


def typing(text):
    return "key", [step for character in text for step in (character, "keyUp")]


@pytest.mark.parametrize(("platform", "context"), [("Android", NATIVE), ("iOS", WEB), ("Windows", None)])
def test_a_fingers_gestures(platform, context):
    def act(screen):
        screen.tap((10, 20), count=2)
        screen.drag((10, 20), (110, 220), hold=1)
        screen.swipe("down")
        with pytest.raises(UnsupportedError, match="no right button"):
            screen.tap((10, 20), button="right")

    double, drag, swipe = (steps for _, steps in sent({"platformName": platform}, context, act))
    assert double == [(10, 20), "pointerDown", 100, "pointerUp", 60, "pointerDown", 100, "pointerUp"]
    assert drag[:4] + drag[-2:] == [(10, 20), "pointerDown", 1000, (20, 40), (110, 220), "pointerUp"]
    assert (swipe[0], swipe[-2]) == ((100, 200), (100, 360))


def test_androids_own_gestures_over_a_web_view():
    def act(screen):
        screen.tap((10, 20), count=2)
        screen.tap((10, 20), hold=2)
        screen.drag((10, 20), (30, 40))
        screen.swipe("up")

    area = {"left": 100, "top": 40, "width": 1, "height": 160}
    assert sent({"platformName": "Android", "nativeWebScreenshot": True}, WEB, act) == [
        ("mobile: doubleClickGesture", {"x": 10, "y": 20}),
        ("mobile: longClickGesture", {"x": 10, "y": 20, "duration": 2000}),
        ("mobile: dragGesture", {"startX": 10, "startY": 20, "endX": 30, "endY": 40}),
        ("mobile: swipeGesture", {**area, "direction": "up", "percent": 1, "speed": 160}),
    ]


def test_a_macs_mouse():
    def act(screen):
        screen.tap((10, 20), button="right")
        screen.hover((30, 40))
        screen.swipe("up")

    assert sent({"platformName": "mac"}, None, act) == [
        ("pointer", [(10, 20), "pointerDown2", "pointerUp2"]),
        ("pointer", [(30, 40)]),
        ("macos: scroll", {"x": 100, "y": 200, "deltaX": 0, "deltaY": -160}),
    ]


KEYBOARDS = {
    "Android": [
        typing("'\"`"),
        ("mobile: type", {"text": "안녕"}),
        ("mobile: pressKey", {"keycode": 66, "metastate": 0}),
        ("mobile: pressKey", {"keycode": 29, "metastate": 0x1000}),
    ],
    "iOS": [typing("'\"`안녕\ue006")],
    "mac": [
        ("macos: keys", {"keys": [*"'\"`안녕", "XCUIKeyboardKeyReturn"]}),
        ("macos: keys", {"keys": [{"key": "a", "modifierFlags": 4}]}),
    ],
    "Windows": [("field", "'\"`안녕\ue006"), ("field", "\ue009a\ue009")],
}


@pytest.mark.parametrize("platform", KEYBOARDS)
def test_keyboards(platform):
    def act(screen):
        screen.type("'\"`안녕\r\n")
        with pytest.raises(UnsupportedError, match="no Control key") if platform == "iOS" else nullcontext():
            screen.press("Control+a")

    assert sent({"platformName": platform}, WEB if platform == "iOS" else None, act) == KEYBOARDS[platform]
