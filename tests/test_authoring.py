"""`d2faster crop` and `d2faster audit`, driven in a real browser."""

import json
import os
import re
import socketserver
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from commands import listening, request
from hypothesis import given
from hypothesis import strategies as st
from screens import button, icon, label, page_of, shoot
from servers import serving
from web import program

import d2faster
from d2faster import Box, D2FasterError
from d2faster.authoring.folder import TemplateFolder
from d2faster.cli import main
from d2faster.images import encode_image, load_image, save_image

pytest.importorskip("fastapi")
expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)
TITLE, PAY, ICON = range(3)
MARKUP = "<img src=x onerror=document.title=1>&"


def design(caption, **device):
    widgets = label("Your basket", 40, size=22), button(caption, 110), icon(7, 60, 180), icon(7, 200, 180)
    return shoot(page_of(*widgets, height=300), **device)


@pytest.fixture(scope="module")
def old():
    return design("Pay now", density=3)


@pytest.fixture(scope="module")
def new():
    return design("Pay later", density=2, dark=True)


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1100, "height": 700}) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


def drag(page, start, end):
    """Between two points in the screen's pixels."""
    expect(page.locator("#stage")).to_have_attribute("style", re.compile("width"))
    shown = page.locator("#screen").bounding_box()
    factor = shown["width"] / page.locator("#screen").evaluate("picture => picture.naturalWidth")
    for (x, y), act in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(shown["x"] + x * factor, shown["y"] + y * factor)
        act()


def typed_box(page):
    return Box(*(int(field.input_value()) for field in page.locator("#box input").all()))


def test_cropping(page, old, new, tmp_path):
    save_image(tmp_path / "a.png", old.pixels)
    save_image(tmp_path / f"{MARKUP}.png", new.pixels)
    out, verdict = tmp_path / "templates", page.locator("#verdict")
    with listening("crop", "a.png", f"{MARKUP}.png", "--out", out, "--no-browser", cwd=tmp_path) as url:
        page.goto(url)
        drag(page, (500, 700), (700, 800))
        expect(verdict).to_contain_text("Flat")
        expect(page.locator("#save")).to_be_disabled()

        drag(page, *old.box(ICON).corners[[0, 2]])
        expect(verdict).to_contain_text("Ambiguous: 2 matches")
        expect(page.locator("#matches div")).to_have_count(2)
        page.keyboard.type("cart/title\n")
        expect(page.locator("#message")).to_contain_text("Saved")
        first = (out / "cart/title.png").read_bytes()

        drag(page, *old.box(TITLE).corners[[2, 0]])
        expect(verdict).to_contain_text("Unique")
        expect(page.locator("#others")).to_have_text(f"{MARKUP}.png: 1 match")
        box = typed_box(page)
        assert box.iou(old.box(TITLE)) > 0.93
        page.click("#save")
        expect(page.locator("#message")).to_contain_text("exists")
        assert (out / "cart/title.png").read_bytes() == first
        page.click("#replace")
        expect(page.locator("#message")).to_contain_text("old file is kept")
        assert (out / ".replaced/cart/title.1.png").read_bytes() == first
        assert np.array_equal(load_image(out / "cart/title.png", "RGB"), box.crop(old.pixels))

        base, crop = url.rpartition("/")[0], {"screen": 0, "box": box, "name": "other"}
        assert request(f"{base}/save", crop, Origin="http://other.test")[0] == 403
        assert request(f"{base.rpartition('/')[0]}/save", crop)[0] == 404
        for change in ({"box": [500, 700, 50, 50]}, {"name": "../other"}, {"screen": -1}):
            assert request(f"{base}/save", crop | change)[0] == 400
        assert not list(tmp_path.rglob("other*"))


def test_cropping_a_device_as_it_changes(page, old, new, tmp_path):
    shown = [old]

    class Adb(socketserver.StreamRequestHandler):
        def handle(self):
            while not (asked := self.rfile.read(int(self.rfile.read(4) or b"0", 16))).startswith(b"shell:") and asked:
                self.wfile.write(b"OKAY" + {b"host:version": b"00040029"}.get(asked, bytes(8)))
            self.wfile.write(b"OKAY" + encode_image(shown[-1].pixels, "PNG") * (b"screencap" in asked))

    with serving(Adb) as port:
        environment = os.environ | {"ANDROID_ADB_SERVER_HOST": "127.0.0.1", "ANDROID_ADB_SERVER_PORT": str(port)}
        with listening("crop", "--adb", "fake", "--out", tmp_path, "--no-browser", env=environment) as url:
            page.goto(url)
            expect(page.locator("#screen")).to_have_js_property("naturalWidth", old.pixels.shape[1])
            shown.append(new)
            page.click("text=Capture again")
            expect(page.locator("#screen")).to_have_js_property("naturalWidth", new.pixels.shape[1])
            for field, value in zip(page.locator("#box input").all(), new.box(PAY), strict=True):
                field.fill(str(value))
            page.fill("#name", "pay")
            page.click("#save")
            expect(page.locator("#message")).to_contain_text("Saved")
    assert np.array_equal(load_image(tmp_path / "pay.png", "RGB"), new.crop(PAY))


def test_cropping_the_desktop(xvfb, tmp_path):
    subprocess.run([program("xsetroot"), "-solid", "#3366cc"], env=xvfb, check=True)
    with listening("crop", "--out", tmp_path, "--no-browser", env=xvfb) as url:
        pixels = load_image(request(url.replace("crop.html", "screens/0"))[1], "RGB")
    assert pixels.shape == (768, 1024, 3) and pixels[5, 5].tolist() == [0x33, 0x66, 0xCC]


@pytest.fixture
def redesign(old, new, tmp_path):
    for name, index in (("title", TITLE), ("cart/pay", PAY), (MARKUP, ICON)):
        save_image(tmp_path / f"{name}.png", old.crop(index))
    save_image(tmp_path / "screens/basket.png", new.pixels)
    (tmp_path / "broken.png").write_text("no picture")
    return tmp_path, tmp_path / "screens"


def test_auditing(page, new, redesign):
    pay, statuses = redesign[0] / "cart/pay.png", page.locator("td:first-child")
    before = pay.read_bytes()
    with listening("audit", *redesign, "--no-browser") as url:
        page.goto(url)
        expect(statuses).to_have_text(["unusable", "lost", "ambiguous", "found"])
        expect(page.locator("tbody tr").nth(2)).to_contain_text(MARKUP)
        page.locator("tbody tr").nth(1).get_by_role("button", name="Accept").click()
        expect(statuses).to_have_text(["unusable", "found", "ambiguous", "found"])
        assert d2faster.locate(pay, new.pixels).box.iou(new.box(PAY)) > 0.8
        assert (redesign[0] / ".replaced/cart/pay.1.png").read_bytes() == before

        page.locator("tbody tr").nth(2).get_by_text("Adjust").click()
        expect(page.locator("#verdict")).to_contain_text("Ambiguous")
        page.get_by_label("Width").fill("400")
        page.get_by_label("Name").focus()
        expect(page.locator("#verdict")).to_contain_text("Unique")
        page.click("#save")
        page.click("#replace")
        expect(page.locator("#message")).to_contain_text("old file is kept")
        page.click("text=Back to the audit")
        expect(page.locator("#totals")).to_have_text("1 unusable, 3 found")


def test_an_audit_for_ci(redesign, old, capsys):
    folder, screens = redesign
    command = ["audit", str(folder), str(screens), "--check"]
    assert main(command) == 1
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == [
        "unusable",
        "lost",
        "ambiguous",
        "found",
    ]

    (folder / "broken.png").rename(folder / "broken.txt")
    save_image(folder / ".replaced/gone.1.png", old.crop(PAY))
    save_image(folder / "cart/pay.png", old.pixels)
    area = dict(zip(("xpos", "ypos", "width", "height"), old.box(TITLE), strict=True))
    (folder / "cart/pay.json").write_text(json.dumps({"area": [area]}))
    assert main(command) == 0
    assert f"found     {folder / 'cart/pay.json'}" in capsys.readouterr().out
    with pytest.raises(D2FasterError, match="needle"):
        TemplateFolder(folder).save(folder / "cart/pay.png", old.crop(PAY), replace=True)

    assert main(["audit", str(screens), str(screens), "--check"]) == main(["audit", "absent", str(screens)]) == 2
    errors = capsys.readouterr().err
    assert "holds no screenshots apart from the templates" in errors and "absent: holds no templates" in errors


def test_every_replaced_file_is_kept(old, tmp_path):
    folder = TemplateFolder(tmp_path)
    kept = [folder.save(folder.path_for("v1.2"), old.crop(index), replace=True) for index in range(3)]
    assert [path and path.name for path in kept] == [None, "v1.2.1.png", "v1.2.2.png"]
    for index, path in enumerate([*kept[1:], tmp_path / "v1.2.png"]):
        assert np.array_equal(load_image(path, "RGB"), old.crop(index))


@given(st.lists(st.sampled_from(["..", "/", "\\", ".", "C:", " ", "a", "\0", "~", "\ud800", ".py"]), max_size=6))
def test_no_name_leads_out_of_the_folder(parts):
    root = Path("templates").resolve()
    with suppress(D2FasterError):
        path = TemplateFolder(root).path_for("".join(parts))
        assert path.resolve().is_relative_to(root) and path.suffix == ".png"
