"""Each call of a `Screen` or an assertion is a step, which reports and evidence are made from."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from d2faster.automation.evidence import save_evidence
from d2faster.automation.failures import name_evidence
from d2faster.automation.request import Request
from d2faster.errors import D2FasterError
from d2faster.geometry import Box
from d2faster.images import DecodedImage
from d2faster.locating.results import Explanation, Match


@dataclass
class Step:
    action: str
    detail: str = ""  # such as the key. Never typed text, which may be a password.
    message: str = ""  # the user's, of an assertion
    artifacts: Path | None = None
    started: float = field(default_factory=time.time)
    seconds: float = 0
    polls: int = 0
    picture: DecodedImage | None = None  # the last capture, or a glance
    bounds: Box | None = None  # of a full capture, in whose pixels all boxes and points are
    request: Request | None = None
    look: Explanation | None = None  # the answer to the request on the picture
    match: Match | None = None  # the one that was acted on
    points: list[tuple[int, int]] = field(default_factory=list)
    error: str = ""

    def saw(self, picture: DecodedImage, bounds: Box | None = None) -> None:
        self.picture, self.bounds, self.look = picture, bounds or picture.bounds, None

    def looked(self, request: Request | None, look: Explanation) -> None:
        if look.screen is not self.picture:
            self.saw(look.screen)
        self.request, self.look, self.polls = request, look, self.polls + 1

    def save(self, artifacts: Path) -> Path | None:
        """The new folder with its evidence, if it has any."""
        if self.picture is None:
            return None
        replayable = self.request if self.picture.bounds == self.bounds else None
        return save_evidence(artifacts, self.action, self.picture, replayable, self.error)


observers: list[Callable[[Step], None]] = []
"""Each is told of every step in this process, once it has ended."""

_running: ContextVar[Step | None] = ContextVar("step", default=None)


def running_step() -> Step | None:
    return _running.get()


@contextmanager
def recording(step: Step) -> Iterator[Step]:
    """What happens within another step belongs to that one."""
    __tracebackhide__ = True
    if outer := running_step():
        outer.artifacts = outer.artifacts or step.artifacts
        yield outer
        return
    token, start = _running.set(step), time.monotonic()
    try:
        yield step
    except Exception as error:
        step.error = f"{step.message}: {error}" if step.message else str(error)
        if isinstance(error, D2FasterError) and step.artifacts and (folder := step.save(step.artifacts)):
            name_evidence(error, folder)
        raise
    finally:
        step.seconds = time.monotonic() - start
        _running.reset(token)
        for observer in observers:
            observer(step)
