"""Assertions on a live screen or a screenshot, whose failures give the reason."""

from typing_extensions import Unpack

from d2faster.automation.failures import NotFoundError, StillVisibleError
from d2faster.automation.screen import Screen, check_keywords, refuse_black
from d2faster.images import ImageSource
from d2faster.locating.locator import explain
from d2faster.locating.query.options import Options
from d2faster.locating.query.template import Templates
from d2faster.locating.results import Match


def assert_visible(
    template: Templates, screen: Screen | ImageSource, *, timeout: float | None = None, **options: Unpack[Options]
) -> Match:
    """On a `Screen`, it waits for the template to appear."""
    __tracebackhide__ = True
    check_keywords(options)
    try:
        if isinstance(screen, Screen):
            return screen.wait(template, timeout=timeout, **options)
        if not (result := explain(template, screen, **options)).matches:
            raise NotFoundError(result)
    except NotFoundError as error:
        raise AssertionError(str(error)) from None
    return result.matches[0]


def assert_not_visible(
    template: Templates, screen: Screen | ImageSource, *, timeout: float | None = None, **options: Unpack[Options]
) -> None:
    """On a `Screen`, it waits for the template to go."""
    __tracebackhide__ = True
    check_keywords(options)
    try:
        if isinstance(screen, Screen):
            screen.wait_gone(template, timeout=timeout, **options)
        elif (result := explain(template, screen, **options)).matches:
            raise StillVisibleError(result)
        else:
            refuse_black(result.screen)
    except StillVisibleError as error:
        raise AssertionError(str(error)) from None
