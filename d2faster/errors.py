"""The errors that a user's input can cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args


class D2FasterError(Exception):
    """Base of every error that a user's input can cause."""


class ImageError(D2FasterError):
    """An image cannot be read or used."""


class ModelError(D2FasterError):
    """A model cannot be found, read or run."""


class CaptureError(D2FasterError):
    """A live screen gave no usable picture, so nothing can be said to be on it or absent from it."""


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
