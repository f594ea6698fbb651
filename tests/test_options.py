import json

import numpy as np
import pytest
from PIL import Image
from screens import ASSETS, assert_at, button, icon, label, page_of, row, shoot

import d2faster
from d2faster import Box, Template
from d2faster.cli import main
from d2faster.drawing import WRONG
from d2faster.locating.propose.earlier import ProposalMemory

PAGE = page_of(row("Notifications", 100), button("Open", 200), button("Open", 400), label("Inbox 12 unread", 500))
ROW, FIRST_TWIN, SECOND_TWIN, TEXT = range(4)


def test_an_offset_is_in_template_pixels():
    screen = shoot(PAGE, 2)
    match = d2faster.locate(shoot(PAGE, 3).crop(TEXT), screen.pixels, offset=(240, -30))
    assert match.target == pytest.approx(np.add(match.center, (160, -20)), abs=4)
    assert d2faster.locate(shoot(PAGE, 3).crop(TEXT), screen.pixels).target == match.center


def test_an_offset_follows_its_part_of_a_stretched_row():
    crop, screen = shoot(PAGE, 3).crop(ROW), shoot(PAGE, 2, 540)
    match = d2faster.locate(Template(crop, offset=(crop.shape[1] / 2 - 75, 0)), screen.pixels)
    assert match.target == pytest.approx((screen.box(ROW).right - 50, screen.box(ROW).center[1]), abs=4)


def test_the_best_of_several_templates_describes_the_screen_once(monkeypatch):
    source, screen = (
        shoot(page_of(button("Close", 100), icon(5, 60, 200), label("Inbox 12 unread", 300)), 3),
        shoot(PAGE),
    )
    on, views = ProposalMemory.on, []
    monkeypatch.setattr(ProposalMemory, "on", lambda *given: views.append(given[-1].features) or on(*given))
    match = d2faster.locate([source.crop(index) for index in range(3)], screen.pixels)
    assert_at(match, screen.box(TEXT))
    assert (match.template_index, len(set(map(id, views)))) == (2, 1)


def test_of_two_templates_for_one_place_the_one_in_its_colours_wins():
    templates = [shoot(PAGE, 3, dark=dark).crop(TEXT) for dark in (False, True)]
    for dark in (False, True):
        match = d2faster.locate(templates, shoot(PAGE, dark=dark).pixels, strict_colors=False)
        assert (match.template_index, match.recolored, match.ambiguous) == (dark, False, False)


@pytest.mark.parametrize("widget", range(4))
def test_a_right_hint_ends_the_search_and_leaves_ambiguity_unknown(widget, monkeypatch):
    screen = shoot(PAGE, 2, 411)
    monkeypatch.setattr(ProposalMemory, "on", None)
    match = d2faster.locate(shoot(PAGE, 3).crop(widget), screen.pixels, hint=screen.box(widget))
    assert_at(match, screen.box(widget))
    assert match.ambiguous is None


@pytest.mark.parametrize("twin", [FIRST_TWIN, SECOND_TWIN])
def test_a_rough_hint_picks_the_nearer_twin(twin):
    screen = shoot(PAGE, dark=True)
    match = d2faster.locate(shoot(PAGE, 3).crop(twin), screen.pixels, hint=(0, screen.box(twin).y + 60, 10, 10))
    assert_at(match, screen.box(twin))
    assert match.ambiguous is True


@pytest.mark.parametrize("hint", [None, (-500, -500, 10, 10), (0, 0, 0, 0), (0, 0, 9999, 9999)])
def test_a_hint_never_lets_a_look_alike_win(hint):
    page = page_of(button("Order 3331", 100), button("Order 3381", 300))
    screen = shoot(page)
    assert_at(d2faster.locate(shoot(page, 3).crop(1), screen.pixels, hint=hint or screen.box(0)), screen.box(1))


@pytest.mark.parametrize("dark", [False, True])
def test_a_transparent_hole_hides_what_changes(dark):
    crop = shoot(page_of(row("Battery", 100, "12%")), 3).crop(0)
    holed = np.dstack([crop, np.full(crop.shape[:2], 255, np.uint8)])
    holed[30:-30, -190:-30, 3] = 0
    screen = shoot(page_of(row("Battery", 100, "87%"), row("Storage", 200, "12%")), dark=dark)
    assert d2faster.locate(crop, screen.pixels) is None
    (match,) = d2faster.locate_all(holed, screen.pixels)
    assert_at(match, screen.box(0))
    assert match.recolored == dark


@pytest.mark.parametrize("option", [{"offset": "up"}, {"offset": (1, np.nan)}, {"hint": (1, 2)}])
def test_a_bad_option_is_named(scene, option):
    with pytest.raises(d2faster.D2FasterError, match=next(iter(option))):
        d2faster.locate(*scene[:2], **option)


def area(box, **fields):
    return {"type": "match", **dict(zip(("xpos", "ypos", "width", "height"), box, strict=True)), **fields}


@pytest.fixture
def needle(tmp_path):
    source = shoot(page_of(row("Battery", 100, "12%"), button("Open", 200)), 3)
    Image.fromarray(source.pixels).save(tmp_path / "needle.png")
    value = Box(source.box(0).right - 190, source.box(0).y + 30, 160, 90)

    def write(**click):
        areas = [area(source.box(1), **click), area(source.box(0)), area(value, type="exclude")]
        (tmp_path / "needle.json").write_text(json.dumps({"tags": ["battery"], "area": areas}), "utf-8-sig")
        return tmp_path / "needle.json"

    return write


def test_a_needle_needs_all_its_areas_and_clicks_its_point(needle):
    path = needle(click_point={"xpos": 30, "ypos": 60})
    rows = row("Storage", 60, "87%"), button("Open", 160), row("Battery", 400, "87%"), button("Open", 500)
    screen = shoot(page_of(*rows))
    match = d2faster.locate(path, screen.pixels)
    assert_at(match, screen.box(3))
    assert match.target == pytest.approx(np.add(screen.box(3)[:2], (20, 40)), abs=4)
    assert d2faster.explain(path, shoot(page_of(*rows[:2])).pixels).rejected.cause == "incomplete"
    assert_at(d2faster.locate(needle(), screen.pixels), screen.box(2))


def checklist(names, top=60):
    rows = [
        (label(name, top + 30 * n), icon(0, 300, top + 30 * n, 18, ASSETS.controls)) for n, name in enumerate(names)
    ]
    return page_of(*(shapes for pair in rows for shapes in pair))


def write_needle(folder, shot, *widgets):
    Image.fromarray(shot.pixels).save(folder / "needle.png")
    (folder / "needle.json").write_text(json.dumps({"area": [area(shot.box(widget)) for widget in widgets]}))
    return folder / "needle.json"


NAMES = "Sound", "Camera", "Location", "Contacts", "Storage", "Network"


@pytest.mark.parametrize("line", range(6))
def test_a_needles_checkbox_is_the_one_in_its_labels_row(line, tmp_path):
    source = shoot(checklist(NAMES))
    path = write_needle(tmp_path, source, 2 * line, 2 * line + 1)
    assert d2faster.locate(path, source.pixels).box == source.box(2 * line + 1)
    reordered = shoot(checklist(NAMES[::-1], top=100), 3, dark=True)
    (match,) = d2faster.locate_all(path, reordered.pixels)
    assert_at(match, reordered.box(2 * (5 - line) + 1))


@pytest.mark.parametrize("density", [2, 3])
def test_of_a_needles_twins_the_nearest_to_its_recorded_place_wins(density, tmp_path):
    path, screen = write_needle(tmp_path, shoot(checklist(NAMES)), 7), shoot(checklist(NAMES, top=68), density)
    match = d2faster.locate(path, screen.pixels)
    assert_at(match, screen.box(7))
    assert not match.ambiguous
    assert_at(d2faster.locate(path, screen.pixels, region=(0, 100 * density, 2000, 2000)), screen.box(7))
    assert_at(d2faster.locate(path, screen.pixels, hint=screen.box(1)), screen.box(1))


def test_a_needle_asks_for_the_same_state_unless_told_otherwise(tmp_path):
    path, screen = write_needle(tmp_path, shoot(PAGE), TEXT), shoot(PAGE).pixels // 2
    assert d2faster.explain(path, screen).rejected.cause == "state"
    assert d2faster.locate(path, screen, same_state=False).state == "dimmed"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[1]", "not an openQA needle"),
        ('{"area": [{"xpos": 1}]}', "lacks 'ypos'"),
        (json.dumps({"area": [area((0, 0, 50, 50), type="ocr")]}), "no ocr"),
        (json.dumps({"area": [area((0, 0, 5000, 50))]}), "outside"),
        (json.dumps({"area": [area((0, 0, 50, 50), click_point={"xpos": np.nan, "ypos": 3})]}), "click point"),
        (json.dumps({"area": [area((0, 0, 50, 50), click_point={"id": name}) for name in "ab"]}), "click_point"),
    ],
)
def test_a_bad_needle_is_explained(needle, text, cause):
    (path := needle()).write_text(text)
    with pytest.raises(d2faster.D2FasterError, match=rf"needle\.json.*{cause}"):
        Template(path)


def test_a_miss_points_at_the_character_that_differs():
    screen = shoot(page_of(label("Welcome", 50), label("Delete item 2", 200)))
    result = d2faster.explain(shoot(page_of(label("Delete item 1", 50)), 3).crop(0), screen.pixels)
    rejected, last_letter = result.rejected, Box(screen.boxes[1].right - 16, screen.boxes[1].y, 16, 30)
    assert rejected.cause == "content" and "differs in content" in result.reason
    assert rejected.box.iou(screen.box(1)) > 0.8
    assert rejected.difference.iou(last_letter) > 0.15
    tint = rejected.difference.crop(result.marked_screen()).mean(axis=(0, 1))
    assert tint.argmax() == np.argmax(WRONG) and np.ptp(tint) > 50


def test_a_miss_on_a_blank_screen_has_a_reason_and_a_picture(scene, tmp_path):
    result = d2faster.explain(scene[0], np.full((300, 200), 200, np.uint8))
    result.save(tmp_path / "why.png")
    assert (result.rejected, result.reason) == (None, "nothing on the screen resembles it")
    assert Image.open(tmp_path / "why.png").height == 900


def test_the_command_has_every_option(files, scene, tmp_path, capsys):
    def run(*options):
        status = main(["locate", files[2], files[1], "--or", files[0], "--json", *map(str, options)])
        return status, json.loads(capsys.readouterr().out)

    status, result = run("--offset", 0, 30, "--hint", *scene[2], "--region", 0, 0, 720, 500)
    (match,) = result["matches"]
    assert (status, match["template_index"], match["recolored"]) == (0, 1, True)
    assert match["target"] == pytest.approx(np.add(match["center"], (0, 20)), abs=2)
    status, result = run("--strict-colors", "--explain", "--draw", tmp_path / "why.png")
    assert (status, result["rejected"]["cause"]) == (1, "colors")
    assert Image.open(tmp_path / "why.png").height == 900


def test_the_command_tells_states_and_likenesses(tmp_path, capsys):
    images = {"wanted": shoot(page_of(button("Order 3381", 100)), 3).crop(0)}
    images["veiled"] = shoot(page_of(button("Order 3381", 100))).pixels // 2
    images["other"] = shoot(page_of(button("Order 3331", 100))).pixels
    for name, pixels in images.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")

    def matches(screen, *options):
        main(["locate", str(tmp_path / "wanted.png"), str(tmp_path / f"{screen}.png"), "--json", *options])
        return [(match["state"], match["covered"]) for match in json.loads(capsys.readouterr().out)["matches"]]

    assert (matches("veiled"), matches("veiled", "--same-state")) == ([("dimmed", False)], [])
    assert (matches("other"), matches("other", "--loose")) == ([], [("same", False)])
