"""Waits until a screen has come to rest."""

import time
from collections.abc import Sequence

from d2faster.automation.failures import StillMovingError
from d2faster.automation.motion import changes, patches
from d2faster.automation.polling import Polling
from d2faster.automation.request import searched_area
from d2faster.automation.viewer import Viewer
from d2faster.geometry import Array, Box

MIN_LOOKS = 3


class Overview:
    """The quickest picture of one region, and the way from its pixels to the capture's."""

    def __init__(self, viewer: Viewer, region: Sequence[int] | None) -> None:
        self.picture = viewer.overview()
        self.factor = viewer.bounds.width / self.picture.bounds.width
        self.region = searched_area(region, viewer.bounds)
        own = self.region.scaled(1 / self.factor).padded(self.factor > 1).intersection(self.picture.bounds)
        self.pixels: Array = self.picture.pixels("RGB", own).copy()  # a driver may draw into the same array again

    def in_capture(self, box: Box) -> Box:
        return box.scaled(self.factor).moved(self.region.x, self.region.y)


def wait_still(viewer: Viewer, region: Sequence[int] | None, polling: Polling, steady: float) -> None:
    """Each look is compared with the first of the calm, so that a slow fade adds up."""
    first: Overview | None = None
    looked_at: list[float] = []
    while True:
        now, view = time.monotonic(), polling.attempt(lambda: Overview(viewer, region))
        moving = patches(changes(first.pixels, view.pixels)) if first and view else []
        if view and moving and polling.is_late:
            viewer.capture()  # for the evidence
            where = tuple(view.in_capture(moving[0]))
            raise StillMovingError(f"the screen still changes at {where}; to leave a part out, write region=...")
        first, looked_at = (first, [*looked_at, now]) if first and view and not moving else (view, [now])
        if len(looked_at) >= MIN_LOOKS and now - looked_at[0] >= steady:
            return
        polling.pause()
