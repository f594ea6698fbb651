"""The errors that a user's input can cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, get_args

if TYPE_CHECKING:
    from d2faster.locating.explanation import Explanation


class D2FasterError(Exception):
    """Base of every error that a user's input can cause."""


class ImageError(D2FasterError):
    """An image cannot be read or used."""


class ModelError(D2FasterError):
    """A model cannot be found, read or run."""


class CaptureError(D2FasterError):
    """A live screen gave no usable picture, so nothing can be said to be on it or absent from it."""


class LookupFailedError(D2FasterError):
    """A screen did not show what was expected. `explanation` is the last look-up."""

    summary = ""

    def __init__(self, explanation: "Explanation", advice: str = "") -> None:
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


class MissingExtraError(D2FasterError):
    """A feature needs packages that a plain install leaves out."""


def check_choice(name: str, value: object, literal: object) -> None:
    if value not in get_args(literal):
        raise D2FasterError(f"{name}: expected one of {', '.join(get_args(literal))}, not {value!r}")


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into one line with the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{purpose} needs {error.name}: run pip install ".[{extra}]" in the d2faster checkout'
        ) from error
