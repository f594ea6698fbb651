"""Which votes and candidates are worth their time, given the verdicts so far.

Until something is accepted, a look-up for one match and one for all of them take the very same steps.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from d2faster.geometry import Array, Box, box_ious
from d2faster.locating import select
from d2faster.locating.prepare.limits import Limits
from d2faster.locating.propose.candidates import Candidate, Subject
from d2faster.locating.propose.fitting import SAME_CANDIDATE
from d2faster.locating.propose.voting import Votes
from d2faster.locating.query.options import Query
from d2faster.locating.verify.verdicts import Verdict

CLOSE_SHARE = 0.8  # all votes so near to the best are fitted: they cannot tell the rows of a long list apart,
STRONG_SUPPORT = 0.5  # and all such, since a row that falls between cells gets a third fewer votes
LOOK_ALIKE_SIMILARITY = 0.9  # of a refused place's descriptors
REFUSED_OVERLAP = 0.25  # IoU; a looser fit to a look-alike would only be another chance to err
VOTES_AT_ONCE = 768
CROWD = 16  # candidates, from which on a search for copies pays
MAX_NEAR_MISSES = 1000  # failures in a row among look-alikes, whose order says little
RIVAL_SHARE = 0.8  # of a candidate's support; its twins have at least this much
CELL = 4  # pixels


class Places:
    """Boxes that need no more thought. A map names the box over each cell, so thousands cost no more than one."""

    def __init__(self, frame: Box) -> None:
        self._owners = np.zeros((frame.height // CELL + 1, frame.width // CELL + 1), np.int32)
        self._rows = np.array([[0, 0, 0, 0, 1.0]])  # each box, and the IoU above which another counts as it
        self._count = 1

    def add(self, box: Box, overlap: float) -> None:
        if self._count == len(self._rows):
            self._rows = np.resize(self._rows, (2 * self._count, 5))
        self._rows[self._count] = *box, overlap
        rows, columns = (
            slice(start // CELL, end // CELL + 1) for start, end in ((box.y, box.bottom), (box.x, box.right))
        )
        self._owners[rows, columns] = self._count
        self._count += 1

    def hold(self, boxes: Array) -> Array:
        """For each of N x 4 boxes, whether it is one of these."""
        if self._count == 1:
            return np.zeros(len(boxes), bool)
        cells = ((boxes[:, 1::-1] + boxes[:, :1:-1] / 2) // CELL).astype(np.intp)
        owners = self._rows[self._owners[tuple(cells.clip(0, np.subtract(self._owners.shape, 1)).T)]]
        return box_ious(boxes, owners[:, :4]) > owners[:, 4]


class Schedule:
    def __init__(self, query: Query, frame: Box) -> None:
        self.query = query
        self.accepted: list[Verdict] = []
        self.nearest_miss: select.Refusal | None = None
        self._settled = [Places(frame) for _ in query.templates]
        self._refused = [Places(frame) for _ in query.templates]  # look-alikes
        self._failures: Counter[int] = Counter()  # in a row, for each template
        self._best_support: dict[int, float] = {}
        self._look_alikes: dict[int, Verdict] = {}  # the last that was refused, for each template
        self._leader: tuple[Candidate, Verdict] | None = None
        self._fruitful = True

    @property
    def finished(self) -> bool:
        """Whether no other view or rendition is needed."""
        return bool(self.accepted) and not self.query.every

    @property
    def certain(self) -> bool:
        """Whether no other way to search is needed either."""
        return self.finished and any(one.score >= select.CERTAIN for one in self.accepted)

    def start_view(self) -> None:
        self._failures.clear()
        self._best_support.clear()

    def record(self, verdict: Verdict, candidate: Candidate | None = None) -> None:
        """Without a candidate, it is for identical pixels or for a copy of a place that has been verified."""
        index, cause = verdict.template_index, select.cause_to_refuse(verdict, self.query)
        if cause is None:
            self.accepted.append(verdict)
            # An uncertain match may be a poor fit, which a candidate of another size would better.
            overlap = select.SAME_PLACE if verdict.score >= select.CERTAIN else SAME_CANDIDATE
            self._settled[index].add(verdict.box, overlap)
            self._failures[index], self._fruitful = 0, True
            leads = not self._leader or select.fine_rank(verdict) > select.fine_rank(self._leader[1])
            if candidate and leads and verdict.score >= select.CERTAIN and not self.query.every:
                self._leader = candidate, verdict
            return
        refusal = select.Refusal(verdict, cause)
        if self.nearest_miss is None or refusal.likeness > self.nearest_miss.likeness:
            self.nearest_miss = refusal
        if candidate:
            self._failures[index] += 1
            if verdict.log_odds > -math.inf and verdict.similarity >= LOOK_ALIKE_SIMILARITY:
                self._refused[index].add(verdict.box, REFUSED_OVERLAP)
                self._look_alikes[index] = verdict
        else:
            self._settled[index].add(verdict.box, SAME_CANDIDATE)

    def record_copies(self, verdict: Verdict, boxes: list[Box]) -> None:
        settled = self._settled[verdict.template_index].hold(np.array(boxes).reshape(-1, 4))
        for box in compress(boxes, ~settled):
            self.record(verdict.moved(box.x - verdict.box.x, box.y - verdict.box.y))

    def batches(self, subject: Subject, votes: Votes, boxes: Array) -> Iterator[Votes]:
        """The votes, best first, for as long as they promise something. `boxes` (N x 4) are their places."""
        promising = (votes.support >= CLOSE_SHARE * votes.support[:1]) | (votes.support >= STRONG_SUPPORT)
        template_index = subject.template_index
        waiting, fitted = np.arange(len(boxes)), 0
        while True:
            promising[: self._limits(subject).votes] = True
            waiting = waiting[~self._settled[template_index].hold(boxes[waiting])]
            found = any(one.template_index == template_index for one in self.accepted)
            if fitted and not (self._fruitful if found else fitted < 4 * MAX_NEAR_MISSES):
                return
            count = min(VOTES_AT_ONCE, len(waiting) if found and self.query.every else int(promising[waiting].sum()))
            if not count:
                return
            self._fruitful, fitted = False, fitted + count
            yield votes.take(waiting[:count])
            waiting = waiting[count:]

    def worth_trying(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        """Best first, until one is certain. Then its rivals, in the order in which they would win a tie."""
        queue = sorted(candidates, key=lambda candidate: candidate.support)
        while queue and not self._leader:
            if self._is_hopeful(candidate := queue.pop()):
                yield self._with_suspect(candidate)
        if self._leader:
            rivals = [one for one in queue if one.support >= RIVAL_SHARE * self._leader[0].support]
            rivals = select.in_reading_order(rivals, lambda one: one.box)
            for candidate in sorted(rivals, key=lambda one: self.query.distance_from_hint(one.box)):
                if self._is_hopeful(candidate) and self._may_beat_leader(candidate):
                    yield self._with_suspect(candidate)

    def expects_copies(self, verdict: Verdict, candidates: list[Candidate]) -> bool:
        """Whether so many candidates wait that a search for this place's very pixels may spare verifying them."""
        if failures := self._failures[verdict.template_index]:
            return verdict.log_odds > -math.inf and failures >= CROWD and failures % (CROWD // 2) == 0
        strong = sum(one.support >= RIVAL_SHARE * candidates[0].support for one in candidates[:CROWD])
        return strong == CROWD

    def _with_suspect(self, candidate: Candidate) -> Candidate:
        other = self._look_alikes.get(candidate.subject.template_index)
        if other is None or other.difference is None or not other.box.area or self.query.loose:
            return candidate
        return replace(candidate, suspect=(other.difference.center[0] - other.box.x) / other.box.width)

    def _limits(self, subject: Subject) -> Limits:
        wanting = subject.template_index in self._look_alikes and not self.finished
        return subject.limits.among_look_alikes() if wanting else subject.limits

    def _is_hopeful(self, candidate: Candidate) -> bool:
        index, limits = candidate.subject.template_index, self._limits(candidate.subject)
        best = self._best_support[index] = max(self._best_support.get(index, 0), candidate.support)
        if candidate.support < limits.least_support(best):
            return False
        near_miss = candidate.support >= max(CLOSE_SHARE * best, STRONG_SUPPORT)
        limit = MAX_NEAR_MISSES if near_miss else limits.failures
        known = (self._settled, self._refused) if candidate.subject.by_color or not near_miss else (self._settled,)
        return self._failures[index] < limit and not any(one[index].hold(np.array([candidate.box]))[0] for one in known)

    def _may_beat_leader(self, candidate: Candidate) -> bool:
        """Rivals come in the order of a tie, so after one twin, only the same words at another size can matter."""
        assert self._leader is not None
        led, leader = self._leader
        if not (select.is_unbeatable(leader) and select.are_one_size(candidate.scale, led.scale)):
            return True
        twins = [one.box for one in self.accepted if one is not leader and select.are_twins(one, leader)]
        return not any(self._precedes(twin, candidate.box) for twin in twins)

    def _precedes(self, first: Box, second: Box) -> bool:
        if self.query.hint:
            return self.query.distance_from_hint(first) <= self.query.distance_from_hint(second)
        return select.in_reading_order([first, second], lambda box: box)[0] is first
