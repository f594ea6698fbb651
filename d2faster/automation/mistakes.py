"""Checks of a `Screen`'s arguments, whose messages say what to write instead."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from d2faster.errors import D2FasterError, ImageError
from d2faster.image_formats import is_named_as_image
from d2faster.locating.query.options import Options
from d2faster.locating.results import Match

NO_THRESHOLD = "there is no threshold to tune; for something that moves, write loose=True"
# By keyword, most of them from other tools.
INSTEAD = {
    "timeout": "this looks once; to wait, write screen.wait(template, timeout=...) or screen.wait_gone(...)",
    "minSearchTime": "write screen.wait(template, timeout=...)",
    "interval": "write Screen(..., interval=...)",
    "index": "write screen.find_all(template)[index]",
    "every": "write screen.find_all(template)",
    "confidence": NO_THRESHOLD,
    "threshold": NO_THRESHOLD,
    "rgb": "write strict_colors=True",
    "grayscale": "colours may differ, unless you write strict_colors=True",
    "clicks": "write tap(..., count=2)",
    "click_count": "write tap(..., count=2)",
    "times": "write tap(..., count=2)",
    "duration": "for a long press, write tap(..., hold=1)",
}


def check_keywords(options: Mapping[str, object]) -> None:
    if unknown := sorted(options.keys() - Options.__annotations__):
        advice = INSTEAD.get(unknown[0], f"a look-up's options are {', '.join(Options.__annotations__)}")
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}; {advice}")


def check_template(given: object) -> None:
    if isinstance(given, str) and not may_be_file(given):
        raise ImageError(f"{given}: no such file; to look for these words, write d2faster.Text({given!r})")
    if given is None:
        raise ImageError("the template is None, as find() returns for a miss; pass the template itself, which waits")
    if isinstance(given, Match):
        raise ImageError("a Match is already found; pass its template")
    if is_numbers(given):
        raise ImageError(f"{given!r} is no template; an action takes a point as (x, y), and a box as box.center")
    for alternative in given if isinstance(given, list | tuple) else ():
        check_template(alternative)


def is_numbers(given: Any) -> bool:
    return isinstance(given, Real) or (isinstance(given, list | tuple) and any(isinstance(one, Real) for one in given))


def checked_seconds(name: str, seconds: float, may_be_endless: bool = False) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not seconds >= 0:
        raise D2FasterError(f"{name} {seconds!r}: expected a number of seconds, from 0")
    if seconds == math.inf and not may_be_endless:
        raise D2FasterError(f"{name} {seconds!r}: expected a finite number of seconds")
    return seconds


def check_count(name: str, count: int) -> None:
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
        raise D2FasterError(f"{name} {count!r}: expected a whole number, from 1")


def may_be_file(name: str) -> bool:
    try:
        return is_named_as_image(path := Path(name)) or path.suffix.lower() == ".json" or path.is_file()
    except OSError:  # too long for a name
        return False
