"""Playwright, Selenium and Appium's web context in real Chromium. The page itself says where a tap landed."""

import json
from urllib.parse import quote, unquote
from urllib.request import Request, urlopen

import pytest
import selenium.webdriver
from playwright.async_api import Page as AsyncPage
from selenium.webdriver.support.events import AbstractEventListener, EventFiringWebDriver
from selenium.webdriver.support.wait import WebDriverWait
from servers import appium_session, http
from web import QUIET_CHROMIUM, STYLE, chrome, program, render

import d2faster
from d2faster import Screen
from d2faster.automation.drivers.frames import top_page

BUTTON = "<button class=x>Add to basket</button>"
BODY = f"""<body style="height: 3000px"><p style="margin-top: 500px">Green tea
<div style="text-align: right; max-width: 100vw"><button>Add to wishes</button><br>{BUTTON}</div>
<script>
const button = document.querySelector('.x');
button.onclick = ({{offsetX, offsetY}}) => {{
  window.miss = [offsetX - button.offsetWidth / 2, offsetY - button.offsetHeight / 2];
  button.remove();
}};
button.onpointerdown = event => window.pointer = event.pointerType;
scrollTo(0, 300);
</script>"""
PAGE = "<!doctype html>" + STYLE + BODY
TOO_WIDE = "<div style='width: 620px; height: 9px'></div>"
PAGES = {
    "plain": PAGE,
    "overflowing": PAGE.replace("device-width", "device-width, initial-scale=1") + TOO_WIDE,
    "overflowing, zoomed out": PAGE + TOO_WIDE,
    "not made for phones": PAGE.replace("name=viewport", "name=none"),
    "quirks mode": STYLE + BODY + TOO_WIDE,
    "wide scroll bars": PAGE + TOO_WIDE + "<style>::-webkit-scrollbar { width: 40px; height: 40px }</style>",
    "scroll bar gutter": PAGE.replace("3000px", "600px") + "<style>html { scrollbar-gutter: stable }</style>",
    "overwritten globals": PAGE + "<script>var innerWidth = 300, devicePixelRatio = 7, parent = null</script>",
}
ON_PHONES = ["overflowing", "overflowing, zoomed out", "not made for phones", "quirks mode"]
ON_COMPUTERS = ["quirks mode", "wide scroll bars", "scroll bar gutter", "overwritten globals"]
REVEAL = "button.scrollIntoView({block: 'center', inline: 'center'})"
PHONE = {"viewport": {"width": 500, "height": 600}, "is_mobile": True, "has_touch": True}
DEVICES = {
    "computer": {},
    "phone": {"mobileEmulation": {"deviceMetrics": {"width": 500, "height": 600, "pixelRatio": 2}}},
    "zoomed to 150%": {"prefs": {"partition": {"default_zoom_level": {"x": 2.2239}}}},
}


@pytest.fixture(scope="module")
def template(browser):
    return render(browser, BUTTON, 2).crop()


@pytest.fixture(scope="module")
def touchscreen_computer(browser):
    """With scroll bars, which Playwright hides by default."""
    flags = [*QUIET_CHROMIUM, "--blink-settings=maxTouchPoints=10"]
    return browser.browser_type.launch(
        executable_path=program("chromium"), args=flags, ignore_default_args=["--hide-scrollbars"]
    )


@pytest.fixture(scope="module")
def drivers():
    """Selenium's, by device, each started when it is first asked for."""

    class Drivers(dict):
        def __missing__(self, device):
            return self.setdefault(device, chrome("--force-device-scale-factor=2", **DEVICES[device]))

    yield (started := Drivers())
    for driver in started.values():
        driver.quit()


@pytest.fixture(scope="module")
def address():
    """Of a page with this HTML. The two hosts are different sites, which Chromium keeps in different processes."""
    with http(lambda method, path, body: (200, unquote(path.partition("?")[2])), "text/html") as port:
        yield lambda html, host="127.0.0.1": f"http://{host}:{port}/?{quote(html)}"


def assert_taps_the_middle(target, template, evaluate):
    screen = Screen(target, steady=0)
    screen.tap(template)
    screen.wait_gone(template)
    assert evaluate("window.miss") == pytest.approx([0, 0], abs=2.5)


def scripts_of(driver):
    return lambda code: driver.execute_script(f"return {code}")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize(("scale", "phone"), [(1, False), (3, False), (3, True)])
def test_playwright(browser, template, scale, phone, scheme):
    device = PHONE | {"is_mobile": phone, "has_touch": phone}
    with browser.new_page(**device, device_scale_factor=scale, color_scheme=scheme) as page:
        page.set_content(PAGE)
        assert_taps_the_middle(page, template, page.evaluate)
        assert page.evaluate("pointer") == ("touch" if phone else "mouse")


@pytest.mark.parametrize(
    ("phone", "name", "pinch"),
    [(True, name, None) for name in ON_PHONES]
    + [(False, name, None) for name in ON_COMPUTERS]
    + [(True, "overflowing", 1.5), (False, "wide scroll bars", 1.5)],
)
def test_playwright_in_any_viewport(touchscreen_computer, template, phone, name, pinch):
    device = PHONE | {"is_mobile": phone, "has_touch": phone}
    with touchscreen_computer.new_page(**device, device_scale_factor=2) as page:
        page.set_content(PAGES[name])
        if pinch:
            page.context.new_cdp_session(page).send("Emulation.setPageScaleFactor", {"pageScaleFactor": pinch})
            assert page.evaluate(f"{REVEAL}, visualViewport.offsetLeft") > 50
        assert page.evaluate("navigator.maxTouchPoints")
        assert_taps_the_middle(page, template, page.evaluate)
        assert page.evaluate("pointer") == ("touch" if phone else "mouse")


@pytest.mark.parametrize(("scale", "scheme"), [(1, "light"), (1, "dark"), (3, "light"), (3, "dark")])
def test_selenium(drivers, address, template, scale, scheme):
    (driver := drivers["computer"]).switch_to.new_window()
    metrics = {"width": 600, "height": 600, "deviceScaleFactor": scale, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    driver.get(address(PAGE))
    assert Screen(driver).capture().bounds.width == 600 * scale
    assert_taps_the_middle(driver, template, scripts_of(driver))
    driver.close()
    driver.switch_to.window(driver.window_handles[0])


@pytest.mark.parametrize(
    ("device", "name", "pinch"),
    [
        ("phone", "overflowing", None),
        ("phone", "not made for phones", None),
        ("phone", "overflowing", 1.5),
        ("computer", "wide scroll bars", None),
        ("zoomed to 150%", "plain", None),
        ("zoomed to 150%", "wide scroll bars", 1.5),
    ],
)
def test_selenium_in_any_viewport(drivers, address, template, device, name, pinch):
    (driver := drivers[device]).get(address(PAGES[name] + f"<!--{pinch}-->"))
    if pinch:
        driver.execute_cdp_cmd("Emulation.setPageScaleFactor", {"pageScaleFactor": pinch})
    driver.execute_script(REVEAL)
    assert driver.execute_script("return devicePixelRatio") == pytest.approx(3 if "%" in device else 2, abs=0.01)
    assert_taps_the_middle(driver, template, scripts_of(driver))


def framed(source, width):
    """A decoy comes first, so that the way back into the frame must be the right one."""
    frame = f'<iframe id=way src="{source}" style="width: {width}px; height: 400px; margin-left: 30px"></iframe>'
    return f"<!doctype html><iframe width=9 height=9></iframe><br>{frame}"


def enter_frames(driver, address, inner, kind):
    outer = framed(address(inner, "localhost" if kind == "other site" else "127.0.0.1"), 330)
    if kind == "shadow tree":
        outer = f"<div id=host><template shadowrootmode=open>{outer}</template></div>"
    driver.get(address(framed(address(outer), 420)))
    for _ in range(2):
        way = "return (window.host?.shadowRoot ?? document).getElementById('way')"
        driver.switch_to.frame(driver.execute_script(way))
    # Another site's frame may load before it has a size, and then does not scroll.
    WebDriverWait(driver, 30, 0.02).until(lambda _: driver.execute_script("scrollTo(0, 300); return scrollY > 0"))


@pytest.mark.parametrize("kind", ["same site", "other site", "shadow tree"])
@pytest.mark.parametrize("as_chromium", [True, False])
def test_selenium_in_nested_frames_and_still_there(drivers, address, template, monkeypatch, kind, as_chromium):
    driver = drivers["computer"]
    if not as_chromium:
        monkeypatch.delitem(driver.caps, "chrome")
    enter_frames(driver, address, PAGES["overwritten globals" if kind == "same site" else "plain"], kind)
    assert_taps_the_middle(driver, template, scripts_of(driver))


@pytest.mark.parametrize("as_chromium", [True, False])
def test_selenium_leaves_a_frames_alert_open(drivers, address, template, monkeypatch, as_chromium):
    driver = drivers["computer"]
    if not as_chromium:
        monkeypatch.delitem(driver.caps, "chrome")
    page = PAGE + "<script>button.onclick = () => window.sure = confirm('Sure?')</script>"
    enter_frames(driver, address, page, "same site")
    Screen(driver).tap(template)
    driver.switch_to.alert.accept()
    assert driver.execute_script("return window.sure" if as_chromium else "return frames[1][1].sure")


@pytest.mark.parametrize("kind", ["same site", "other site"])
def test_selenium_goes_on_when_its_frame_has_closed(drivers, address, template, kind):
    enter_frames(driver := drivers["computer"], address, PAGE, kind)
    driver.execute_cdp_cmd("Runtime.evaluate", {"expression": f"document.write({json.dumps(PAGE)}); document.close()"})
    assert_taps_the_middle(driver, template, scripts_of(driver))


@pytest.fixture(scope="module")
def firefox():
    """Debian has no geckodriver, so these tests run only where it has been installed by hand."""
    service, options = selenium.webdriver.FirefoxService(program("geckodriver")), selenium.webdriver.FirefoxOptions()
    options.binary_location = program("firefox")
    options.add_argument("-headless")
    options.set_preference("layout.css.devPixelsPerPx", "2")
    with selenium.webdriver.Firefox(options, service) as driver:
        driver.set_window_size(640, 700)
        yield driver


@pytest.mark.parametrize("kind", ["same site", "other site", "shadow tree"])
@pytest.mark.parametrize("entered", [True, False])
def test_firefox_in_nested_frames(firefox, address, template, kind, entered):
    enter_frames(firefox, address, PAGE + "<script>onclick = () => top.postMessage(miss, '*')</script>", kind)
    with top_page(firefox):
        firefox.execute_script("onmessage = event => window.miss = event.data")
    if not entered:
        firefox.switch_to.default_content()
    assert_taps_the_middle(firefox, template, scripts_of(firefox))
    assert firefox.execute_script("return window !== top") == entered


def test_selenium_with_a_listener(drivers, address, template):
    (driver := EventFiringWebDriver(drivers["computer"], AbstractEventListener())).get(address(PAGE))
    assert_taps_the_middle(driver, template, scripts_of(driver))


@pytest.mark.parametrize(("automation", "context"), [("UiAutomator2", "CHROMIUM"), ("Chromium", None)])
def test_appium_in_an_android_web_context(drivers, address, template, automation, context):
    """As Appium does, the server hands all but the context to chromedriver."""
    (behind := drivers["phone"]).get(address(PAGES["overflowing"]))

    def command(method, name, body):
        if (method, name) == ("GET", "context"):
            return context
        url = f"{behind.service.service_url}/session/{behind.session_id}/{name}"
        with urlopen(Request(url, json.dumps(body).encode() if method == "POST" else None)) as response:
            return json.load(response)["value"]

    with appium_session({"platformName": "Android", "automationName": automation}, command) as driver:
        assert_taps_the_middle(driver, template, scripts_of(driver))
    assert behind.execute_script("return pointer") == "touch"


def test_a_part_of_a_browser_is_refused_with_what_to_pass(browser, drivers):
    with browser.new_page() as page:
        for target, advice in [
            (page.locator("body"), "not Locator; pass locator.page"),
            (page.main_frame, "not Frame; pass frame.page"),
            (page.frame_locator("iframe"), "not FrameLocator; pass the page"),
            (page.query_selector("body"), "not ElementHandle; pass the element's page"),
            (page.context, "pass context.new_page"),
            (browser, "pass browser.new_page"),
            (page.mouse, "not Mouse"),
            (AsyncPage(page._impl_obj), "not an asynchronous Page"),
            (drivers["computer"].find_element("tag name", "body"), "not WebElement; pass element.parent"),
        ]:
            with pytest.raises(d2faster.D2FasterError, match=advice):
                Screen(target)
        with pytest.raises(d2faster.D2FasterError, match="display is for the desktop and adbutils"):
            Screen(page, display=1)
