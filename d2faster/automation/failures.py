"""What waiting and acting raise when a screen does not show what was expected."""

from pathlib import Path

from d2faster.errors import D2FasterError
from d2faster.locating.failures import LookupFailedError


class NotFoundError(LookupFailedError):
    summary = "was not found"


class StillVisibleError(LookupFailedError):
    summary = "is still visible"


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
