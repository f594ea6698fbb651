"""What a `Screen` needs of a driver."""

from typing import Protocol, runtime_checkable

from d2faster.images import ImageSource


@runtime_checkable
class Driver(Protocol):
    """Any object with these three methods will do."""

    def capture(self) -> ImageSource: ...

    def units_per_pixel(self, width: int) -> float:
        """Tap units for each pixel of a capture that is this wide."""

    def tap(self, x: float, y: float) -> None:
        """In tap units, from the capture's top left corner."""
