"""What a locator keeps between look-ups. All of it is checked against the pixels, so no answer depends on it."""

import weakref
from collections.abc import Callable

from d2faster.caches import Recent
from d2faster.locating.prepare.changes import ViewMemory
from d2faster.locating.prepare.frame import Reads
from d2faster.locating.prepare.template import PreparedTemplate, prepare
from d2faster.locating.propose.candidates import Candidate
from d2faster.locating.propose.earlier import ProposalMemory
from d2faster.locating.query.options import Query
from d2faster.locating.query.template import Template
from d2faster.locating.verify.verdicts import Verdict
from d2faster.models.runtimes import LoadedModel

MAX_TEMPLATES, MAX_TEMPLATE_PIXELS = 64, 4_000_000
MAX_VERDICTS, MAX_READ_BYTES = 1024, 16_000_000


class Memory:
    def __init__(self, model: LoadedModel) -> None:
        self._extractor, self.views = model.extractor, ViewMemory(model.proposer)
        self.color_views = ViewMemory(model.color_proposer) if model.color_proposer else None
        self.proposals = ProposalMemory()
        self._templates = Recent[list[PreparedTemplate]](MAX_TEMPLATES, MAX_TEMPLATE_PIXELS)
        self._verdicts = Recent[tuple[Verdict, Reads]](MAX_VERDICTS, MAX_READ_BYTES)

    def prepared(self, template: Template) -> list[PreparedTemplate]:
        """By its content, so a changed file is never answered from an earlier one."""
        if (known := self._templates.get(template.digest)) is not None:
            return known
        return self._templates.keep(template.digest, prepare(template, self._extractor), template.image.bounds.area)

    def verdict(self, candidate: Candidate, query: Query, judge: Callable[[], Verdict]) -> Verdict:
        """An earlier one on this very candidate, if the frame still shows all that it rested on. Else `judge`'s."""
        index, template, frame, _ = candidate.subject
        if template.rendition.key is not None:  # it rests on two frames
            return judge()
        place = candidate.to_frame.tobytes(), candidate.from_level.tobytes(), candidate.upright, candidate.support
        asked = index, query.offsets[index], query.loose, candidate.suspect
        key = weakref.ref(template), place, asked, frame.bounds, frame.screen.is_grey
        if (known := self._verdicts.get(key)) and frame.still_shows(known[1]):
            return known[0]
        with frame.noting_reads() as reads:
            verdict = judge()
        self._verdicts.keep(key, (verdict, reads), reads.size)
        return verdict

    def clear(self) -> None:
        for part in (self._templates, self.views, self.color_views, self.proposals, self._verdicts):
            if part is not None:
                part.clear()
