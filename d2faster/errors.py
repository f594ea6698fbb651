"""The errors that a user's input can cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class D2FasterError(Exception):
    """Base of every error that a user's input can cause."""


class ImageError(D2FasterError):
    """An image cannot be read or used."""


class ModelError(D2FasterError):
    """A model cannot be found, read or run."""


class MissingExtraError(D2FasterError):
    """A feature needs packages that a plain install leaves out."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into one line with the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{purpose} needs {error.name}: run pip install ".[{extra}]" in the d2faster checkout'
        ) from error
