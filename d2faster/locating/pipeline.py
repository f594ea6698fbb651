"""The one loop of a look-up. It composes stages that do not call each other."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from d2faster.geometry import Box, translation
from d2faster.images import DecodedImage
from d2faster.locating import select
from d2faster.locating.align.alignment import align, overlay
from d2faster.locating.align.bending import Alignment
from d2faster.locating.memory import Memory
from d2faster.locating.prepare.frame import Frame, View
from d2faster.locating.propose.candidates import Candidate, Subject
from d2faster.locating.propose.fitting import Fitter
from d2faster.locating.propose.hints import at_hint
from d2faster.locating.propose.identical import identical_places
from d2faster.locating.query.options import MAX_MATCHES, Query
from d2faster.locating.query.poses import other_poses
from d2faster.locating.schedule import Schedule
from d2faster.locating.verify.verdicts import Verdict

MAX_RANKED = 32  # identical places that are read for one whose words stand alone
COPY_CONTEXT = 0.4  # of a place's height: what lies beside it must agree too, since words may run on


class Outcome(NamedTuple):
    choices: list[select.Choice]
    nearest_miss: select.Refusal | None

    @property
    def verdicts(self) -> list[Verdict]:
        return [choice.verdict for choice in self.choices]

    def of_template(self, index: int) -> "Outcome":
        """For a template that was looked up alone, and has this place in a list."""
        miss = self.nearest_miss
        return Outcome(
            [choice._replace(verdict=replace(choice.verdict, template_index=index)) for choice in self.choices],
            miss and miss._replace(verdict=replace(miss.verdict, template_index=index)),
        )


@dataclass(frozen=True)
class Pipeline:
    verify: Callable[[Alignment, Frame, Query], Verdict]
    memory: Memory

    def look_up(self, query: Query, frame: Frame) -> Outcome:
        has_needles = any(template.recording for template in query.templates)
        return (self._with_needles if has_needles else self._plain)(query, frame)

    def _plain(self, query: Query, frame: Frame) -> Outcome:
        schedule = Schedule(query, frame.bounds)
        self._find_identical(schedule, frame)
        if not schedule.finished and (hinted := self._at_hint(query, frame)):
            return Outcome([select.Choice(hinted, ambiguous=None)], None)
        _exhaust(self.trials(schedule, frame))
        posed = self._in_other_poses(query, frame) if query.loose and not schedule.certain else []
        return Outcome(select.choose(schedule.accepted + posed, query), schedule.nearest_miss)

    def trials(
        self, schedule: Schedule, frame: Frame, proposals: Iterable[list[Candidate]] | None = None
    ) -> Iterator[Verdict]:
        """The loop. It records its verdicts in the schedule, and yields each, so that training can stop early."""
        if proposals is None:
            proposals = chain(self._proposals(schedule, frame), self._color_proposals(schedule, frame))
        for candidates in proposals:
            for candidate in schedule.worth_trying(candidates):
                judge = partial(self._judge, candidate, frame, schedule.query)
                verdict = self.memory.verdict(candidate, schedule.query, judge)
                schedule.record(verdict, candidate)
                if schedule.expects_copies(verdict, candidates):
                    schedule.record_copies(verdict, _copies(verdict.box, frame))
                yield verdict

    def _judge(self, candidate: Candidate, frame: Frame, query: Query) -> Verdict:
        first = self._look(candidate, frame, query)
        if not select.is_doubtful(first):
            return first
        return first.averaged_with(self._look(replace(candidate, second_look=True), frame, query))

    def _look(self, candidate: Candidate, frame: Frame, query: Query) -> Verdict:
        aligned = align(candidate)
        return self.verify(aligned, frame, query) if aligned else Verdict.unaligned(candidate)

    def _proposals(self, schedule: Schedule, frame: Frame) -> Iterator[list[Candidate]]:
        """Batches of candidates, from the likeliest view on. Each costs nothing until it is asked for."""
        for subjects in () if schedule.finished else self._subjects(schedule.query, frame):
            size, wordy = min(one.template.size for one in subjects), all(one.template.wordy for one in subjects)
            for view in subjects[0].frame.views(size, wordy):
                schedule.start_view()
                for batches in zip_longest(*(self._fitted(one, view, schedule) for one in subjects), fillvalue=[]):
                    yield [candidate for batch in batches for candidate in batch]
                if schedule.finished:
                    return

    def _color_proposals(self, schedule: Schedule, frame: Frame) -> Iterator[list[Candidate]]:
        """Shape alone loses a plain sprite in new scenery, a fragment, and a piece among others of its shape."""
        if not (views := self.memory.color_views) or frame.screen.is_grey:
            return
        for index, template in enumerate(schedule.query.templates):
            for one in () if schedule.certain else self.memory.prepared(template)[:1]:
                if one.needs_colors:
                    schedule.start_view()
                    subject = Subject(index, one, frame, by_color=True)
                    yield from self._fitted(subject, frame.color_view(one.size, views), schedule)

    def _fitted(self, subject: Subject, view: View, schedule: Schedule) -> Iterator[list[Candidate]]:
        if pyramid := subject.template.pyramid(view):
            proposals = self.memory.proposals.on(pyramid, view)
            fitter, votes = Fitter(subject, pyramid, view, proposals.fits), proposals.tally.votes()
            yield from map(fitter.candidates, schedule.batches(subject, votes, fitter.boxes(votes)))

    def _subjects(self, query: Query, frame: Frame) -> Iterator[list[Subject]]:
        """Those that share the frame as it is. Then each that needs it seen through a key."""
        prepared = [
            (index, one) for index, template in enumerate(query.templates) for one in self.memory.prepared(template)
        ]
        if plain := [Subject(index, one, frame) for index, one in prepared if one.rendition.key is None]:
            yield plain
        for index, one in prepared:
            if one.rendition.key is not None:
                yield [Subject(index, one, frame.keyed(one.rendition.key))]

    def _find_identical(self, schedule: Schedule, frame: Frame) -> None:
        query = schedule.query
        for index, template in enumerate(query.templates):
            boxes = islice(identical_places(template.image, frame, near=query.hint), MAX_MATCHES)
            verdicts = (Verdict.identical(index, box, query.offsets[index]) for box in boxes)
            for verdict in verdicts if query.every else self._contenders(verdicts, query, frame):
                schedule.record(verdict)

    def _contenders(self, verdicts: Iterator[Verdict], query: Query, frame: Frame) -> Iterator[Verdict]:
        """Of identical places, as many as it takes to find the winner and to know whether it has a twin."""
        some = list(verdicts if query.hint else islice(verdicts, MAX_RANKED))
        some = select.in_reading_order(some, lambda one: one.box)
        prepared, alone = self.memory.prepared(query.templates[some[0].template_index]) if len(some) > 1 else [], 0
        for verdict in sorted(some, key=lambda one: query.distance_from_hint(one.box))[:MAX_RANKED]:
            if prepared:
                exact = Candidate(Subject(verdict.template_index, prepared[0], frame), translation(*verdict.box[:2]))
                read = self.verify(overlay(exact), frame, query)
                verdict = replace(verdict, alone=read.alone and read.log_odds > 0)  # it is refused if it runs on
            yield verdict
            if (alone := alone + verdict.alone) == 2:
                return

    def _at_hint(self, query: Query, frame: Frame) -> Verdict | None:
        """A match that nothing elsewhere could beat, if the hinted place holds one."""
        if query.hint is None or query.every:
            return None
        schedule = Schedule(query, frame.bounds)
        subjects = next(self._subjects(query, frame), [])
        _exhaust(self.trials(schedule, frame, (at_hint(one, query.hint) for one in subjects if not schedule.finished)))
        return next(filter(select.is_unbeatable, schedule.accepted), None)

    def _in_other_poses(self, query: Query, frame: Frame) -> list[Verdict]:
        poses = [(index, pose) for index, template in enumerate(query.templates) for pose in other_poses(template)]
        schedule = Schedule(replace(query, templates=[pose for _, pose in poses]), frame.bounds)
        _exhaust(self.trials(schedule, frame))
        return [replace(one, template_index=poses[one.template_index][0]) for one in schedule.accepted]

    def _with_needles(self, query: Query, frame: Frame) -> Outcome:
        """Each area is found wherever it is. Then they are put together."""
        accepted, refusals = [], []
        for index, template in enumerate(query.templates):
            same_state = bool(template.recording) if query.same_state is None else query.same_state
            own = replace(query, every=True, hint=None, same_state=same_state)
            main = self._plain(replace(own, templates=[template]), frame).of_template(index)
            mains = main.verdicts
            refusals += [main.nearest_miss] if main.nearest_miss else []
            for companion, offset in template.companions if mains else ():
                found = self._plain(replace(own, templates=[companion]), frame).verdicts
                mains, incomplete = select.split_by_companion(mains, found, offset, companion.image.bounds)
                refusals += incomplete
            if template.recording and not (query.every or query.hint):
                x, y = template.recording.center_on(frame.screen.bounds)
                mains = select.nearest_to(mains, (x - frame.area.x, y - frame.area.y))
            accepted += mains
        return Outcome(select.choose(accepted, query), max(refusals, key=lambda one: one.likeness, default=None))


def _exhaust(trials: Iterator[object]) -> None:
    deque(trials, maxlen=0)


def _copies(place: Box, frame: Frame) -> list[Box]:
    """The other places that show the very same pixels."""
    reach = round(COPY_CONTEXT * place.height)
    wanted = Box(place.x - reach, place.y, place.width + 2 * reach, place.height)
    if not (seen := wanted.intersection(frame.bounds)).area:
        return []
    # What lies beyond the frame's edge is unknown, so a place there has copies only along that edge.
    searched = frame.bounds if seen == wanted else Box(seen.x, 0, seen.width, frame.bounds.height)
    found = identical_places(DecodedImage(frame.crop(seen)), frame if seen == wanted else frame.part(searched))
    copies = (place.moved(searched.x + box.x - seen.x, box.y - seen.y) for box in islice(found, MAX_MATCHES))
    return [box for box in copies if box.iou(place) < select.SAME_PLACE]
