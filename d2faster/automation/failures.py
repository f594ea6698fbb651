"""What waiting and tapping raise when a screen does not show what was expected."""

from d2faster.errors import D2FasterError
from d2faster.locating.results import Explanation


class LookupFailedError(D2FasterError):
    """A screen did not show what was expected. `explanation` is the last look-up."""

    summary = ""

    def __init__(self, explanation: Explanation, advice: str = "") -> None:
        super().__init__(explanation, advice)
        self.explanation, self.advice = explanation, advice

    def __str__(self) -> str:
        names = " or ".join(template.name for template in self.explanation.templates)
        return "; ".join(filter(None, [f"{names} {self.summary}: {self.explanation.reason}", self.advice]))


class NotFoundError(LookupFailedError):
    summary = "was not found"


class StillVisibleError(LookupFailedError):
    summary = "is still visible"


class AmbiguousError(LookupFailedError):
    summary = "is in several places"
