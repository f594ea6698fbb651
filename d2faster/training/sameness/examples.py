"""Labelled alignments from the real pipeline, on drawn scenes and on real screens."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from d2faster.cases import Case
from d2faster.errors import ImageError
from d2faster.geometry import Array, Box, bounds, rotation, scaling, translation
from d2faster.images import DecodedImage
from d2faster.locating.align.alignment import align
from d2faster.locating.align.bending import Alignment
from d2faster.locating.memory import Memory
from d2faster.locating.pipeline import Pipeline
from d2faster.locating.prepare.frame import Frame
from d2faster.locating.prepare.palette import Palette
from d2faster.locating.propose.candidates import Candidate, Subject
from d2faster.locating.query.options import Query
from d2faster.locating.query.template import Template
from d2faster.locating.schedule import Schedule
from d2faster.locating.verify.verdicts import Verdict
from d2faster.models.runtimes import LoadedModel
from d2faster.synthetic import overlays, states
from d2faster.synthetic.assets import Assets
from d2faster.synthetic.fragments import TWIN_CORRELATION, fragment_cases
from d2faster.synthetic.scenes import COVER, Scene
from d2faster.synthetic.shots import TOUCHING, Source
from d2faster.synthetic.sightings import MAX_HIDDEN, Sighting, Truth, may_show, sightings

SCENES_PER_SOURCE = 2
SEARCHES_PER_SCENE = 2  # whole look-ups, whose stray candidates are what a wrong place looks like
TRIALS_PER_SEARCH, TRIALS_PER_FRAGMENT = 4, 20  # few of a fragment's strays are hard, and those come at any rank
SECOND_LOOK_SHARE = 0.25
ON_TARGET, OFF_TARGET = 0.62, 0.15  # IoU; a box between the two is neither right nor another place
STRAY, UNCHANGED = Truth(False, alike=False), Truth(True, True, "same", False, False)
# What the groups of `benchmarks.apps` say of a right match.
REAL_TRUTHS = {
    **dict.fromkeys(("device", "degraded", "font"), UNCHANGED),
    "theme": Truth(True, True, "same", False),
}


class Example(NamedTuple):
    aligned: Alignment
    frame: Frame
    truth: Truth
    changed: Box | None = None  # on the frame; None if a difference may lie anywhere
    shown: Array | None = None  # for each pixel of the frame: content, scenery or a cover


@dataclass(eq=False)
class Examiner:
    """Runs the stages before the verifier."""

    model: LoadedModel
    assets: Assets

    def __post_init__(self) -> None:
        self._memory = Memory(self.model)

    def drawn(self, rng: Random) -> Iterator[Example]:
        source = Source(rng, self.assets)
        templates = {widget: _template(pixels) for widget, (_, pixels) in source.crops.items()}
        for _ in range(SCENES_PER_SOURCE):
            scene = Scene(rng, source)
            frame = self._frame(scene.pixels)
            frame.palette = Palette(scene.colors)
            seen = [(one, template) for one in sightings(scene) if (template := templates[one.widget])]
            searched = rng.sample(range(len(seen)), min(SEARCHES_PER_SCENE, len(seen)))
            for number, (sighting, template) in enumerate(seen):
                if number in searched:
                    alignments = self._searched(template, frame)
                else:
                    turned = scene.photo or (scene.shot.page.scenery is not None and rng.random() < 0.5)
                    alignments = self._placed(rng, template, frame, sighting.to_screen, turned)
                for aligned in alignments:
                    if labelled := _label(aligned, sighting, scene):
                        yield Example(aligned, frame, *labelled, scene.shown)

    def fragments(self, rng: Random) -> Iterator[Example]:
        for case in fragment_cases(rng, self.assets):
            if template := _template(case.template):
                examples = self._candidates(template, case, UNCHANGED, TRIALS_PER_FRAGMENT)
                yield from (one for one in examples if one.truth.same or not _may_be_a_twin(one.aligned))

    def real(self, rng: Random, case: Case) -> Iterator[Example]:
        """The look-up's own candidates. Then the right place again, covered or dimmed."""
        if not (template := _template(case.template)):
            return
        truth = REAL_TRUTHS.get(case.group, Truth(True, True))
        examples = list(self._candidates(template, case, truth))
        yield from examples
        if truth.state and (right := next((one for one in examples if one.truth.same), None)):
            yield from self._altered(rng, template, right.aligned, case, truth)

    def _candidates(
        self, template: Template, case: Case, truth: Truth, trials: int = TRIALS_PER_SEARCH
    ) -> Iterator[Example]:
        """`truth` is that of the right place."""
        frame = self._frame(case.screen)
        for aligned in self._searched(template, frame, trials):
            overlap = max((Box.around(aligned.corners).iou(box) for box in case.expected), default=0)
            if overlap >= ON_TARGET:
                yield Example(aligned, frame, truth)
            elif overlap <= OFF_TARGET:
                yield Example(aligned, frame, Truth(False) if case.group in ("lookalike", "look-alike") else STRAY)

    def _altered(
        self, rng: Random, template: Template, right: Alignment, case: Case, truth: Truth
    ) -> Iterator[Example]:
        box, screen, shown = Box.around(right.corners).intersection(bounds(case.screen)), case.screen.copy(), None
        if (kind := rng.random()) < 0.45:
            density = max(1, right.scale / right.zoom * 1.65)
            area, opacity = rng.choice([overlays.pointer, overlays.badge])(rng, box, density, self.assets).lay(screen)
            shown = np.zeros(screen.shape[:2], np.uint8)
            area.crop(shown)[:] = COVER * (opacity > TOUCHING)
            if not 0.015 < np.count_nonzero(box.crop(shown)) / box.area < MAX_HIDDEN / 2:
                return
            truth = truth._replace(covered=True)
        elif kind < 0.8:
            states.disable(rng, screen, box)
            truth = truth._replace(state="dimmed", recolored=True)
        elif case.group != "theme":
            states.scrim(rng, screen, Box(0, 0, screen.shape[1], min(box.y, len(screen) // 5)))
            truth = truth._replace(state="dimmed", recolored=True)
        frame = self._frame(screen)
        for aligned in self._placed(rng, template, frame, right.candidate.to_frame, turned=False):
            if Box.around(aligned.corners).iou(box) >= ON_TARGET:
                yield Example(aligned, frame, truth, shown=shown)

    def _frame(self, screen: Array) -> Frame:
        return Frame(DecodedImage(screen), bounds(screen), self.model.proposer)

    def _searched(self, template: Template, frame: Frame, count: int = TRIALS_PER_SEARCH) -> list[Alignment]:
        """The first that the look-up would verify, if it accepted none."""
        judged: list[Alignment] = []

        def refuse(aligned: Alignment, *_: object) -> Verdict:
            judged.append(aligned)
            return Verdict.unaligned(aligned.candidate)

        trials = Pipeline(refuse, self._memory).trials(Schedule(Query([template]), frame.bounds), frame)
        deque(islice(trials, count), maxlen=0)
        return judged

    def _placed(self, rng: Random, template: Template, frame: Frame, to_frame: Array, turned: bool) -> list[Alignment]:
        """From a known place, with the errors that proposing leaves. It is ten times as fast."""
        if not (renditions := [one for one in self._memory.prepared(template) if one.rendition.key is None]):
            return []
        prepared = rng.choice(renditions)
        zoom, aspect = np.exp(rng.gauss(0, 0.03)), np.exp(rng.gauss(0, 0.015))
        shift = (middle + rng.gauss(0, 1) / prepared.zoom for middle in prepared.center)
        error = translation(*shift) @ rotation(turned * rng.gauss(0, 0.7)) @ scaling(zoom * aspect, zoom / aspect)
        to_frame, closer = to_frame @ error @ translation(*-prepared.center), rng.random() < SECOND_LOOK_SHARE
        candidate = Candidate(Subject(0, prepared, frame), to_frame, upright=not turned, second_look=closer)
        return [aligned] if (aligned := align(candidate)) else []


def all_examples(examiner: Examiner, seed: str, sources: int, cases: Iterator[Case]) -> Iterator[Example]:
    drawn = (examiner.drawn(Random(f"{seed} {number}")) for number in range(sources))
    fragments = (examiner.fragments(Random(f"{seed} fragments {number}")) for number in range(sources // 2))
    real = (examiner.real(Random(f"{seed} real {number}"), case) for number, case in enumerate(cases))
    return chain.from_iterable(chain(drawn, fragments, real))


def _template(pixels: Array) -> Template | None:
    try:
        return Template(pixels)
    except ImageError:  # a crop from the inside of something plain
        return None


def _may_be_a_twin(aligned: Alignment) -> bool:
    """At another size, say, where nothing has looked for one."""
    return cv2.matchTemplate(aligned.screen, aligned.template, cv2.TM_CCOEFF_NORMED).item() > TWIN_CORRELATION


def _label(aligned: Alignment, sighting: Sighting, scene: Scene) -> tuple[Truth, Box | None] | None:
    box = Box.around(aligned.corners)
    if (overlap := box.iou(sighting.box)) >= ON_TARGET or (overlap > OFF_TARGET and sighting.truth.same is False):
        return sighting.truth, sighting.changed
    return (STRAY, None) if overlap <= OFF_TARGET and not may_show(scene, sighting.widget, box) else None
