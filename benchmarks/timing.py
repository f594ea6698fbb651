"""How every benchmark takes a time."""

import statistics
import time
from collections.abc import Callable
from typing import Any

from d2faster.locating.locator import default_locator

BUDGET, MAX_RUNS = 1.0, 25  # seconds
LONG = 3.0  # seconds; so long a run needs no warm-up


def median_seconds(work: Callable[[], object]) -> float:
    """Over at least three runs after a warm-up, unless the first is long."""
    times: list[float] = []
    while len(times) < 4 or (sum(times[1:]) < BUDGET and len(times) <= MAX_RUNS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        if times[0] > LONG:
            return times[0]
    return statistics.median(times[1:])


def afresh(look_up: Callable[..., object], *arguments: Any, **options: Any) -> Callable[[], object]:
    """With nothing kept from the run before."""

    def work() -> object:
        default_locator().forget()
        return look_up(*arguments, **options)

    return work
