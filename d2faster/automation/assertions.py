"""Assertions on a live screen or a screenshot, whose failures give the reason."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Unpack

from d2faster.automation.failures import NotFoundError, StillVisibleError
from d2faster.automation.request import Request
from d2faster.automation.screen import Screen
from d2faster.automation.steps import Step, recording
from d2faster.automation.viewer import refuse_black
from d2faster.images import ImageSource
from d2faster.locating.locator import explain
from d2faster.locating.query.options import Options
from d2faster.locating.query.template import Templates
from d2faster.locating.results import Explanation, Match


def assert_visible(
    template: Templates,
    screen: Screen | ImageSource,
    message: str = "",
    *,
    timeout: float | None = None,
    **options: Unpack[Options],
) -> Match:
    """On a `Screen`, it waits for the template to appear. `message` goes into the report and the failure."""
    __tracebackhide__ = True
    with _asserting("assert_visible", template, message) as step:
        if isinstance(screen, Screen):
            return screen.wait(template, timeout=timeout, **options)
        if not (result := _look(step, Request.of(template, options), screen)).matches:
            raise NotFoundError(result)
        return result.matches[0]


def assert_not_visible(
    template: Templates,
    screen: Screen | ImageSource,
    message: str = "",
    *,
    timeout: float | None = None,
    steady: float | None = None,
    **options: Unpack[Options],
) -> None:
    """On a `Screen`, it waits for the template to go, as `wait_gone` does."""
    __tracebackhide__ = True
    with _asserting("assert_not_visible", template, message) as step:
        if isinstance(screen, Screen):
            screen.wait_gone(template, timeout=timeout, steady=steady, **options)
        elif (result := _look(step, Request.of(template, options), screen)).matches:
            raise StillVisibleError(result)
        else:
            refuse_black(result.screen)


@contextmanager
def _asserting(name: str, template: object, message: str) -> Iterator[Step]:
    __tracebackhide__ = True
    if isinstance(template, Screen):
        raise TypeError(f"the template comes first: write {name}(template, screen)")
    try:
        with recording(Step(name, message=message)) as step:
            yield step
    except (NotFoundError, StillVisibleError) as error:
        raise AssertionError(f"{message}: {error}" if message else str(error)) from None


def _look(step: Step, request: Request, image: ImageSource) -> Explanation:
    step.looked(request, result := explain(request.templates, image, **request.options))
    return result
