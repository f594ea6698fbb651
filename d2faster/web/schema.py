"""The service's requests and answers. Its OpenAPI description is made from these."""

import base64
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from d2faster.locating.results import Match, Rejection
from d2faster.web.server import Body

MAX_ALTERNATIVES = 16


def _decoded(text: Any) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except (TypeError, ValueError) as error:
        raise ValueError("expected an image file's bytes in base64; paths and URLs are not taken") from error


ImageBytes = Annotated[bytes, BeforeValidator(_decoded), WithJsonSchema({"type": "string", "format": "byte"})]
Pixels = Annotated[int, Field(ge=-(2**30), le=2**30)]
Rectangle = Annotated[list[Pixels], Field(min_length=4, max_length=4)]


class Pattern(Body):
    """What to find: an image or text."""

    image: ImageBytes | None = None
    """A crop from any device: the file's bytes, in base64."""
    text: str | None = None
    """Whole words or numbers."""
    name: Annotated[str, Field(max_length=200)] | None = None
    """What reasons and errors call it."""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        kinds = [name for name in type(self).model_fields if name != "name"]
        if sum(getattr(self, kind) is not None for kind in kinds) != 1:
            raise ValueError(f"expected exactly one of {', '.join(kinds)}")
        return self


class Anchor(Pattern):
    """An image or text to find first, or the box where it is."""

    box: Rectangle | None = None


class LocateRequest(Body):
    """Boxes are x, y, width and height, in the screen's pixels."""

    screen: ImageBytes
    """The screenshot: the file's bytes, in base64."""
    template: Pattern
    alternatives: list[Pattern] = Field([], max_length=MAX_ALTERNATIVES)
    """Other templates that will do."""
    all: bool = False
    """Every instance in reading order, and not just the best."""
    region: Rectangle | None = None
    """Search only this box."""
    strict_colors: bool = False
    """Refuse a match in other colours."""
    same_state: bool | None = None
    """Refuse a match that is highlighted or dimmed where the template is not, or the other way."""
    loose: bool = False
    """Ask only for an overall likeness, as for something that moves."""
    hint: Rectangle | None = None
    """Where it was last seen."""
    offset: Annotated[list[Annotated[float, Field(ge=-1e6, le=1e6)]], Field(min_length=2, max_length=2)] | None = None
    """Moves the target from the centre, in the template's own pixels."""
    right_of: Anchor | None = None
    left_of: Anchor | None = None
    above: Anchor | None = None
    below: Anchor | None = None
    inside: Anchor | None = None


class LocateAnswer(Body):
    matches: list[Match]
    """Empty if it is not on the screen."""
    reason: str
    rejected: Rejection | None
    """The nearest candidate of a miss."""


class ReadRequest(Body):
    image: ImageBytes
    """The file's bytes, in base64."""
    box: Rectangle | None = None
    """Read only this: x, y, width and height."""


class ReadAnswer(Body):
    text: str
    """A line for each row. Empty if there is none."""


class Failure(Body):
    error: str
