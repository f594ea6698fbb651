"""The one place that decides: which verdicts are matches, and which of those wins."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from d2faster.geometry import Array, Box, Point, distinct_boxes
from d2faster.locating.query.options import Query
from d2faster.locating.verify.verdicts import Verdict

Cause = Literal["colors", "state", "incomplete", "content", "illegible", "weak"]

MIN_SCORE = 0.7  # above even odds, since a wrong position is worse than none
CERTAIN = 0.98  # nothing elsewhere is worth finding, except a twin
DOUBTFUL = -2.5, 3.5  # log-odds; a fraction of a pixel moves them by about 2, so a second look may decide otherwise
LEGIBLE = 0.5  # with less, a refusal is put down to size
SAME_PLACE = 0.4  # IoU
NESTED = 0.8  # of the smaller box
CLOSE_SCORES = 0.1  # within this of the best, rank decides, and a second match makes the first ambiguous
SIMILARITY_MERIT = 60  # log-odds for the whole range of similarity
TWIN_MERITS = 1.5  # renderings of one widget differ by no more, and a look-alike falls further behind
TWIN_CONTRASTS = 0.05  # another weight or ground moves it further than a fraction of a pixel does
TWIN_SCALES = 1.1  # the same words at another size, or in a wider frame, are no twin
# How far a needle's area may be from its place, in shares of its distance from the main area. Layouts stretch along x.
ARRANGEMENT_SLACK = np.array([0.35, 0.1])


class Refusal(NamedTuple):
    verdict: Verdict
    cause: Cause

    @property
    def likeness(self) -> float:
        return self.verdict.score + self.verdict.likeness


class Choice(NamedTuple):
    verdict: Verdict
    ambiguous: bool | None


def cause_to_refuse(verdict: Verdict, query: Query) -> Cause | None:
    if verdict.is_identical:
        return None
    if verdict.score < MIN_SCORE or not verdict.box.area:
        return "illegible" if verdict.legibility < LEGIBLE else "content" if verdict.difference else "weak"
    if query.same_state and verdict.state != "same":
        return "state"
    return "colors" if query.strict_colors and verdict.recolored else None


def is_doubtful(verdict: Verdict) -> bool:
    return DOUBTFUL[0] < verdict.log_odds < DOUBTFUL[1]


def rank(verdict: Verdict) -> tuple[bool, ...]:
    """What decides between matches of about equal score, before a hint does."""
    return verdict.is_identical, verdict.alone, verdict.state != "dimmed", not verdict.recolored


def fine_rank(verdict: Verdict) -> tuple[bool, ...]:
    """What decides without a hint. A pointer that rests on the hinted twin must not send a tap to another."""
    return *rank(verdict), verdict.state == "same", not verdict.covered


def is_unbeatable(verdict: Verdict) -> bool:
    """Whether only a twin, or identical pixels, could do as well."""
    return verdict.score >= CERTAIN and all(rank(verdict)[1:])


def are_twins(one: Verdict, other: Verdict) -> bool:
    alike = abs(_merit(one) - _merit(other)) <= TWIN_MERITS and abs(one.contrast - other.contrast) <= TWIN_CONTRASTS
    same_size = are_one_size(one.scale, other.scale) and are_one_size(one.box.width, other.box.width)
    return alike and same_size and fine_rank(one) == fine_rank(other)


def are_one_size(one: float, other: float) -> bool:
    return 1 / TWIN_SCALES <= one / other <= TWIN_SCALES


def _merit(verdict: Verdict) -> float:
    """The odds say little between two certain matches, such as one word in two weights. Their descriptors do."""
    return min(verdict.log_odds, math.log(CERTAIN / (1 - CERTAIN))) + SIMILARITY_MERIT * verdict.similarity


def choose(accepted: list[Verdict], query: Query) -> list[Choice]:
    """Every place in reading order, or the best one. Of equals, that is the nearest to the hint, or else the first."""
    places = in_reading_order(_distinct(accepted), lambda verdict: verdict.box)
    has_rival = _rivalry(places)
    if places and not query.every:
        best_score = max(one.score for one in places)
        close = [one for one in places if one.score >= best_score - CLOSE_SCORES]
        best = max(close, key=lambda one: (fine_rank(one), _merit(one)))
        equals = [one for one in close if (rank(one) == rank(best) if query.hint else are_twins(one, best))]
        places = [min(equals, key=lambda one: query.distance_from_hint(one.box))]
    return [Choice(one, has_rival(one)) for one in places]


def in_reading_order[Item](items: list[Item], box_of: Callable[[Item], Box]) -> list[Item]:
    """Line by line, and from left to right. A box is on a line if its middle is level with the line's first."""
    lines: list[list[Item]] = []
    for item in sorted(items, key=lambda item: box_of(item).center[1]):
        if lines and box_of(item).center[1] < box_of(lines[-1][0]).bottom:
            lines[-1].append(item)
        else:
            lines.append([item])
    return [item for line in lines for item in sorted(line, key=lambda item: box_of(item).center[0])]


def split_by_companion(
    mains: list[Verdict], found: list[Verdict], offset: Array, size: Box
) -> tuple[list[Verdict], list[Refusal]]:
    """Which matches of a needle's main area have another of its areas in the recorded arrangement, and which not.

    `found` are that area's matches. Each serves only the main match that it suits best, so rows share none.
    """
    scales = np.array([one.scale for one in mains]).reshape(-1, 1)
    expected = _centers(mains) + scales * offset
    slack = scales * (ARRANGEMENT_SLACK * np.abs(offset) + size.height / 2)
    complete = set()
    for center in _centers(found) if mains else ():
        errors = np.abs(center - expected) / slack
        if errors[nearest := int(np.hypot(*errors.T).argmin())].max() <= 1:
            complete.add(nearest)
    refusals = []
    for number, main in enumerate(mains):
        if number not in complete:
            missing = Box.around(expected[number] + main.scale * (size.corners - size.center))
            refusals.append(Refusal(replace(main, difference=missing), "incomplete"))
    return [main for number, main in enumerate(mains) if number in complete], refusals


def nearest_to(verdicts: list[Verdict], point: Point) -> list[Verdict]:
    return sorted(verdicts, key=lambda one: math.dist(one.box.center, point))[:1]


def _centers(verdicts: list[Verdict]) -> Array:
    return np.array([one.box.center for one in verdicts], float).reshape(-1, 2)


def _distinct(accepted: list[Verdict]) -> list[Verdict]:
    """NMS. Of two templates on one place, the one of higher rank stays."""
    if all(one.is_identical and one.template_index == 0 for one in accepted):
        return accepted
    merits = [one.score + one.is_identical + CLOSE_SCORES * sum(rank(one)[2:]) for one in accepted]
    kept = [accepted[index] for index in distinct_boxes([one.box for one in accepted], merits, SAME_PLACE)]
    # One instance cannot lie inside another. Only places of unlike size could, so a board of pieces costs nothing.
    usual = float(np.median([one.box.area for one in kept]))
    odd = [one for one in kept if not 0.6 < one.box.area / usual < 1.6]
    nested = ((one, other) for one in odd for other in kept if other is not one and _are_nested(one, other))
    losers = {min(pair, key=_merit) for pair in nested}
    return [one for one in kept if one not in losers]


def _are_nested(one: Verdict, other: Verdict) -> bool:
    shared = one.box.intersection(other.box).area
    return one.template_index == other.template_index and shared > NESTED * min(one.box.area, other.box.area)


def _rivalry(places: list[Verdict]) -> Callable[[Verdict], bool]:
    """Tells whether another place is about as good. The two best of each rank settle that for all."""
    leaders: dict[tuple[bool, ...], list[Verdict]] = {}
    for one in sorted(places, key=lambda one: -one.score):
        if len(same_rank := leaders.setdefault(rank(one), [])) < 2:
            same_rank.append(one)
    return lambda one: any(
        other is not one and other_rank >= rank(one) and other.score >= one.score - CLOSE_SCORES
        for other_rank, others in leaders.items()
        for other in others
    )
