"""Gestures as a pointer's steps, which each driver plays in its own way."""

from typing import Literal, NamedTuple

from d2faster.geometry import Point

Button = Literal["left", "middle", "right"]
Pointer = Literal["mouse", "touch"]

TOUCH_SECONDS = 0.1  # as in Appium's own tap
TAP_GAP = 0.06  # seconds; Android takes two taps for a double one if 40 to 300 ms lie between them
DRAG_MOVES, MOVE_SECONDS = 10, 0.02  # apps start a drag on one move, and find its target on a later one
REST_SECONDS = 0.15  # before letting go, so that the content is not flung


class Move(NamedTuple):
    x: float
    y: float
    seconds: float = 0


class Down(NamedTuple):
    button: Button = "left"
    nth: int = 1  # 2 in the second half of a double click


class Up(NamedTuple):
    button: Button = "left"
    nth: int = 1


class Pause(NamedTuple):
    seconds: float


Gesture = list[Move | Down | Up | Pause]


def clicking(pointer: Pointer, point: Point, count: int = 1, button: Button = "left", hold: float = 0) -> Gesture:
    touch = pointer == "touch"
    steps: Gesture = [Move(*point)]
    for nth in range(1, count + 1):
        steps += _pause(TAP_GAP * (touch and nth > 1))
        steps += [Down(button, nth), *_pause(hold or TOUCH_SECONDS * touch), Up(button, nth)]
    return steps


def dragging(start: Point, end: Point, hold: float = 0) -> Gesture:
    (x, y), (right, down) = start, difference(start, end)
    shares = (number / DRAG_MOVES for number in range(1, DRAG_MOVES + 1))
    moves = [Move(x + share * right, y + share * down, MOVE_SECONDS) for share in shares]
    # The second move to the end lets an app that has only just entered the target accept the drop.
    return [Move(x, y), Down(), *_pause(hold), *moves, Pause(REST_SECONDS), moves[-1], Up()]


def difference(start: Point, end: Point) -> Point:
    return end[0] - start[0], end[1] - start[1]


def _pause(seconds: float) -> Gesture:
    return [Pause(seconds)] if seconds else []
