"""The real Robot Framework, on a real page."""

import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from web import QUIET_CHROMIUM, STYLE, program, render

ExecutionResult = pytest.importorskip("robot.api").ExecutionResult
pytest.importorskip("rapidocr")

PAGE = f"""{STYLE}<p>Assam <button class=x onclick="log.textContent = 'One Assam'">Add</button>
<p>Sencha <button ondblclick="log.textContent = 'Two Sencha'">Add</button>
<p id=log>Empty</p><textarea id=note style="position: absolute; top: 200px"></textarea>"""
BROWSER = f"""
from playwright.sync_api import sync_playwright

def open_page():
    browser = sync_playwright().start().chromium.launch(executable_path={{!r}}, args={QUIET_CHROMIUM})
    page = browser.new_page(viewport=dict(width=300, height=260))
    page.set_content(open("page.html").read())
    return page
"""
SUITE = """
*** Settings ***
Library    d2faster.automation.robot.ScreenLibrary    templates=crops    timeout=1 min    steady=100 ms
Library    browser.py

*** Test Cases ***
Without a screen
    Tap    add.png

Ordering
    ${page} =    Open Page
    Use Screen    ${page}
    Tap    add.png    index=0    hold=10 ms
    Should Be Visible    text:One Assam    region=0, 100, 300, 100
    Tap    add.png    count=2    right_of=text:Sencha    strict_colors=no
    Should Not Be Visible    text:One Assam    timeout=30 s
    ${match} =    Find    text:Two Sencha
    ${words} =    Read Text    ${match}
    Should Be Equal    ${words}    Two Sencha
    Type Text    10, 20    into=(40, 215)
    Press    Backspace
    Should Be Equal    ${page.evaluate("note.value")}    10, 2
    ${all} =    Find All    add.png
    Length Should Be    ${all}    2

Absent
    Should Be Visible    text:<b>Oolong    the third tea    timeout=0

Words without their prefix
    Tap    Add

A bad option
    Tap    add.png    force=maybe
"""


def test_a_suite_with_converted_arguments_and_pictures_in_its_log(browser, tmp_path):
    (crops := tmp_path / "suite" / "crops").mkdir(parents=True)
    Image.fromarray(render(browser, PAGE).crop()).save(crops / "add.png")
    (tmp_path / "page.html").write_text(PAGE)
    (crops.parent / "browser.py").write_text(BROWSER.format(program("chromium")))
    (crops.parent / "shop.robot").write_text(SUITE)
    subprocess.run([sys.executable, "-m", "robot", "-d", "out", "-l", "logs/log.html", "suite"], cwd=tmp_path)

    tests = list(ExecutionResult(tmp_path / "out" / "output.xml").suite.all_tests)
    assert [test.status for test in tests] == ["FAIL", "PASS", "FAIL", "FAIL", "FAIL"], tests[1].message
    advice = "first call Use Screen", "", "the third tea: Text('<b>Oolong') was not", "write text:Add", "True or False"
    assert all(words in test.message for test, words in zip(tests, advice, strict=True))
    assert len(list(tmp_path.glob("out/d2faster/*/replay.sh"))) == 1
    with browser.new_page() as page:
        page.goto((tmp_path / "out" / "logs" / "log.html").as_uri())
        page.wait_for_selector("svg.screen")  # a failed keyword is unfolded
        assert "assert_visible Text('<b>Oolong'); absent" in page.locator("td.message:has(svg)").inner_text()
        links = page.locator("svg image").evaluate_all("all => all.map(one => one.getAttribute('href'))")
    assert len(links) >= 2 and all(Image.open(Path(tmp_path, "out", "logs", link)).width for link in links)
