"""`d2faster serve`, from Python, Node and a browser."""

import base64
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from commands import listening, request
from screens import button, label, page_of, shoot
from servers import http
from web import program

import d2faster
from d2faster import Box
from d2faster.cli import main
from d2faster.images import encode_image
from d2faster.locating.query.options import Options

pytest.importorskip("fastapi")
DOCS = Path(__file__).parent.parent / "docs" / "tools.md"


def encoded(pixels):
    return base64.b64encode(encode_image(pixels, "PNG")).decode()


@pytest.fixture(scope="module")
def url():
    with listening("serve", "--max-mb", 1, "--allow-host", "finder") as address:
        yield address


@pytest.fixture(scope="module")
def query(scene):
    return {"template": {"image": encoded(scene[0])}, "screen": encoded(scene[1])}


def test_it_answers_as_the_library_does_to_several_at_once(url, scene, query):
    assert url.startswith("http://127.0.0.1:")
    expected = d2faster.locate(*scene[:2], offset=(30, 0)).as_dict()
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(request, [f"{url}/locate"] * 3, [query | {"offset": [30, 0]}] * 3))
    for status, answer in answers:
        (match,) = answer["matches"]
        assert status == 200 and match.keys() == expected.keys()
        assert (match["box"], match["target"]) == (expected["box"], expected["target"])


def test_an_offer_of_http_2_as_from_java_is_declined(url, query):
    upgrade = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2_Settings": ""}
    assert request(f"{url}/locate", query, **upgrade)[1]["matches"]


def test_a_miss_is_no_error(url, query):
    status, answer = request(f"{url}/locate", query | {"above": {"box": [0, 0, 700, 20]}})
    assert (status, answer["matches"], answer["rejected"]["cause"]) == (200, [], "misplaced")
    assert "is not above the box" in answer["reason"]


def test_text_is_read_and_an_ambiguous_anchor_is_named(url, query):
    pytest.importorskip("rapidocr")
    assert request(f"{url}/read", {"image": query["template"]["image"]}) == (200, {"text": "Sign in"})
    twins = encoded(shoot(page_of(label("Item", 30), label("Item", 70), height=100)).pixels)
    status, answer = request(f"{url}/locate", query | {"screen": twins, "below": {"text": "Item"}})
    assert status == 409 and "Text('Item') is in several places" in answer["error"]


def test_the_documented_client_runs_in_node(url, tmp_path):
    pytest.importorskip("rapidocr")
    shot = shoot(
        page_of(label("Apples", 30), button("Remove", 70), label("Bread", 130), button("Remove", 170), height=210)
    )
    for name, pixels in (("remove.png", shot.crop(1)), ("screen.png", shot.pixels)):
        (tmp_path / name).write_bytes(encode_image(pixels, "PNG"))
    client, use = re.findall(r"```js\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL)
    page = """import { readFileSync } from "node:fs";
    const page = { screenshot: () => readFileSync("screen.png"), mouse: { click: (...at) => console.log(at) } };"""
    script = page + client.replace("http://127.0.0.1:8320", url) + use.replace("right_of", "below")
    command = [program("node"), "--input-type=module"]
    printed = subprocess.run(command, input=script, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert Box(*json.loads(printed), 1, 1).intersection(shot.box(3)).area


def test_the_description_has_every_option(url):
    status, description = request(f"{url}/openapi.json")
    assert status == 200 and description["paths"].keys() == {"/locate", "/read"}
    assert description["components"]["schemas"]["Box"]["items"] == {"type": "integer"}
    assert description["components"]["schemas"]["LocateRequest"]["properties"].keys() >= Options.__annotations__.keys()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"screen": "AAAA"}, "the screen: not an image"),
        ({"screen": None}, "screen: expected an image file's bytes"),
        ({"template": {}}, "template: expected exactly one of image, text"),
        ({"template": {"image": encoded(np.zeros((9, 9), np.uint8))}}, "the template: is one flat colour"),
        ({"region": [1, 2]}, "region: List should have at least 4"),
        ({"region": [9000, 0, 5, 5]}, "covers none"),
        ({"offset": [1e300, 0]}, "offset.0"),
        ({"rightof": {"text": "a"}}, "rightof: Extra inputs"),
    ],
)
def test_bad_input_is_named_briefly(url, query, change, cause):
    status, answer = request(f"{url}/locate", query | change)
    assert status == 400 and cause in answer["error"] and len(answer["error"]) < 200


def test_it_takes_only_json_and_never_a_path(url, query, files):
    status, answer = request(f"{url}/locate", query | {"screen": files[1]})
    assert status == 400 and "paths and URLs are not taken" in answer["error"]
    assert request(f"{url}/locate", b"{")[0] == 400
    assert "application/json" in request(f"{url}/locate", query, Content_Type="text/plain")[1]["error"]


def test_an_oversized_request_is_refused_before_it_is_sent(url):
    assert request(f"{url}/locate", b"{", Content_Length=str(10**10))[0] == 413
    assert request(f"{url}/locate", (b" " * 100_000 for _ in range(12)))[0] == 413


def test_small_files_cannot_add_up_to_any_number_of_pixels(monkeypatch, scene):
    from d2faster.web import service

    monkeypatch.setattr(service, "MAX_PIXELS", 1.5 * scene[0][..., 0].size)
    (decoder := service.Decoder()).image(data := encode_image(scene[0], "PNG"), "template")
    with pytest.raises(service.HTTPException, match="413"):
        decoder.image(data, "template")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "Finder:1"}, 200),
        ({"Host": "rebound.test", "Origin": "http://rebound.test"}, 403),
        ({"Host": "127.0.0.1.rebound.test"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
    ],
)
def test_only_its_own_host_and_origin_are_served(url, headers, status):
    assert request(f"{url}/openapi.json", **headers)[0] == status


def test_another_page_in_a_real_browser_is_refused(url, browser):
    with http(lambda *_: (200, "<p>Another site"), "text/html") as port, browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{port}")
        with page.expect_response(f"{url}/locate") as answer:
            form = f"<form method=post action={url}/locate></form>"
            page.evaluate("form => { document.body.innerHTML = form; document.forms[0].submit() }", form)
        assert answer.value.status == 403


def test_a_busy_port_is_named(url, capsys):
    assert main(["serve", "--port", url.rpartition(":")[2]]) == 2
    assert "cannot listen on 127.0.0.1" in capsys.readouterr().err


@pytest.mark.parametrize("page", ["docs", "redoc"])
def test_no_page_is_served_that_loads_scripts_from_elsewhere(url, page):
    assert request(f"{url}/{page}")[0] == 404
