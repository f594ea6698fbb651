"""Waits until something is gone. One miss does not show that: it may have turned, faded, blinked or be covered."""

import time

from d2faster.automation.failures import StillVisibleError
from d2faster.automation.hands import Hands
from d2faster.automation.polling import Polling
from d2faster.automation.request import Request
from d2faster.automation.signs import Signs
from d2faster.automation.viewer import Viewer
from d2faster.geometry import Box
from d2faster.locating.results import Explanation

MIN_LOOKS = 5  # that all miss it, however slow the captures are
PATIENCE = 2  # times as long is watched while anything small moves, which may yet come to the template's phase


def wait_gone(viewer: Viewer, hands: Hands, request: Request, polling: Polling, steady: float) -> None:
    """Returns once `steady` seconds of looks have shown no sign of it. With 0, at the first miss."""
    signs, pointer = Signs(viewer, request), hands.pointer and Box(*hands.pointer, 1, 1)
    missed_at: list[float] = []

    def look() -> Explanation:
        nonlocal pointer
        result = viewer.look(signs.request)
        # A pointer that an app draws itself, or a hover effect, can hide what tells it from a look-alike.
        if pointer and steady and not (result.matches or missed_at) and (place := signs.alike_at([pointer], result)):
            pointer = None
            if step_aside(place):
                return viewer.look(signs.request)
        return result

    with hands.stepping_aside() as step_aside:
        while True:
            now, result = time.monotonic(), polling.attempt(look)
            if result and not (steady or result.matches):
                return
            sign = signs.of(result) if result else None
            if result and sign and polling.is_late:
                raise StillVisibleError(result, reason=sign)
            missed_at = [*missed_at, now] if result and not sign else []
            if len(missed_at) >= MIN_LOOKS and now - missed_at[0] >= steady * (1 if signs.is_calm else PATIENCE):
                return
            polling.pause()
