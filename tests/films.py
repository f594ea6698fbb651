"""Drivers that show what a test gives them, and a clock that only sleeping moves."""

import itertools

from screens import button, page_of, shoot


def frame(*heights):
    return shoot(page_of(*(button("Open", y) for y in heights), button("Something else", 600))).pixels


TEMPLATE = shoot(page_of(button("Open", 100)), 3).crop(0)


class Film:
    """Shows its frames in turn, and then the last for ever. It has only the three methods that a driver needs."""

    def __init__(self, *frames):
        self.frames, self.taps = itertools.chain(frames, itertools.repeat(frames[-1])), []

    def capture(self):
        return next(self.frames)

    def units_per_pixel(self, width):
        return 360 / width

    def tap(self, x, y):
        self.taps.append((x, y))


class Drawn(Film):
    """Draws each frame when it is asked for."""

    def __init__(self, draw):
        super().__init__(None)
        self.capture = draw


class Clock:
    def __init__(self, monkeypatch):
        self.now = 0.0
        for module in ("polling", "stillness", "vanishing"):
            monkeypatch.setattr(f"d2faster.automation.{module}.time", self)

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
