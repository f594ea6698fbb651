"""The layers around the pipeline: words as templates, and relations to anchors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from d2faster.geometry import Box
from d2faster.locating import select
from d2faster.locating.failures import AmbiguousError
from d2faster.locating.pipeline import Pipeline
from d2faster.locating.prepare.frame import Frame
from d2faster.locating.query.options import Options, Query, Relations, as_anchor
from d2faster.locating.query.relations import RELATIONS, Anchor, Relation
from d2faster.locating.query.template import Template
from d2faster.locating.query.text import Text
from d2faster.locating.results import Explanation, Match, Rejection
from d2faster.locating.verify.verdicts import Verdict
from d2faster.text.finding import find_text


class Finding(NamedTuple):
    """In the frame's pixels."""

    choices: list[select.Choice]
    nearest_miss: select.Refusal | None = None
    reading: str = ""  # of the nearest miss, if that is text
    misplaced: Verdict | None = None  # the nearest match that a relation ruled out


@dataclass(frozen=True)
class Search:
    pipeline: Pipeline
    frame: Frame

    def explain(self, query: Query, relations: Relations) -> Explanation:
        """In the screen's pixels. A missing anchor is a miss, and an ambiguous one raises `AmbiguousError`."""
        anchors: list[Anchor] = []
        for relation, source in _checked(relations).items():
            if isinstance(source, Box):
                anchors.append(Anchor(relation, "the box", source))
                continue
            within = next((anchor for anchor in anchors if anchor.relation == "inside"), None)
            if not (found := self._anchor(relation, source, within)).matches:
                return Explanation(query.templates, self.frame.screen, [], None, tuple(anchors), missing_anchor=found)
            anchors.append(Anchor(relation, found.template.name, found.matches[0].box))
        return self._explained(query, anchors)

    def _anchor(self, relation: Relation, templates: list[Template], within: Anchor | None) -> Explanation:
        """Of equal places, one that is inside the look-up's `inside` is meant."""
        found = self._explained(Query(templates), [])
        if within and _is_ambiguous(found) and (narrowed := self._explained(Query(templates), [within])).matches:
            found = narrowed
        if _is_ambiguous(found):
            advice = f"as the anchor of {relation} it must be in one; crop more of it, or add inside or region"
            raise AmbiguousError(found, advice)
        return found

    def _explained(self, query: Query, anchors: list[Anchor]) -> Explanation:
        area = self.frame.area
        found = self._related(query, [one._replace(box=one.box.moved(-area.x, -area.y)) for one in anchors])
        matches, rejected = [Match.of(choice, area) for choice in found.choices], None
        if found.misplaced:
            rejected = Rejection.misplaced(found.misplaced, area)
        elif found.nearest_miss and not matches:
            rejected = Rejection.of(found.nearest_miss, area)
        return Explanation(query.templates, self.frame.screen, matches, rejected, tuple(anchors), reading=found.reading)

    def _related(self, query: Query, anchors: Sequence[Anchor]) -> Finding:
        if not anchors:
            return self._anywhere(query)
        everywhere = self._anywhere(replace(query, every=True, hint=None))
        found = [choice.verdict for choice in everywhere.choices]
        if admitted := [one for one in found if all(anchor.admits(one.box) for anchor in anchors)]:
            return Finding(select.choose(admitted if query.every else _nearest(admitted, anchors, query), query))
        miss = everywhere.nearest_miss
        if not found or (miss and all(anchor.admits(miss.verdict.box) for anchor in anchors)):
            return everywhere._replace(choices=[])
        from_anchor = replace(query, hint=anchors[-1].box).distance_from_hint
        return Finding([], misplaced=min(found, key=lambda one: from_anchor(one.box)))

    def _anywhere(self, query: Query) -> Finding:
        if not any(isinstance(template, Text) for template in query.templates):
            choices, miss = self.pipeline.look_up(query, self.frame)
            return Finding(choices, miss)
        findings = [self._one(query, index) for index in range(len(query.templates))]
        if accepted := [choice.verdict for finding in findings for choice in finding.choices]:
            return Finding(select.choose(accepted, query))
        return max(findings, key=lambda one: one.nearest_miss.likeness if one.nearest_miss else -1)

    def _one(self, query: Query, index: int) -> Finding:
        """Every place of one of the templates."""
        template = query.templates[index]
        if isinstance(template, Text):
            verdicts, miss, reading = find_text(template, index, query.offsets[index], self.frame.rgb)
            causes = [select.cause_to_refuse(one, query) for one in verdicts]
            choices = [select.Choice(one, None) for one, cause in zip(verdicts, causes, strict=True) if not cause]
            refusals = (select.Refusal(one, cause) for one, cause in zip(verdicts, causes, strict=True) if cause)
            return Finding(choices, next(refusals, miss), reading)
        alone = replace(query, templates=[template], every=True)
        return Finding(*self.pipeline.look_up(alone, self.frame).of_template(index))


def _checked(relations: Relations) -> dict[Relation, Box | list[Template]]:
    """`inside` comes first. All files are read here, so a missing anchor hides no mistake in another."""
    if unknown := sorted(relations.keys() - RELATIONS):
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}; a look-up's options are {known}")
    return {name: as_anchor(given, name) for name in RELATIONS if (given := relations.get(name)) is not None}


def _is_ambiguous(found: Explanation) -> bool:
    return any(match.ambiguous for match in found.matches)


def _nearest(admitted: list[Verdict], anchors: Sequence[Anchor], query: Query) -> list[Verdict]:
    """The nearest place, and those that tie with it. Within its row, words that stand alone come first."""

    def first(places: list[Verdict]) -> Verdict:
        return min(places, key=lambda one: sum(anchor.distance(one.box) for anchor in anchors))

    def ties(places: list[Verdict], among: Sequence[Anchor]) -> list[Verdict]:
        leader = first(places).box
        return [one for one in places if not any(anchor.is_nearer(leader, one.box) for anchor in among)]

    row = ties(admitted, [anchor for anchor in anchors if anchor.relation in ("above", "below")])
    labels = [one for one in row if one.alone or not isinstance(query.templates[one.template_index], Text)]
    return ties(labels or row, anchors)
