"""Each stage of a look-up, on constructed inputs and without the shipped weights."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from screens import label, page_of, painting, shoot

from d2faster import Box, Template
from d2faster.features.dense import DenseExtractor, FeatureMap
from d2faster.geometry import bounds, scaling, translation
from d2faster.images import DecodedImage, to_grey
from d2faster.locating import select
from d2faster.locating.align.alignment import align, overlay
from d2faster.locating.align.bending import MIN_INK_SCALE, map_band
from d2faster.locating.align.correspondence import CellMatches, fit_shape
from d2faster.locating.align.rewrapping import rewrap
from d2faster.locating.align.sliding import best_path
from d2faster.locating.pipeline import Pipeline
from d2faster.locating.prepare.frame import Frame
from d2faster.locating.prepare.limits import FOR_PICTURES
from d2faster.locating.prepare.paragraphs import find_paragraphs, text_lines
from d2faster.locating.prepare.pyramid import Pyramid, usable_scales
from d2faster.locating.prepare.resolution import finer_factor, search_factor, verify_zoom
from d2faster.locating.prepare.template import prepare
from d2faster.locating.propose.candidates import Candidate, Subject
from d2faster.locating.propose.fitting import Fitter
from d2faster.locating.propose.voting import BIN, Tally
from d2faster.locating.query.options import Query
from d2faster.locating.schedule import Places, Schedule
from d2faster.locating.verify.comparison import Comparison
from d2faster.locating.verify.crops import MARGIN, verifier_crops
from d2faster.locating.verify.evidence import Evidence, evidence_names
from d2faster.locating.verify.verdicts import Verdict
from d2faster.models.header import COMPARED_ROLE, CONTEXT_ROLE, FORMAT_1_EVIDENCE, ROLE, SLIP, ExtractorHeader


def patches(images):
    """An extractor without weights: each cell's descriptor is its blurred surroundings."""
    smooth = np.pad(cv2.GaussianBlur(images[0, 0], (0, 0), 2), 8, "edge")
    windows = np.lib.stride_tricks.sliding_window_view(smooth, (17, 17))[::4, ::4, ::4, ::4]
    vectors = windows.reshape(*windows.shape[:2], -1)
    vectors = vectors - vectors.mean(axis=2, keepdims=True)
    lengths = np.linalg.norm(vectors, axis=2)
    return [(vectors / (lengths[..., None] + 1e-6))[None], np.minimum(3 * lengths, 1)[None]]


EXTRACTOR = DenseExtractor(patches, ExtractorHeader("patches", "none", 1, 4, 0))


def subject(template, screen):
    return Subject(0, prepare(Template(template), EXTRACTOR)[0], Frame(DecodedImage(screen), bounds(screen), EXTRACTOR))


def two_blocks(gap):
    """Each is 60 pixels wide, with its margin."""
    pixels = np.full((40, 120 + gap, 3), 128, np.uint8)
    pixels[8:-8, 8:60], pixels[8:-8, -60:-8] = painting(1, 24, 52), painting(2, 24, 52)
    return pixels


def on_grey(pixels, x, y):
    screen = np.full((200, 500, 3), 128, np.uint8)
    Box(x, y, *pixels.shape[1::-1]).crop(screen)[:] = pixels
    return screen


def stripes(period, size=(1200, 1600)):
    return np.tile(255 * (np.arange(size[1]) % period < period / 2), (size[0], 1)).astype(np.uint8)


def test_resolutions_follow_the_strokes():
    assert search_factor(stripes(6)) == pytest.approx(0.8)
    assert verify_zoom(stripes(12, (60, 300)), wordy=True) == pytest.approx(0.6)
    coarse = stripes(40)
    assert finer_factor(coarse, 0.5) is None
    coarse[500:510, 300:400] = stripes(4, (10, 100))
    assert finer_factor(coarse, 0.5) == 1


@given(factor=st.floats(0.2, 1))
def test_scales_lie_on_one_grid_and_span_four_times_either_way(factor):
    scales = np.array(usable_scales(np.zeros((300, 300)), np.zeros((2000, 2000)), factor))
    np.testing.assert_allclose(3 * np.log2(scales), np.rint(3 * np.log2(scales)), atol=1e-9)
    assert scales.max() / factor > 3.5 and scales.min() / factor < 0.29


@given(st.lists(st.integers(0, 3), min_size=1, max_size=4, unique=True))
def test_every_copy_gets_its_votes(slots):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(60, 60, 64)).astype(np.float32)
    dense /= np.linalg.norm(dense, axis=2, keepdims=True)
    own = dense[55:59, 55:59].copy()
    dense[55:59, 55:59] *= -1
    corners = [(5 + 11 * slot, 40 - 9 * slot) for slot in slots]
    for column, row in corners:
        dense[row : row + 4, column : column + 4] = own
    points = 4.0 * np.array([(column, row) for row, column in np.ndindex(4, 4)])
    pyramid = Pyramid(
        np.eye(3)[None], np.array([[16, 16]]), points[None], own.reshape(1, 16, 64), np.ones((1, 16)), np.array([99.0])
    )
    votes = Tally.of(pyramid, FeatureMap(dense, np.ones((60, 60), np.float32), 4, 0)).votes()
    errors = np.abs(votes.shifts[:, None] - 4 * np.array(corners)).max(axis=2)
    assert (errors.min(axis=0) <= BIN).all() and (errors.min(axis=1) <= BIN).all()
    assert votes.support.min() > 0.9


@pytest.mark.parametrize("scale", [0.7, 1, 1.5])
def test_fitting_recovers_scale_and_place(scale):
    picture = cv2.GaussianBlur(painting(0), (0, 0), 1.5)
    sought = subject(picture[80:160, 100:220], cv2.resize(picture, None, fx=scale, fy=scale))
    *_, view = sought.frame.views(sought.template.size, wordy=False)
    pyramid = sought.template.pyramid(view)
    best = Fitter(sought, pyramid, view).candidates(Tally.of(pyramid, view.features).votes())[0]
    assert best.box.iou(Box(*(round(scale * value) for value in (100, 80, 120, 80)))) > 0.9


def path(peaks, gaps, content=None):
    gains = np.zeros((len(peaks), 21), np.float32)
    for gain, places in zip(gains, peaks, strict=True):
        gain[list(places)] = list(places.values())
    edges = 5 + np.cumsum(np.add(gaps, 3))[:, None] + np.arange(21)
    return best_path(gains, gaps=np.array(gaps), left_edges=edges, content_before=np.cumsum(content or [0] * 60))


def test_a_gap_stretches_and_touching_knots_hold_together():
    assert path([{10: 1}, {10: 1}, {17: 1}], gaps=[0, 0, 4]) == [10, 10, 17]
    assert path([{10: 1}, {10: 1}, {10: 0.5, 17: 0.6}], gaps=[0, 0, 0]) == [10, 10, 10]


def test_knots_keep_their_order():
    first, second = path([{15: 1}, {3: 0.9}], gaps=[0, 4])
    assert first == 15 and second >= first - 4


def test_a_gap_does_not_grow_over_content():
    peaks = [{5: 1}, {6: 0.6, 18: 0.9}]
    assert path(peaks, gaps=[0, 4]) == [5, 18]
    assert path(peaks, gaps=[0, 4], content=[0] * 24 + [1] * 6 + [0] * 30) == [5, 6]


def cell_matches(points, moves, knots, runs):
    ones = np.ones(len(points))
    return CellMatches(points, moves, np.ones_like(points), knots, runs, ones, ones, np.zeros(knots.max() + 1))


def test_runs_share_one_scale_wherever_each_has_moved():
    points = 4.0 * np.array(list(np.ndindex(40, 8)))
    runs = (points[:, 0] > 70).astype(int)
    shape = fit_shape([cell_matches(points, 0.06 * points + runs[:, None] * (35, 0), runs, runs)], upright=True)
    np.testing.assert_allclose(shape.linear, 0.06 * np.eye(2), atol=2e-3)


@given(seed=st.integers(0, 1000))
def test_ink_is_never_squeezed_away(seed):
    layout = subject(painting(1, 40, 120), painting(1)).template.layout(1)
    (band,) = layout.bands
    knots = np.repeat(np.arange(len(band.starts)), 5)
    shifts = -np.cumsum(np.random.default_rng(seed).uniform(0, 14, len(band.starts)))
    points = np.stack([4.0 * band.columns[band.starts][knots], np.zeros(len(knots))], axis=1)
    found = cell_matches(points, shifts[knots, None] * (1, 0), knots, 0 * knots)._replace(knot_shifts=shifts)
    placed = map_band(layout, band, found, np.zeros((2, 2)))
    assert (np.diff(placed.targets) >= MIN_INK_SCALE * np.diff(placed.sources) - 1e-6).all()


@pytest.mark.parametrize("gap", [45, 60, 130])
def test_alignment_follows_a_gap_and_points_move_with_their_pieces(gap):
    sought = subject(two_blocks(60), on_grey(two_blocks(gap), 100, 80))
    aligned = align(Candidate(sought, translation(102, 79)))
    assert Box.around(aligned.corners).iou(Box(100, 80, 120 + gap, 40)) > 0.88
    np.testing.assert_allclose(aligned.follow(np.array([150, 20])), (190 + gap, 100), atol=1.5)
    assert np.corrcoef(aligned.template.ravel(), aligned.screen.ravel())[0, 1] > 0.85


def test_nothing_aligns_with_a_blank_place():
    assert align(Candidate(subject(two_blocks(60), on_grey(two_blocks(60), 0, 0)), translation(280, 140))) is None


@pytest.mark.parametrize("scale_error", [0.96, 1, 1.04])
def test_rewrapping_breaks_lines_where_the_screen_does(scale_error):
    def lines(*texts):
        return shoot(
            page_of(*(label(text, 20 + 22 * n, size=14) for n, text in enumerate(texts)), height=90), 1.7
        ).pixels

    narrow = lines(
        "Your parcel has left our depot and", "will reach the pickup point by noon", "on the first Friday of the month"
    )
    wide = lines(
        "Your parcel has left our depot and will", "reach the pickup point by noon on the", "first Friday of the month"
    )
    layers, paragraphs = cv2.cvtColor(narrow, cv2.COLOR_RGB2RGBA), find_paragraphs(to_grey(narrow))
    assert rewrap(layers, paragraphs, to_grey(narrow), bounds(narrow)) is None
    strip = cv2.resize(to_grey(wide), None, fx=scale_error, fy=1)
    rewrapped, shift = rewrap(layers, paragraphs, strip, bounds(strip))
    widths = ([line.width for line in text_lines(to_grey(image[..., :3].copy()))] for image in (rewrapped, wide))
    np.testing.assert_allclose(*widths, atol=6)
    assert abs(shift) <= 2


def test_the_verifier_sees_context_and_slip_but_few_blank_columns():
    sought = subject(two_blocks(100), on_grey(two_blocks(200), 50, 80))
    aligned = align(Candidate(sought, translation(50, 80)))
    crops = verifier_crops(aligned, sought.frame)
    inner = crops.inner.crop(crops.planes)
    assert crops.inner[:2] == MARGIN and crops.inner.width < 0.6 * aligned.template.shape[1]
    assert (inner[..., ROLE] == COMPARED_ROLE).all() and (crops.planes[:, 0, ROLE] == CONTEXT_ROLE).all()
    assert np.abs(inner[..., :3].astype(int) - inner[..., 3:6]).mean() < 20
    assert inner[..., SLIP].max() > 160 and inner[..., SLIP].min() < 96
    assert not np.any(np.mod(crops.planes.shape[:2], 4))


def test_surroundings_tell_how_common_each_ground_is():
    template = np.full((40, 80, 3), (20, 90, 200), np.uint8)
    template[15:25, 30:50] = 255
    sought = subject(template, on_grey(template // 2, 50, 80))
    crops = verifier_crops(overlay(Candidate(sought, translation(50, 80))), sought.frame)
    templates_ground, own_ground, _, usual, _ = sought.frame.surroundings(crops.grounds)
    assert templates_ground < own_ground < 0 and usual == 0


def test_evidence_is_read_by_name():
    picture = painting(0)
    sought = subject(picture[80:160, 100:220], cv2.resize(255 - picture, None, fx=2, fy=2))
    aligned = overlay(Candidate(sought, scaling(2, 2) @ translation(100, 80)))
    differences = np.full((10, 10), -20.0)
    differences[4, 6] = 6
    comparison = Comparison(aligned, differences, xs=4 * np.arange(10), top=0)
    evidence = Evidence(comparison)
    assert evidence.values(["scale", "worst_place", "aspect"]) == pytest.approx([math.log(2), math.asinh(3), 0])
    assert evidence.correlation > 0.95
    assert comparison.worst_part().center == (24, 16)
    assert set(FORMAT_1_EVIDENCE) <= set(evidence_names())
    assert np.isfinite(evidence.values(evidence_names())).all()


def verdict(x, y, log_odds=6.0, **qualities):
    box = Box(x, y, 40, 20)
    return Verdict(0, box.corners, box, log_odds, **qualities)


@pytest.mark.parametrize(
    ("looks", "expected"),
    [([6], 6), ([-4], -4), ([2, -3], -0.5), ([-1, 5], 2), ([3, -math.inf], -1)],
)
def test_only_a_doubtful_verdict_is_averaged_with_a_second_closer_one(looks, expected):
    sought, zooms = subject(two_blocks(60), on_grey(two_blocks(60), 100, 80)), []

    def verify(aligned, *_):
        zooms.append(aligned.zoom)
        log_odds = looks[len(zooms) - 1]
        return verdict(100, 80, log_odds, covered=log_odds > 0)  # a refused look reads no qualities

    judged = Pipeline(verify, None)._judge(Candidate(sought, translation(100, 80)), sought.frame, Query([None]))
    assert (judged.log_odds, len(zooms)) == (expected, len(looks))
    assert judged.covered or expected < 0
    assert zooms == sorted(set(zooms))


def winner(verdicts, **options):
    (choice,) = select.choose(verdicts, Query([None], **options))
    return verdicts.index(choice.verdict), choice.ambiguous


def test_which_match_wins():
    first, second, third = verdict(200, 52), verdict(10, 100, 6.5), verdict(100, 48, 5.5)
    assert winner([first, second, third]) == (2, True)
    assert winner([first, second, third], hint=Box(0, 120, 9, 9)) == (1, True)
    assert winner([replace(first, log_odds=2.3), second]) == (1, True)
    assert winner([replace(first, contrast=0.2, similarity=0.99), second]) == (1, True)
    assert winner([replace(first, scale=2, similarity=0.99), second]) == (1, True)
    assert winner([replace(first, covered=True), second]) == (1, True)
    assert winner([replace(first, covered=True), second], hint=first.box) == (0, True)
    for flaw in ({"alone": False}, {"recolored": True}, {"state": "dimmed"}):
        assert winner([replace(first, **flaw), second], hint=first.box) == (1, False)
    assert winner([first, replace(second, log_odds=math.inf, alone=False)], hint=first.box) == (1, False)


def test_one_instance_cannot_lie_inside_another():
    inner, apart, outer = verdict(100, 100), verdict(300, 100), replace(verdict(80, 80, 3), box=Box(80, 80, 90, 60))
    assert [one.verdict for one in select.choose([outer, inner, apart], Query([None], every=True))] == [inner, apart]


def test_why_a_verdict_is_refused():
    def cause(one, **options):
        return select.cause_to_refuse(one, Query([None], **options))

    assert cause(verdict(0, 0, 0.1)) == "weak"
    assert cause(verdict(0, 0, -3, difference=Box(0, 0, 4, 4))) == "content"
    assert cause(verdict(0, 0, -3, legibility=0.2)) == "illegible"
    dimmed = verdict(0, 0, state="dimmed", recolored=True)
    assert [cause(dimmed), cause(dimmed, same_state=True), cause(dimmed, strict_colors=True)] == [
        None,
        "state",
        "colors",
    ]


def test_rows_share_no_companion():
    boxes, label_box = [verdict(300, 100 + 22 * row) for row in range(5)], Box(0, 0, 80, 60)
    kept, refused = select.split_by_companion(boxes, [verdict(20, 146)], np.array([-280, 0]), label_box)
    assert kept == [boxes[2]]
    assert [one.cause for one in refused] == ["incomplete"] * 4


def test_places_know_their_boxes():
    places = Places(Box(0, 0, 500, 500))
    for x in range(0, 450, 50):
        places.add(Box(x, 100, 40, 40), 0.4)
    asked = np.array([[203, 98, 40, 40], [210, 110, 10, 10], [200, 300, 40, 40], [-90, 900, 40, 40]])
    assert places.hold(asked).tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("right", "every", "tried"),
    [
        ((), False, list(range(FOR_PICTURES.failures))),
        ((), True, list(range(FOR_PICTURES.failures))),
        ((1, 3, 4), False, [0, 1, 4]),  # after the second best, its rivals from the top, until one is its twin
        ((1, 10), True, list(range(11 + FOR_PICTURES.failures))),
    ],
)
def test_how_many_candidates_are_tried(right, every, tried):
    sought = subject(painting(0, 20, 40), np.zeros((2000, 100, 3), np.uint8))
    supports = [0.45 - 0.01 * n if n < 5 else 0.34 - n / 999 for n in range(60)]
    candidates = [Candidate(sought, translation(0, 1900 - 30 * n), support) for n, support in enumerate(supports)]
    schedule, seen = Schedule(Query([None], every=every), sought.frame.bounds), []
    for candidate in schedule.worth_trying(candidates):
        seen.append(candidates.index(candidate))
        schedule.record(verdict(*candidate.box[:2], 6 if seen[-1] in right else -6), candidate)
    assert seen == tried
