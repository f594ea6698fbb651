"""The real Appium client against a fake server, which follows each of Appium's drivers."""

import base64

import pytest
from selenium.common.exceptions import WebDriverException
from servers import RefusedError, appium_session

from d2faster import Screen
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
