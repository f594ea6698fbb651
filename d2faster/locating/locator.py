"""The public way to locate."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypedDict

from typing_extensions import Unpack

from d2faster.features.models import load_model
from d2faster.geometry import checked_box, visible_part
from d2faster.images import ImageSource, load_picture
from d2faster.locating.calibration import Calibration
from d2faster.locating.explanation import Explanation
from d2faster.locating.judge import Networks
from d2faster.locating.lookup import Lookup
from d2faster.locating.match import Match, in_reading_order
from d2faster.locating.template import Templates, as_templates, checked_offset
from d2faster.model_header import DEFAULT_MODEL
from d2faster.threads import single_threaded_blas

observers: list[Callable[[Explanation], None]] = []
"""Each is told of every look-up in this process."""


class Options(TypedDict, total=False):
    """The keyword options of every look-up."""

    region: Sequence[int] | None
    """Search only this box: x, y, width, height."""
    strict_colors: bool
    """Refuse a match in other colours."""
    hint: Match | Sequence[int] | None
    """The match or box where it was last seen."""
    offset: Sequence[float] | None
    """Moves `Match.target` from the centre, in the template's own pixels."""


class Locator:
    """Finds templates with one model: a name, a model file, a checkpoint or a dense ONNX export.

    Images may be paths, bytes, PIL images, or grey, RGB or RGBA arrays. A template may also be a `Template`,
    an openQA needle's .json file, or a list of alternatives. Threads may share a locator.
    """

    def __init__(self, model: str | Path = DEFAULT_MODEL, device: str = "cpu") -> None:
        judge = own = load_model(model, device)
        # A calibration holds only for the two networks that it was fitted to, so all three are borrowed together.
        if judge.verifier is None or judge.calibration is None:
            judge = load_model(DEFAULT_MODEL, device)
        assert judge.verifier is not None and judge.calibration is not None
        self._networks = Networks(own.extractor, judge.extractor, judge.verifier, Calibration(judge.calibration))

    def locate(self, template: Templates, screen: ImageSource, **options: Unpack[Options]) -> Match | None:
        """The best instance of the template, or None."""
        return next(iter(self.explain(template, screen, **options).matches), None)

    def locate_all(self, template: Templates, screen: ImageSource, **options: Unpack[Options]) -> list[Match]:
        """Every instance of the template, in reading order."""
        return self.explain(template, screen, every=True, **options).matches

    @single_threaded_blas()
    def explain(
        self,
        template: Templates,
        screen: ImageSource,
        *,
        every: bool = False,
        region: Sequence[int] | None = None,
        strict_colors: bool = False,
        hint: Match | Sequence[int] | None = None,
        offset: Sequence[float] | None = None,
    ) -> Explanation:
        """The look-up of `locate`, or with `every` of `locate_all`, and for a miss its reason and picture."""
        templates, picture = as_templates(template), load_picture(screen, "screen")
        area = picture.bounds if region is None else visible_part(region, picture.bounds, "region")
        hinted = None if hint is None else hint.box if isinstance(hint, Match) else checked_box(hint, "hint")
        moved = None if offset is None else checked_offset(offset)
        lookup = Lookup(templates, picture, self._networks, area, every, strict_colors, hinted, moved)
        matches = in_reading_order(lookup.run())
        explanation = Explanation(templates, picture, matches, None if matches else lookup.best_rejected())
        for observer in observers:
            observer(explanation)
        return explanation


@cache
def default_locator() -> Locator:
    return Locator()


def locate(template: Templates, screen: ImageSource, **options: Unpack[Options]) -> Match | None:
    """`Locator.locate` with the shipped model."""
    return default_locator().locate(template, screen, **options)


def locate_all(template: Templates, screen: ImageSource, **options: Unpack[Options]) -> list[Match]:
    """`Locator.locate_all` with the shipped model."""
    return default_locator().locate_all(template, screen, **options)


def explain(template: Templates, screen: ImageSource, **options: Unpack[Options]) -> Explanation:
    """`Locator.explain` with the shipped model."""
    return default_locator().explain(template, screen, **options)
