"""The descriptor's settings. But for `texture`, the defaults are Dalal and Triggs's."""

from dataclasses import dataclass
from typing import Literal

from d2faster.errors import D2FasterError, check_choice

Color = Literal["rgb", "grey", "lab"]
Norm = Literal["l2-hys", "l2", "l1", "l1-sqrt", "none"]
Shape = Literal["rectangular", "circular"]


@dataclass(frozen=True)
class HogSettings:
    color: Color = "rgb"
    gamma: bool = False
    """Take the square root of the pixels first."""
    smoothing: float = 0
    """The deviation of a blur before the gradients, in pixels."""
    bins: int = 9
    signed: bool = False
    """Spread the bins over a whole turn. Unsigned ones are blind to dark mode."""
    cell: int = 8
    """In pixels. It is also the stride of blocks and of windows."""
    block: int = 2
    """Cells along a block's side."""
    shape: Shape = "rectangular"
    """A circular block has a central cell and four sectors around it."""
    norm: Norm = "l2-hys"
    texture: bool = True
    """Add each block's local binary patterns, which halves the misses on photos."""

    def __post_init__(self) -> None:
        for name, choices in (("color", Color), ("shape", Shape), ("norm", Norm)):
            check_choice(name, getattr(self, name), choices)
        for name, least, most in (("bins", 2, 36), ("cell", 2, 32), ("block", 1, 4)):
            if not (isinstance(value := getattr(self, name), int) and least <= value <= most):
                raise D2FasterError(f"{name}: expected a whole number from {least} to {most}, not {value!r}")
        if not 0 <= self.smoothing <= 16:
            raise D2FasterError(f"smoothing: expected 0 to 16 pixels, not {self.smoothing}")
