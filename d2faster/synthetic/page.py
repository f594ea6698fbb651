"""What a screen shows, whichever device shows it. Lengths are in density-independent pixels (dp)."""

from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

from d2faster.synthetic.fonts import Font
from d2faster.synthetic.icons import IconSet
from d2faster.synthetic.sprites import SpriteLook
from d2faster.synthetic.wording import look_alike


class Guide(NamedTuple):
    """A horizontal place that follows the layout: a share of the page's width, plus a fixed offset."""

    share: float
    offset: float = 0

    def at(self, page_width: float) -> float:
        return self.share * page_width + self.offset

    def moved(self, distance: float) -> "Guide":
        return Guide(self.share, self.offset + distance)

    def towards(self, other: "Guide", fraction: float) -> "Guide":
        return Guide(*(a + (b - a) * fraction for a, b in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Text:
    label: str
    font: Font
    size: float
    x: Guide
    y: float  # of the middle
    color: str = "text"
    align: float = 0  # 0 starts at x, 0.5 is centred on it, 1 ends at it
    script: str = "latin"
    tracking: float = 0  # extra letter spacing, in ems
    original: str | None = None  # the label that this one is a look-alike of
    outline: str | None = None  # its colour; game labels have one, to stand out from any scenery


@dataclass(frozen=True)
class Icon:
    icons: IconSet
    index: int
    size: float
    x: Guide  # of the middle
    y: float
    color: str = "text"


@dataclass(frozen=True)
class Picture:
    seed: int
    width: float
    height: float
    x: Guide  # of the middle
    y: float
    radius: float = 0
    sticker: bool = False  # artwork on transparency, not a photo


@dataclass(frozen=True)
class Panel:
    left: Guide
    right: Guide
    top: float
    bottom: float
    fill: str | None = None
    border: str | None = None
    radius: float = 0
    shadow: bool = False
    gradient: bool = False
    opacity: float = 1
    bevel: bool = False


@dataclass(frozen=True)
class Sprite:
    """A game piece, an emoji or a status light: something whose colours are part of what it is."""

    look: SpriteLook
    size: float  # of its longer side
    x: Guide  # of the middle
    y: float


@dataclass(frozen=True)
class Bar:
    """A progress bar, or with a knob a slider."""

    left: Guide
    right: Guide
    y: float
    height: float
    amount: float  # from 0 to 1
    color: str
    radius: float = 0
    border: str | None = None
    knob: bool = False
    track: str = "line"


Shape = Text | Icon | Picture | Panel | Sprite | Bar


class Scenery(NamedTuple):
    seed: int
    tile: float | None = None  # the side of a board's squares


class Widget(NamedTuple):
    """Something that a tester would crop: a run of a page's shapes."""

    kind: str
    shapes: range


@dataclass
class Page:
    height: float
    shapes: list[Shape] = field(default_factory=list)
    widgets: list[Widget] = field(default_factory=list)
    scenery: Scenery | None = None  # in place of the theme's background

    def add(self, kind: str, *shapes: Shape) -> int:
        """Add a widget and return its index. Its labels, icons and pictures become widgets too."""
        first = len(self.shapes)
        self.shapes.extend(shapes)
        if len(shapes) > 1:
            for index, shape in enumerate(shapes, first):
                if not isinstance(shape, Panel):
                    self.widgets.append(Widget(type(shape).__name__.lower(), range(index, index + 1)))
        self.widgets.append(Widget(kind, range(first, len(self.shapes))))
        return len(self.widgets) - 1

    def content(self, widget: Widget) -> tuple[object, ...]:
        """What a widget says and shows. Widgets with equal content are twins."""
        shapes = [self.shapes[index] for index in widget.shapes]
        return tuple(shape_content(shape) for shape in shapes if not isinstance(shape, Panel))

    def with_look_alikes(self, rng: Random, share: float) -> "Page":
        """The same page, with this share of its labels, icons and pictures slightly changed."""
        return replace(self, shapes=[edited(rng, s) if rng.random() < share else s for s in self.shapes])


def edited(rng: Random, shape: Shape) -> Shape:
    """A shape's look-alike. Panels say nothing, so they have none."""
    match shape:
        case Text():
            return replace(shape, label=look_alike(rng, shape.label, shape.script), original=shape.label)
        case Icon():
            return replace(shape, index=shape.icons.look_alike(rng, shape.index))
        case Picture():
            return replace(shape, seed=rng.getrandbits(32))
    return shape


def shape_content(shape: Shape) -> object:
    match shape:
        case Text():
            return shape.label
        case Icon():
            return shape.icons, shape.index
        case Picture():
            return shape.seed
        case Sprite():
            return shape.look
        case Bar():
            return shape.amount
    return None
