"""Matches in relation to an anchor."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from screens import assert_at, icon, label, page_of, shoot

import d2faster
from d2faster import AmbiguousError, Box, D2FasterError
from d2faster.cli import main
from d2faster.locating.query.relations import RELATIONS, Anchor

NAMES = ("Green apples", "Brown bread", "Sweet corn")
APPLES, BREAD, CORN = range(3)
NEAR, FAR = 3, 6  # the first icon of each column; the far one has none in the last row
BOXES = st.builds(Box, *[st.integers(0, 60)] * 2, *[st.integers(1, 40)] * 2)


@pytest.fixture(scope="module")
def shots():
    rows = [80, 130, 180]
    icons = [icon(7, 220, y) for y in rows] + [icon(7, 300, y) for y in rows[:2]]
    page = page_of(*map(label, NAMES, rows), *icons, label("Nothing more", 230), height=300)
    return shoot(page, density=3), shoot(page, density=2, width=400, dark=True)


@pytest.fixture
def find(shots):
    source, target = shots
    return lambda **options: d2faster.explain(source.crop(NEAR), target.pixels, **options)


@pytest.mark.parametrize("row", [APPLES, BREAD, CORN])
def test_the_nearest_in_the_row_wins_on_another_device(shots, find, row):
    (match,) = find(right_of=shots[0].crop(row)).matches
    assert_at(match, shots[1].box(NEAR + row))
    assert match.ambiguous is False


@pytest.mark.parametrize(
    ("relation", "anchor", "expected"),
    [("left_of", FAR, NEAR), ("below", NEAR, NEAR + 1), ("above", NEAR + 2, NEAR + 1), ("inside", FAR + 1, FAR + 1)],
)
def test_a_box_is_an_anchor_also_within_a_region(shots, find, relation, anchor, expected):
    result = find(region=(100, 50, 700, 500), **{relation: tuple(shots[1].box(anchor))})
    assert_at(result.matches[0], shots[1].box(expected))


def test_relations_combine_and_every_match_can_be_listed(shots, find):
    source, target = shots
    row = d2faster.locate(source.crop(BREAD), target.pixels)
    both = d2faster.locate_all(source.crop(NEAR), target.pixels, right_of=row)
    for match, index in zip(both, (NEAR + 1, FAR + 1), strict=True):
        assert_at(match, target.box(index))
    assert_at(find(right_of=row, below=target.box(FAR)).matches[0], target.box(FAR + 1))


def test_a_row_without_one_does_not_borrow_its_neighbours(shots, find):
    result = find(right_of=d2faster.Template(shots[0].crop(8), name="last.png"))
    assert not result.matches and result.rejected.cause == "misplaced"
    assert "matches, but is not right of last.png at (" in result.reason


def test_a_tie_is_ambiguous(find):
    assert find(below=(0, 0, 800, 40)).matches[0].ambiguous
    assert find(inside=(0, 0, 800, 600)).matches[0].ambiguous


def test_a_missing_anchor_is_named(scene, find):
    result = find(right_of=d2faster.Template(scene[0], name="sign-in.png"))
    assert not result.matches and result.reason.startswith("its anchor sign-in.png was not found: ")
    assert result.picture().size


def test_an_ambiguous_anchor_is_an_error_unless_inside_settles_it(shots):
    source, target = shots
    anchor = d2faster.Template(source.crop(NEAR), name="icon.png")
    with pytest.raises(AmbiguousError, match=r"icon\.png is in several places.*anchor of left_of"):
        d2faster.locate(source.crop(CORN), target.pixels, left_of=anchor)
    match = d2faster.locate(source.crop(CORN), target.pixels, left_of=anchor, inside=(0, 320, 800, 80))
    assert_at(match, target.box(CORN))


def test_mistakes_are_named(find):
    with pytest.raises(TypeError, match=r"'rightof'.*right_of"):
        find(rightof=(0, 0, 9, 9))
    for box, cause in (((1, 2), "four whole numbers"), ((1, 2, 0, 5), "has no area")):
        with pytest.raises(D2FasterError, match=f"below .*{cause}"):
            find(below=box)


def test_on_the_command_line(shots, tmp_path, monkeypatch, capsys):
    source, target = shots
    monkeypatch.chdir(tmp_path)
    for name, pixels in (("icon", source.crop(NEAR)), ("row", source.crop(BREAD)), ("screen", target.pixels)):
        Image.fromarray(pixels).save(f"{name}.png")
    command = ["locate", "icon.png", "screen.png", "--json", "--right-of", "row.png"]
    assert main([*command, "--inside", "box:500,0,300,600"]) == 0
    assert Box(*json.loads(capsys.readouterr().out)["matches"][0]["box"]).iou(target.box(FAR + 1)) > 0.8
    assert main([*command, "--inside", "box:1,2"]) == main([*command, "--draw", "row.png"]) == 2
    errors = capsys.readouterr().err
    assert "expected one box:X,Y,W,H" in errors and "is one of the inputs" in errors


@given(st.sampled_from(RELATIONS), BOXES, BOXES, st.integers(2, 4), st.integers(-50, 50))
def test_a_relation_holds_at_any_density_and_position(relation, anchor, box, density, shift):
    def elsewhere(one):
        return Box(*(density * value for value in one)).moved(shift, -shift)

    assert Anchor(relation, "", anchor).admits(box) == Anchor(relation, "", elsewhere(anchor)).admits(elsewhere(box))


@given(BOXES, BOXES)
def test_opposite_relations_exclude_each_other(anchor, box):
    for pair in (("left_of", "right_of"), ("above", "below")):
        assert not all(Anchor(relation, "", anchor).admits(box) for relation in pair)
