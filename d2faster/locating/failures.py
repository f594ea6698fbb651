"""Errors that carry a look-up."""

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


class AmbiguousError(LookupFailedError):
    summary = "is in several places"
