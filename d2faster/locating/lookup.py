"""One look-up: which candidates to judge, when to stop, and which match wins."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from d2faster.geometry import Array, Box, bounds, distinct_boxes, scaling, translation
from d2faster.images import Picture, to_grey
from d2faster.locating.candidates import Candidate, Placement
from d2faster.locating.explanation import Cause, Rejection
from d2faster.locating.judge import Accepted, Judge, Networks, Rejected
from d2faster.locating.match import Match
from d2faster.locating.pyramid import RATIOS
from d2faster.locating.resolution import search_factor
from d2faster.locating.search import search
from d2faster.locating.template import Template
from d2faster.locating.transparency import Reading, through_key

CERTAIN = 0.98
EQUAL_SCORES = 0.1
RIVAL_SHARE = 0.87  # of a candidate's support; its twins have at least this much
MOST_FAILURES = 16  # in a row; candidates come best first
MOST_NEAR_MISSES = 1000  # likewise, but among look-alikes, whose order says little
NEAR_MISS = 0.8
SAME_PLACE = 0.4  # IoU
NEEDLE_MARGIN = 50  # template pixels, as in openQA


@dataclass
class Lookup:
    templates: list[Template]
    screen: Picture
    networks: Networks
    area: Box
    every: bool = False
    strict_colors: bool = False
    hint: Box | None = None
    offset: tuple[float, float] | None = None  # replaces the templates' own
    rejected: list[Rejected] = field(default_factory=list)

    def run(self) -> list[Match]:
        """Every match, or the best one."""
        if self.hint and not self.every and (hinted := self._at_hint(self.hint)):
            return [hinted]
        accepted: list[Accepted] = []
        for pixels, judges in self._passes():
            wanted = [judge.reading.grey if pixels.ndim == 2 else judge.reading.pixels for judge in judges]
            for candidates in search(wanted, pixels, self.factor, self.networks.proposer, self.every):
                if fresh := self._judge_round(judges, candidates):
                    accepted += fresh
                    break
            if accepted and not self.every:
                break
        places = _distinct(accepted)
        chosen = places if self.every or not places else [self._best(places)]
        return [replace(one.match, ambiguous=_has_twin(one, places)) for one in chosen]

    def best_rejected(self) -> Rejection | None:
        return max(self.rejected, key=lambda one: one.likeness).rejection if self.rejected else None

    @cached_property
    def factor(self) -> float:
        return search_factor(self.screen, min(template.grey.size for template in self.templates))

    def _readings(self, keyed: bool) -> list[tuple[int, Reading]]:
        found = [(index, reading) for index, template in enumerate(self.templates) for reading in template.readings]
        return [(index, reading) for index, reading in found if (reading.key is not None) == keyed]

    def _judge(self, index: int, reading: Reading, area: Box, grey: Array) -> Judge:
        offset = self.offset or self.templates[index].offset
        return Judge(reading, index, offset, self.screen, area, grey, self.factor, self.networks)

    def _passes(self) -> Iterator[tuple[Array, list[Judge]]]:
        """The screen as it is, for all templates at once. Then a cleared copy for each icon on transparency."""
        mode = self.networks.proposer.mode
        pixels = self.screen.pixels(mode, self.area)
        grey = to_grey(pixels)
        yield pixels, [self._judge(*numbered, self.area, grey) for numbered in self._readings(keyed=False)]
        for index, reading in self._readings(keyed=True):
            assert reading.key is not None
            pixels = through_key(reading.key, self.screen.pixels("RGB", self.area))
            grey = to_grey(pixels)
            yield grey if mode == "L" else pixels, [self._judge(index, reading, self.area, grey)]

    def _at_hint(self, hint: Box) -> Match | None:
        """A match that nothing elsewhere could beat, if the hinted place holds one."""
        area = hint.padded(hint.height // 4 + round(12 / self.factor))
        area = Box(area.x - hint.height, area.y, area.width + 2 * hint.height, area.height).intersection(self.area)
        if not hint.intersection(area).area:
            return None
        grey = self.screen.pixels("L", area)
        for index, reading in self._readings(keyed=False):
            judge, (height, width) = self._judge(index, reading, area, grey), reading.grey.shape
            scale = hint.height / height
            spare = hint.width - scale * width
            if not (0.8 * RATIOS[0] <= scale <= 1.25 * RATIOS[-1] and -hint.width < spare < 0.7 * hint.width):
                continue
            # What a stretched widget shows stays in its middle or at its left.
            for shift in (spare / 2, 0) if abs(spare) * self.factor > 8 else (spare / 2,):
                to_screen = translation(hint.x - area.x + shift, hint.y - area.y) @ scaling(scale, scale)
                if found := self._decide(judge, [Placement(to_screen)]):
                    return found.match if found.match.score >= CERTAIN and all(found.rank) else None
        return None

    def _judge_round(self, judges: list[Judge], candidates: tuple[list[Candidate], ...]) -> list[Accepted]:
        accepted: list[Accepted] = []
        leader: tuple[Candidate, Accepted] | None = None
        failures: Counter[int] = Counter()
        for number, candidate in self._in_order(judges, candidates):
            judge, top = judges[number], candidates[number][0]
            near_miss = candidate.support >= max(NEAR_MISS * top.support, 0.5)
            if failures[number] >= (MOST_NEAR_MISSES if near_miss else MOST_FAILURES):
                continue
            if leader and not _may_matter(candidate, judge, *leader, accepted):
                continue
            found = self._decide(judge, candidate.placements())
            failures[number] = 0 if found else failures[number] + 1
            if found:
                accepted.append(found)
                if found.match.score >= CERTAIN and not self.every and (not leader or found.rank > leader[1].rank):
                    leader = candidate, found
            elif candidate is top:  # stands in for an explanation if it was too poor to verify
                rejection = Rejection(judge.box_of(candidate.to_screen), 0.0, "weak", None, judge.template_index)
                self.rejected.append(Rejected(rejection, candidate.support / 10))
        return accepted

    def _in_order(self, judges: list[Judge], candidates: tuple[list[Candidate], ...]) -> list[tuple[int, Candidate]]:
        """Best first, but the front runners by their distance from the hint."""
        queue = [(number, candidate) for number, own in enumerate(candidates) for candidate in own]
        queue.sort(key=lambda entry: -entry[1].support)
        if self.hint and queue:
            front = sum(candidate.support >= RIVAL_SHARE * queue[0][1].support for _, candidate in queue)
            queue[:front] = sorted(queue[:front], key=lambda e: self._from_hint(judges[e[0]].box_of(e[1].to_screen)))
        return queue

    def _decide(self, judge: Judge, placements: Iterable[Placement]) -> Accepted | None:
        decision = judge.decide(placements)
        if isinstance(decision, Accepted):
            if self.strict_colors and decision.match.recolored:
                decision = _overruled(decision.match, "colors")
            elif missing := self._missing_companion(decision.match):
                decision = _overruled(decision.match, "incomplete", missing.intersection(self.screen.bounds))
        if isinstance(decision, Rejected):
            self.rejected.append(decision)
            return None
        return decision

    def _missing_companion(self, match: Match) -> Box | None:
        """Where a needle's other area should be, and is not. It may be further off the further away it is."""
        for template, offset in self.templates[match.template_index].companions:
            outline = bounds(template.grey).corners
            box = Box.around(match.center + match.scale * (outline - outline.mean(axis=0) + offset))
            area = box.padded(round(match.scale * (NEEDLE_MARGIN + np.abs(offset).max() / 4))).intersection(
                self.screen.bounds
            )
            if not (
                area.area and Lookup([template], self.screen, self.networks, area, False, self.strict_colors).run()
            ):
                return box
        return None

    def _best(self, places: list[Accepted]) -> Accepted:
        equals = [one for one in places if one.match.score >= places[0].match.score - EQUAL_SCORES]
        return max(equals, key=lambda one: (one.rank, -self._from_hint(one.match.box), one.match.score))

    def _from_hint(self, box: Box) -> float:
        return math.dist(box.center, self.hint.center) if self.hint else 0


def _may_matter(candidate: Candidate, judge: Judge, led: Candidate, leader: Accepted, accepted: list[Accepted]) -> bool:
    """Whether a candidate could beat a certain match, or show that it is ambiguous."""
    if candidate.support < RIVAL_SHARE * led.support:
        return False
    box = judge.box_of(candidate.to_screen)
    if any(box.iou(one.match.box) > SAME_PLACE and all(one.rank) for one in accepted):
        return False
    # The same words at another size may fit better still. One more twin of the same size cannot.
    return not all(leader.rank) or not _has_twin(leader, accepted) or abs(math.log(candidate.scale / led.scale)) > 0.1


def _distinct(accepted: list[Accepted]) -> list[Accepted]:
    """One for each place, by falling score. Of two templates on one place, the one in the right colours stays."""
    merits = [one.match.score + EQUAL_SCORES * (not one.match.recolored) for one in accepted]
    kept = distinct_boxes([one.match.box for one in accepted], merits, SAME_PLACE)
    return sorted((accepted[index] for index in kept), key=lambda one: -one.match.score)


def _has_twin(one: Accepted, others: list[Accepted]) -> bool:
    return any(
        other.rank >= one.rank
        and other.match.score >= one.match.score - EQUAL_SCORES
        and other.match.box.iou(one.match.box) <= SAME_PLACE
        for other in others
    )


def _overruled(match: Match, cause: Cause, difference: Box | None = None) -> Rejected:
    return Rejected(Rejection(match.box, match.score, cause, difference, match.template_index), 2 + match.score)
