"""Finding and reading words, on pages from a real browser."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from web import render

import d2faster
from d2faster import AmbiguousError, D2FasterError, Text
from d2faster.cli import main
from d2faster.text import detection, reading
from d2faster.text.phrases import Phrase, folded

pytest.importorskip("rapidocr")

PAGE = """<style>td { padding: 0 8px } p { margin: 10px }</style>
<table><tr><td><span class=x>Apples</span><td><button class=x>Remove</button>
<tr><td>Bread<td><button class=x>Remove</button>
<tr><td>Cheese<td><button class=x disabled>Remove</button></table>
<p><span class=x>10 errors</span><p>Disconnected<p>Balance: -56<p><span class=x>Total $10.00</span>
<p><span class=x>Save</span> as draft<p><span class=x>Save</span><p><span class=x>バス</span>
<p class=x style="width: 130px">Your order will arrive on Monday"""
APPLES, FIRST, SECOND, DISABLED, ERRORS, TOTAL, IN_PHRASE, ALONE, KANA, PARAGRAPH = range(10)
SIZE = 300, 480


@pytest.fixture(scope="module", params=[(1, False), (3, True)], ids=["1x light", "3x dark"])
def page(browser, request):
    return render(browser, PAGE, request.param[0], SIZE, dark=request.param[1])


def assert_on(match, box):
    assert match is not None and match.box.intersection(box).area > 0.8 * match.box.area, (match, box)


@pytest.mark.parametrize(
    ("words", "index"),
    [("10 errors", ERRORS), ("$10.00", TOTAL), ("バス", KANA), ("Save", ALONE), ("order will arrive on", PARAGRAPH)],
)
def test_words_are_found(page, words, index):
    match = d2faster.locate(Text(words), page.pixels)
    assert_on(match, page.boxes[index])
    assert (match.ambiguous, match.state) == (False, "same")


@pytest.mark.parametrize(
    "words", ["0 errors", "connected", "56", "$1000", "Total $10", "パス", "apples", "Bread Cheese"]
)
def test_look_alikes_are_absent(page, words):
    assert d2faster.locate(Text(words), page.pixels) is None


def test_a_miss_says_what_was_read(page):
    result = d2faster.explain(Text("0 errors"), page.pixels)
    assert result.reason.endswith("reads '10 errors'") and result.picture().size


def test_every_place_has_its_own_box_and_state(page):
    for match, index in zip(d2faster.locate_all(Text("Save"), page.pixels), (IN_PHRASE, ALONE), strict=True):
        assert match.box.iou(page.boxes[index]) > 0.6
    assert [match.state for match in d2faster.locate_all(Text("Remove"), page.pixels)] == ["same", "same", "dimmed"]
    assert len(d2faster.locate_all(Text("Remove"), page.pixels, same_state=True)) == 2


def test_text_is_an_anchor_and_mixes_with_crops(page):
    assert_on(d2faster.locate(Text("Remove"), page.pixels, right_of=Text("Bread")), page.boxes[SECOND])
    assert_on(d2faster.locate(Text("Remove"), page.pixels, right_of=Text("Cheese")), page.boxes[DISABLED])
    assert_on(d2faster.locate(page.crop(SECOND), page.pixels, right_of=Text("Apples")), page.boxes[FIRST])
    assert d2faster.locate([Text("Pears"), page.crop(APPLES)], page.pixels).template_index == 1
    with pytest.raises(AmbiguousError, match=r"Text\('Remove'\) is in several places"):
        d2faster.locate(Text("Apples"), page.pixels, left_of=Text("Remove"))


def test_region_hint_and_offset_apply(page):
    assert_on(d2faster.locate(Text("Remove"), page.pixels, region=page.boxes[SECOND]), page.boxes[SECOND])
    assert_on(d2faster.locate(Text("Remove"), page.pixels, hint=page.boxes[SECOND]), page.boxes[SECOND])
    match, density = d2faster.locate(Text("Apples", offset=(100, 0)), page.pixels), page.pixels.shape[1] / SIZE[0]
    assert (match.target[0] - match.center[0]) / density == pytest.approx(100, rel=0.25)


@pytest.mark.parametrize("dark", [False, True])
def test_words_behind_a_dialog_are_dimmed(browser, dark):
    dialog = """<p>Inbox<p><button>Compose</button><div style="position: fixed; inset: 0; background: #00000080"></div>
    <div style="position: fixed; inset: 130px 30px 30px; background: Canvas; padding: 9px">Discard it?</div>"""
    pixels = render(browser, dialog, 1, (300, 400), dark).pixels
    states = [d2faster.locate(Text(words), pixels).state for words in ("Inbox", "Compose", "Discard it?")]
    assert states == ["dimmed", "dimmed", "same"]


@pytest.mark.parametrize("dark", [False, True])
def test_keys_links_and_placeholders(browser, dark):
    keys = "".join(f"<button class=x style='width: 64px; height: 56px'>{digit}</button>" for digit in "0123456789")
    rest = """<style>::placeholder { color: light-dark(#bbb, #757575) }</style>
    <p><a href=#>Your privacy policy</a><br><input placeholder=Email style="width: 200px">"""
    page = render(browser, keys + rest, 1 + dark, (340, 330), dark)
    for digit, box in enumerate(page.boxes):
        assert_on(d2faster.locate(Text(str(digit)), page.pixels), box)
    assert d2faster.read(page.pixels, page.boxes[0]) == "0"
    assert [d2faster.locate(Text(words), page.pixels).state for words in ("privacy policy", "Email")] == ["same"] * 2


def test_reading(page):
    assert d2faster.read(page.pixels, page.boxes[TOTAL]) == "Total $10.00"
    assert d2faster.read(page.pixels, d2faster.locate(page.crop(SECOND), page.pixels)) == "Remove"
    assert d2faster.read(page.pixels).startswith("Apples Remove\nBread Remove\nCheese Remove\n10 errors\n")
    with pytest.raises(D2FasterError, match="covers none"):
        d2faster.read(page.pixels, (5000, 0, 9, 9))


@pytest.mark.parametrize("shape", [(1, 1), (60, 200), (3, 900)])
def test_a_blank_image_has_no_text(shape):
    assert d2faster.read(np.zeros(shape, np.uint8)) == ""


def test_the_seams_of_a_large_image_cut_no_line(page, monkeypatch):
    whole = d2faster.read(page.pixels)
    monkeypatch.setattr(detection, "TILE", 250)
    reading.lines_of.clear()
    assert d2faster.read(page.pixels) == whole


def test_what_cannot_be_read_is_an_error_and_not_a_miss():
    with pytest.raises(D2FasterError, match=r"'설정' cannot be read.*use a crop"):
        d2faster.locate(Text("설정"), np.zeros((40, 40), np.uint8))
    for words in ("", " ", 5, "a" * 1001):
        with pytest.raises(D2FasterError, match=r"Text\("):
            Text(words)


def test_on_the_command_line(page, tmp_path, capsys):
    Image.fromarray(page.pixels).save(screen := str(tmp_path / "screen.png"))
    assert main(["read", screen, "--box", *map(str, page.boxes[ERRORS])]) == 0
    assert capsys.readouterr().out == "10 errors\n"
    assert main(["locate", "text:Remove", screen, "--right-of", "text:Cheese"]) == 0
    assert capsys.readouterr().out.endswith("dimmed\n")


def test_it_opens_no_connection_and_names_the_missing_extra(files):
    def run(setup):
        code = f"import sys; {setup}; from d2faster.cli import main; sys.exit(main())"
        return subprocess.run([sys.executable, "-c", code, "read", files[0]], capture_output=True, text=True)

    assert run("import socket; socket.socket.connect = socket.getaddrinfo = None").stdout == "Sign in\n"
    assert 'pip install ".[text]"' in run("sys.modules['rapidocr'] = None").stderr


@pytest.mark.parametrize(
    ("words", "line", "found"),
    [
        ("Save", "Save as", True),
        ("Save", "Save…", True),
        ("Name:", "Name :", True),
        ("don't", "don\u2019t", True),
        ("10.00", "$10.00", True),
        ("It costs 5", "It costs 5.", True),
        ("保存", "保存(S)", True),
        ("mail", "e-mail", False),
        ("don", "don't", False),
        ("not able", "notable", False),
        ("10", "1 0", False),
        ("10", "10.5", False),
        ("10", "10:30", False),
        ("000", "1,000", False),
        ("5", ".5", False),
        ("$5", "-$5", False),
        ("-5", "10-5", False),
        ("m2", "m²", False),
        ("保存", "未保存", False),
    ],
)
def test_whole_words_and_numbers(words, line, found):
    assert bool(list(Phrase(words).spans(folded(line)))) == found


@given(st.text(min_size=1, max_size=12).filter(str.strip), st.text("abc012", min_size=1, max_size=4))
def test_any_words_are_literal_and_do_not_run_on(words, word):
    phrase = Phrase(Text(words).words)
    assert list(phrase.spans(f"\t{folded(words)}\t"))
    assert not list(Phrase(word).spans(f"7{word} {word}x"))
