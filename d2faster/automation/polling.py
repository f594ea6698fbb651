"""The clock of a wait."""

import time
from collections.abc import Callable
from random import Random

from d2faster.errors import CaptureError
from d2faster.locating.failures import AmbiguousError


class Polling:
    def __init__(self, timeout: float, interval: float) -> None:
        self._deadline, self._interval, self._chance = time.monotonic() + timeout, interval, Random(0)
        self.is_late = False
        """Whether the last attempt began after the time was up."""

    def attempt[Result](self, look: Callable[[], Result]) -> Result | None:
        """None after a failure that may pass, as between apps. Once the time is up, that is raised."""
        self.is_late = time.monotonic() >= self._deadline
        try:
            return look()
        except (CaptureError, AmbiguousError):  # the second is an anchor's
            if self.is_late:
                raise
            return None

    def pause(self) -> None:
        """Of uneven length, so that looks do not fall into step with a blinking."""
        time.sleep(self._interval * self._chance.uniform(0.5, 1.5))
