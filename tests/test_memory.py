"""A locator's answers never depend on what it has seen before."""

import itertools
from dataclasses import replace
from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from screens import ASSETS

from d2faster import Box, Locator
from d2faster.caches import Recent
from d2faster.locating import pipeline
from d2faster.locating.prepare.changes import ViewMemory
from d2faster.locating.prepare.frame import View
from d2faster.locating.prepare.pyramid import build_pyramid
from d2faster.locating.propose.earlier import ProposalMemory
from d2faster.locating.propose.fitting import Fitter
from d2faster.locating.propose.voting import Votes
from d2faster.models.runtimes import load_model
from d2faster.synthetic.cases import random_cases

boxes = st.builds(Box, st.integers(0, 400), st.integers(0, 600), st.integers(1, 40), st.integers(1, 40))


@pytest.fixture(scope="module")
def extractor():
    return load_model("screen").proposer


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(390, 410), st.integers(590, 610), st.lists(boxes, max_size=3))
def test_a_patched_view_equals_a_fresh_one(extractor, width, height, changes):
    rng, memory = np.random.default_rng(0), ViewMemory(extractor)
    pixels = rng.integers(0, 256, (height, width), np.uint8)
    earlier = memory.describe(pixels)
    kept = earlier.descriptors.copy()
    for box in changes:
        box.crop(pixels)[:] = rng.integers(256)
    patched, fresh = memory.describe(pixels), extractor.describe(pixels)
    assert np.array_equal(patched.descriptors, fresh.descriptors) and np.array_equal(patched.scores, fresh.scores)
    assert np.array_equal(earlier.descriptors, kept)


def test_only_what_changed_is_described_again(extractor):
    areas = []
    counting = replace(extractor, run=lambda images: (areas.append(images.size), extractor.run(images))[1])
    memory, pixels = ViewMemory(counting), np.zeros((900, 400), np.uint8)
    for spot in (None, None, (500, 200)):
        if spot:
            pixels[spot] = 255
        memory.describe(pixels)
    assert len(areas) == 2 and areas[1] < areas[0] / 15


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(390, 410), st.integers(590, 610), st.lists(boxes, min_size=1, max_size=2))
def test_patched_votes_and_kept_fits_equal_fresh_ones(extractor, width, height, changes):
    rng, memory = np.random.default_rng(0), ProposalMemory()
    pixels = cv2.GaussianBlur(rng.integers(0, 256, (height, width), np.uint8), (0, 0), 1.5)
    pyramid = build_pyramid(pixels[300:330, 100:170], (1.26, 1, 0.8), extractor)
    everywhere = [
        Votes(np.ones(1), np.ones(1, int), np.array([place], float))
        for place in itertools.product(range(-60, width + 40, 75), range(-30, height + 40, 85))
    ]

    def search(memory):
        view = View(pixels.copy(), extractor.describe(pixels), extractor, 1, np.eye(3), photo=False)
        proposals = memory.on(pyramid, view)
        kept, fitter = len(proposals.fits), Fitter(None, pyramid, view, proposals.fits)
        return proposals.tally.support, [fitter._fits(votes).support for votes in everywhere], kept

    search(memory)
    for box in changes:
        box.crop(pixels)[:] = rng.integers(256)
    (support, fits, kept), (fresh_support, fresh_fits, _) = search(memory), search(ProposalMemory())
    assert np.array_equal(support, fresh_support) and np.array_equal(fits, fresh_fits)
    assert kept > len(everywhere) / 4


@pytest.mark.parametrize("seed", range(3))
def test_polling_a_changing_screen_gives_the_answers_of_fresh_look_ups(seed):
    rng, polling, fresh = Random(seed), Locator(), Locator()
    for case in list(random_cases(rng, ASSETS))[:3]:
        screen = case.screen.copy()  # changed in place, as a capture buffer is
        for _ in range(5):
            fresh.forget()
            options = {"every": rng.random() < 0.3, "same_state": rng.random() < 0.3}
            seen, expected = (one.explain(case.template, screen, **options) for one in (polling, fresh))
            assert (seen.matches, seen.rejected) == (expected.matches, expected.rejected)
            anywhere = rng.randrange(screen.shape[1]), rng.randrange(len(screen))
            x, y = seen.nearest.box.center if seen.nearest and rng.random() < 0.5 else anywhere
            Box(x, y, rng.choice([1, 12, 300]), rng.choice([1, 12])).crop(screen)[..., rng.randrange(3)] ^= 0x70


def test_a_candidate_is_judged_again_only_if_something_near_it_changed(monkeypatch):
    case = next(case for case in random_cases(Random(0), ASSETS) if case.expected)
    locator, screen, aligned, align = Locator(), case.screen.copy(), [], pipeline.align
    monkeypatch.setattr(pipeline, "align", lambda candidate: (aligned.append(candidate), align(candidate))[1])
    match = locator.locate(case.template, screen)
    count = len(aligned)
    screen[-1 if match.box.y < len(screen) / 2 else 1, 1] ^= 0xFF
    assert locator.locate(case.template, screen) == match and len(aligned) == count > 0
    screen[match.center[::-1]] ^= 1
    assert locator.locate(case.template, screen) and len(aligned) > count


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 30)), min_size=1))
def test_the_cache_keeps_the_newest_within_its_bounds(entries):
    cache = Recent(4, 20)
    for key, size in entries:
        cache.keep(key, size, size)
    newest = list(dict.fromkeys(key for key, _ in reversed(entries)))[: len(cache)]
    sizes = [cache.get(key) for key in newest]
    assert sizes == [dict(entries)[key] for key in newest]
    assert 1 <= len(cache) <= 4 and (len(cache) == 1 or sum(sizes) <= 20)
