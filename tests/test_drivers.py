"""Each real client library against a real browser, a real window, or a fake device on loopback."""

import base64
import json
import os
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import adbutils
import appium.webdriver
import pytest
import selenium.webdriver
from appium.options.common import AppiumOptions
from PIL import Image
from web import QUIET_CHROMIUM, STYLE, program, render

import d2faster
from d2faster import Screen
from d2faster.images import encode_image

BUTTON = "<button class=x>Add to basket</button>"
BODY = f"""<body style="height: 3000px" onclick="document.title = [event.clientX, event.clientY]">
<p style="margin-top: 500px">Green tea<div style="text-align: right"><button>Add to wishes</button><br>{BUTTON}</div>
<script>document.querySelector('.x').onclick = event => event.target.remove(); scrollTo(0, 300)</script>"""
MIDDLE = (
    "(box => [box.x + box.width / 2 - visualViewport.offsetLeft, box.y + box.height / 2])"
    "(document.querySelector('.x').getBoundingClientRect())"
)


@pytest.fixture(scope="module")
def template(browser):
    return render(browser, BUTTON, 2).crop()


def assert_taps_the_middle(screen, template, evaluate):
    middle = evaluate(MIDDLE)
    screen.tap(template)
    screen.wait_gone(template)
    assert json.loads(f"[{evaluate('document.title')}]") == pytest.approx(middle, abs=2.5)


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize(("scale", "phone"), [(1, False), (3, False), (3, True)])
def test_playwright(browser, template, scale, phone, scheme):
    device = {"viewport": {"width": 500, "height": 600}, "is_mobile": phone, "has_touch": phone}
    with browser.new_page(**device, device_scale_factor=scale, color_scheme=scheme) as page:
        page.set_content(STYLE + BODY)
        assert_taps_the_middle(Screen(page), template, page.evaluate)


def test_playwright_on_a_page_that_a_phone_zooms_out_of(browser, template):
    device = {"viewport": {"width": 700, "height": 700}, "is_mobile": True, "has_touch": True}
    with browser.new_page(**device, device_scale_factor=2) as page:
        page.set_content(STYLE.replace("name=viewport", "name=none") + BODY)
        assert_taps_the_middle(Screen(page), template, page.evaluate)


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("scale", [1, 3])
def test_selenium(template, scale, scheme, tmp_path):
    options = selenium.webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in [
        "--headless",
        "--window-size=600,700",
        f"--force-device-scale-factor={scale}",
        *QUIET_CHROMIUM,
        *as_root,
    ]:
        options.add_argument(flag)
    (tmp_path / "page.html").write_text(STYLE + BODY)
    with selenium.webdriver.Chrome(options, selenium.webdriver.ChromeService(program("chromedriver"))) as driver:
        driver.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        )
        driver.get((tmp_path / "page.html").as_uri())
        screen = Screen(driver)
        assert screen.capture().bounds.width == 600 * scale
        assert_taps_the_middle(screen, template, lambda code: driver.execute_script(f"return {code}"))


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextmanager
def android(screencap):
    """adbutils' device, and the shell commands that it gets."""
    commands = []

    class Adb(socketserver.StreamRequestHandler):
        def handle(self):
            while length := self.rfile.read(4):
                request = self.rfile.read(int(length, 16)).decode()
                if request.startswith("shell:"):
                    commands.append(request.split(":")[1].split())
                    self.wfile.write(b"OKAY" + screencap * ("screencap" in request))
                    return
                self.wfile.write(b"OKAY" + (b"00040029" if request == "host:version" else bytes(8)))

    with serving(Adb) as port:
        yield adbutils.AdbClient("127.0.0.1", port).device("fake"), commands


@pytest.mark.parametrize("banner", [b"", b"[Warning] Multiple displays were found, but no display id was specified!\n"])
def test_adbutils(scene, banner):
    with android(banner + encode_image(scene[1], "PNG")) as (device, commands):
        Screen(device).tap(scene[0])
    assert commands[-1][:2] == ["input", "tap"]
    assert [int(value) for value in commands[-1][2:]] == pytest.approx(scene[2].center, abs=3)


def test_adbutils_on_a_secure_window(scene):
    with android(b"") as (device, _), pytest.raises(d2faster.CaptureError, match="forbid screenshots"):
        Screen(device).exists(scene[0])


@pytest.mark.parametrize(("platform", "window", "ratio"), [("iOS", (360, 640), 0.5), ("Android", (680, 1200), 1)])
def test_appium(scene, platform, window, ratio):
    actions = []
    answers = {
        "session": {"sessionId": "1", "capabilities": {"platformName": platform}},
        "screenshot": base64.b64encode(encode_image(scene[1], "PNG")).decode(),
        "rect": {"x": 0, "y": 0, "width": window[0], "height": window[1]},
    }

    class Appium(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"value": answers.get(self.path.split("/")[-1])}).encode())

        def do_POST(self):
            actions.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"]))).get("actions", []))
            self.do_GET()

    with serving(Appium) as port:
        Screen(appium.webdriver.Remote(f"http://127.0.0.1:{port}", options=AppiumOptions())).tap(scene[0])
    ((move, down, *_),) = (source["actions"] for source in actions)
    assert down["type"] == "pointerDown"
    assert (move["x"], move["y"]) == pytest.approx([ratio * value for value in scene[2].center], abs=3)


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
    "pyautogui": "d2faster.automation.pyautogui.install(); pyautogui.click('button.png')",
}


@pytest.mark.parametrize("clicker", CLICKERS)
def test_a_desktop_window(xvfb, tmp_path, clicker):
    pytest.importorskip("tkinter")
    program("scrot")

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
