"""Votes and fits again only where a view has changed since a template was last sought on one of its size."""

import weakref
from typing import NamedTuple

from d2faster.caches import Recent
from d2faster.geometry import Array, Box
from d2faster.locating.prepare.changes import stale_boxes
from d2faster.locating.prepare.frame import View
from d2faster.locating.prepare.pyramid import Pyramid
from d2faster.locating.propose.fitting import Fits
from d2faster.locating.propose.voting import Tally

MAX_SEARCHES, MAX_BYTES = 64, 40_000_000


class Proposals(NamedTuple):
    """Of one pyramid on one view."""

    pixels: Array  # the view's
    tally: Tally
    fits: dict[bytes, Fits]  # by the votes that they came from


class ProposalMemory:
    def __init__(self) -> None:
        self._searches = Recent[Proposals](MAX_SEARCHES, MAX_BYTES)

    def on(self, pyramid: Pyramid, view: View) -> Proposals:
        key = weakref.ref(pyramid), view.pixels.shape, view.photo
        earlier = self._searches.get(key)
        stale = earlier and stale_boxes(earlier.pixels, view.pixels, view.proposer)
        if earlier is None or stale is None:
            found = Proposals(view.pixels, Tally.of(pyramid, view.features), {})
        else:
            fits = {votes: one for votes, one in earlier.fits.copy().items() if not _touches(one.reads, stale)}
            found = Proposals(view.pixels, earlier.tally.recounted(view.features, stale), fits)
        return self._searches.keep(key, found, found.pixels.nbytes + found.tally.support.nbytes)

    def clear(self) -> None:
        self._searches.clear()


def _touches(reads: Array, boxes: list[Box]) -> bool:
    left, top, right, bottom = reads.T
    return any(((left < box.right) & (right > box.x) & (top < box.bottom) & (bottom > box.y)).any() for box in boxes)
