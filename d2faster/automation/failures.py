"""What waiting and acting raise when a screen does not show what was expected."""

from pathlib import Path

from d2faster.errors import D2FasterError
from d2faster.locating.results import Explanation


class LookupFailedError(D2FasterError):
    """A screen did not show what was expected. `explanation` is the last look-up."""

    summary = ""

    def __init__(self, explanation: Explanation, advice: str = "", reason: str = "") -> None:
        super().__init__(explanation, advice, reason)
        self.explanation, self.advice, self.reason = explanation, advice, reason or explanation.reason

    def __str__(self) -> str:
        return "; ".join(filter(None, [f"{self.explanation.name} {self.summary}: {self.reason}", self.advice]))


class NotFoundError(LookupFailedError):
    summary = "was not found"


class StillVisibleError(LookupFailedError):
    summary = "is still visible"


class AmbiguousError(LookupFailedError):
    summary = "is in several places"


class DimmedError(LookupFailedError):
    summary = "stays greyed out, or behind a dialog"


class StillMovingError(D2FasterError):
    """The screen did not come to rest."""


def name_evidence(error: D2FasterError, folder: Path) -> None:
    """Add to an error's message where its evidence is."""
    note = f"the capture and its replay are in {folder}"
    if isinstance(error, LookupFailedError):
        error.advice = "; ".join(filter(None, [error.advice, note]))
    else:
        error.args = (f"{error}; {note}",)
