"""Actions in real Chromium. The page itself says what reached it."""

from contextlib import contextmanager
from urllib.parse import quote

import pytest
from animations import ANIMATIONS, KEYFRAMES
from servers import http
from web import STYLE, chrome, render

import d2faster
from d2faster import Screen
from d2faster.automation.drivers.selenium import Selenium

TEXT = 'It\'s "$5" <b> & 100%s \\ `ls`\n안녕 é 🙂'
BUTTON = "<button class=x id=pay>Pay now</button>"
PAGE = f"""<!doctype html>{STYLE}<body style="height: 3000px; margin: 0">{BUTTON}
<p id=card style="position: absolute; top: 100px; margin: 0; width: 100px; height: 50px; touch-action: none"></p>
<textarea id=note style="position: absolute; top: 160px; left: 0; width: 100px; height: 50px"></textarea>
<dialog id=modal>Sure?</dialog><style>::backdrop {{ background: none }}</style>
<script>
const log = [], record = (kind, what) => addEventListener(kind, event => log.push([kind, what(event)]));
record("pointerdown", event => [event.pointerType, event.button, event.timeStamp]);
record("pointerup", event => [event.clientX, event.clientY, event.timeStamp]);
record("dblclick", event => event.target.id);
record("keydown", event => [event.key, event.ctrlKey, event.shiftKey]);
oncontextmenu = event => event.preventDefault();
window.take = kind => log.filter(one => one[0] === kind).map(one => one[1]);
window.forget = () => log.length = 0;
</script>"""
SIZE = {"width": 360, "height": 400}
ROWS = "".join(f"<p style='height: 40px'>Invoice {number}" for number in range(100, 124))


@pytest.fixture(scope="module")
def template(browser):
    return render(browser, BUTTON, 3).crop()


@contextmanager
def opened(browser, html, touch=False, scale=2):
    with browser.new_page(viewport=SIZE, device_scale_factor=scale, has_touch=touch, is_mobile=touch) as page:
        page.set_content(html)
        yield page


@pytest.fixture(scope="module", params=["Playwright mouse", "Playwright touch", "Selenium mouse", "Selenium touch"])
def session(request, browser):
    """A screen with two pixels to the CSS pixel, a way to run JavaScript on its page, and its kind of pointer."""
    library, pointer = request.param.split()
    if library == "Playwright":
        with opened(browser, PAGE, pointer == "touch") as page:
            yield Screen(page), page.evaluate, pointer
        return
    phone = {"mobileEmulation": {"deviceMetrics": {**SIZE, "pixelRatio": 2}}} if pointer == "touch" else {}
    with chrome("--force-device-scale-factor=2", **phone) as driver:
        driver.get(f"data:text/html;charset=utf-8,{quote(PAGE)}")
        yield Screen(Selenium(driver, pointer)), lambda code: driver.execute_script(f"return {code}"), pointer


def test_taps(session, template):
    screen, run, pointer = session
    run("forget()")
    screen.tap(template, count=2)
    assert [kind for kind, *_ in run("take('pointerdown')")] == [pointer] * 2
    assert pointer == "touch" or run("take('dblclick')") == ["pay"]  # two touches are one only if they come in time
    run("forget()")
    screen.tap((100, 250), hold=0.3)
    ((*_, down),), ((*place, up),) = run("take('pointerdown')"), run("take('pointerup')")
    assert place == pytest.approx([50, 125], abs=1) and up - down >= 290


def test_what_only_a_mouse_can_do(session, template):
    screen, run, pointer = session
    if pointer == "touch":
        for action in (lambda: screen.hover((9, 9)), lambda: screen.tap((9, 9), button="right")):
            with pytest.raises(d2faster.UnsupportedError, match=r"touch screen has no .*hold=1"):
                action()
        return
    run("forget()")
    screen.tap((100, 250), button="right")
    screen.tap((100, 250), button="middle")
    screen.hover(template)
    assert [button for _, button, _ in run("take('pointerdown')")] == [2, 1]
    assert run("pay.matches(':hover')")


def test_a_drag(session):
    screen, run, _ = session
    run("forget()")
    screen.drag((100, 250), (500, 300))
    assert [place for *place, _ in run("take('pointerup')")] == [pytest.approx([250, 150], abs=1)]


def test_typed_text_stays_text(session):
    screen, run, _ = session
    screen.type(TEXT, into=(100, 370))
    assert run("note.value") == TEXT
    run("forget()")
    for key in ("Control+a", "Backspace", "Q", "shift+ArrowLeft"):
        screen.press(key)
    assert run("[note.value, note.selectionStart, note.selectionEnd]") == ["Q", 0, 1]
    assert run("take('keydown')")[1] == ["a", True, False]
    with pytest.raises(d2faster.UnsupportedError, match="no Back key"):
        screen.press("Back")


def test_the_page_is_asked_about_what_only_looks_live(session, template):
    screen, run, _ = session
    for block, free in [("modal.showModal()", "modal.close()"), ("pay.ariaDisabled = true", "pay.ariaDisabled = null")]:
        run(f"forget(), scrollTo(0, 0), {block}")
        with pytest.raises(d2faster.DimmedError, match="where the page takes no tap"):
            screen.tap(template, timeout=0)
        assert not run(f"{free}, take('pointerdown')")


def test_a_swipe_up_shows_what_is_below(session):
    screen, run, _ = session
    screen.swipe("up", at=(500, 700), distance=0.5)
    assert run("new Promise(done => { const look = () => scrollY > 120 ? done(true) : setTimeout(look); look() })")
    run("scrollTo(0, 0)")


def test_a_drag_reaches_the_webs_own_drag_and_drop(browser):
    page = "<p draggable=true style='height: 80px'>Card<p id=lane style='height: 200px' ondragover='return false'>"
    with opened(browser, STYLE + page + "<script>lane.ondrop = () => window.dropped = true</script>") as page:
        Screen(page).drag((100, 80), (100, 500))
        assert page.evaluate("window.dropped")


@pytest.mark.parametrize("dimming", ["pay.disabled = true", "modal.showModal()"])
def test_a_dimmed_button_is_waited_for_or_forced(browser, template, dimming):
    html = f"{STYLE}<h3>Basket</h3>{BUTTON}<dialog id=modal>Sure?</dialog><style>::backdrop {{ background: #0008 }}"
    with opened(browser, html) as page:
        page.evaluate(f"taps = 0; addEventListener('pointerdown', () => taps++, true); {dimming}")
        screen = Screen(page)
        with pytest.raises(d2faster.DimmedError, match=r"greyed out, or behind a dialog.*force=True"):
            screen.tap(template, timeout=0)
        with pytest.raises(d2faster.D2FasterError, match="Match is dimmed"):
            screen.tap(screen.find(template))
        assert screen.tap(template, force=True).state == "dimmed"
        page.evaluate(
            "pay.onclick = () => window.paid = true; setTimeout(() => modal.close(pay.disabled = false), 300)"
        )
        screen.tap(template, timeout=60)
        assert page.evaluate("window.paid")


@pytest.mark.parametrize("touch", [False, True])
def test_scroll_to_finds_its_target_and_stops_at_the_end(browser, template, touch):
    spinner = f"<div style='position: fixed; top: 0; right: 0'>{ANIMATIONS['spokes']}</div>"
    with opened(browser, STYLE + KEYFRAMES + spinner + ROWS[: len(ROWS) // 2] + f"<p>{BUTTON}", touch, 1) as page:
        match = (screen := Screen(page)).scroll_to(template)
        assert page.evaluate("point => document.elementFromPoint(...point).id", list(match.center)) == "pay"
        page.evaluate("pay.style.visibility = 'hidden'")
        with pytest.raises(d2faster.NotFoundError, match="scrolled up to its end"):
            screen.scroll_to(template, "up")
        assert page.evaluate("scrollY") == 0


def test_scroll_to_skips_nothing_of_a_small_list(browser, template):
    pane = f"<div style='height: 110px; overflow: auto'>{ROWS[: len(ROWS) // 6]}<p>{BUTTON}{ROWS}</div>"
    with opened(browser, STYLE + pane, scale=1) as page:
        screen = Screen(page)
        with pytest.raises(d2faster.NotFoundError, match=r"nothing scrolls down there.*at="):
            screen.scroll_to(template)
        with pytest.raises(d2faster.NotFoundError, match="1 swipes did not reach the end"):
            screen.scroll_to(template, at=(100, 80), swipes=1)
        assert screen.scroll_to(template, at=(100, 80)).box.bottom < 125


@pytest.mark.parametrize(("scale", "touch"), [(3, False), (2.625, True)])
def test_a_plain_tap_needs_no_full_capture_and_leaves_the_emulation_alone(browser, template, scale, touch):
    with opened(browser, f"{STYLE}<h3>Basket</h3><p style='margin-top: 200px'>{BUTTON}", touch, scale) as page:
        expected = (screen := Screen(page)).find(template).box
        screen.driver.capture = lambda: pytest.fail("the whole screen was captured")
        page.evaluate("pay.onclick = () => window.paid = true")
        assert screen.tap(template).box.iou(expected) > 0.93
        assert page.evaluate("[window.paid, devicePixelRatio]") == [True, scale]


def test_a_glance_alone_decides_nothing(browser, template):
    with opened(browser, STYLE + BUTTON) as page:
        screen = Screen(page, timeout=0)
        stale = screen.driver.glance()
        page.evaluate("pay.textContent = 'Pay how'")
        screen.driver.glance = lambda: stale
        with pytest.raises(d2faster.NotFoundError):
            screen.tap(template)
        del screen.driver.glance
        page.set_content(STYLE + BUTTON + "<br>" + BUTTON)
        with pytest.raises(d2faster.AmbiguousError):
            screen.tap(template)


def test_a_tap_goes_on_while_the_page_navigates(browser, template):
    def page_for(method, path, body):
        hops = int(path.strip("/") or 0) if "favicon" not in path else 0
        host = ("localhost", "127.0.0.1")[hops % 2]  # another site, and so another process
        onwards = f"<h1>Wait</h1><script>setTimeout(() => location = 'http://{host}:{port}/{hops - 1}', 30)</script>"
        return 200, onwards if hops else f"{STYLE}{BUTTON}<script>pay.onclick = () => window.paid = true</script>"

    with http(page_for, "text/html") as port, opened(browser, "") as page:
        page.goto(f"http://127.0.0.1:{port}/4", wait_until="commit")
        Screen(page, interval=0, timeout=60).tap(template)
        assert page.evaluate("window.paid")
