"""The public way to locate."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Unpack

from d2faster.geometry import visible_part
from d2faster.images import ImageSource, decode_image
from d2faster.locating.memory import Memory
from d2faster.locating.pipeline import Pipeline
from d2faster.locating.prepare.frame import Frame
from d2faster.locating.query.options import HasBox, Options, Query, Relations, hinted_box
from d2faster.locating.query.template import Templates, as_templates, checked_offset
from d2faster.locating.results import Explanation, Match
from d2faster.locating.search import Search
from d2faster.locating.verify.calibration import Calibration
from d2faster.locating.verify.verdicts import Judge
from d2faster.models.header import COLOR_VERIFIER, DEFAULT_MODEL
from d2faster.models.runtimes import LoadedModel, load_model
from d2faster.threads import single_threaded_blas

observers: list[Callable[[Explanation], None]] = []
"""Each is told of every look-up in this process."""


class Locator:
    """Finds templates with one model: a name, a model file, a checkpoint or a dense ONNX export.

    Images may be paths, bytes, PIL images, or grey, RGB or RGBA arrays. A template may also be a `Template`,
    a `Text`, an openQA needle's .json file, or a list of alternatives. Threads may share a locator.
    """

    def __init__(self, model: str | Path = DEFAULT_MODEL, device: str = "cpu") -> None:
        own = load_model(model, device)
        self._proposer, self._memory = own.proposer, Memory(own)
        self._pipeline = Pipeline(_judge(own, device).verify, self._memory)

    def forget(self) -> None:
        """Free all that it keeps of earlier templates and screens. Only its speed depends on that."""
        self._memory.clear()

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
        same_state: bool | None = None,
        loose: bool = False,
        hint: HasBox | Sequence[int] | None = None,
        offset: Sequence[float] | None = None,
        **relations: Unpack[Relations],
    ) -> Explanation:
        """The look-up of `locate`, or with `every` of `locate_all`, and for a miss its reason and picture."""
        templates, image = as_templates(template), decode_image(screen, "screen")
        area = image.bounds if region is None else visible_part(region, image.bounds, "region")
        query = Query(
            templates,
            every=every,
            strict_colors=strict_colors,
            same_state=same_state,
            loose=loose,
            hint=None if hint is None else hinted_box(hint).moved(-area.x, -area.y),
            offset=None if offset is None else checked_offset(offset),
        )
        frame = Frame(image, area, self._proposer, self._memory.views)
        explanation = Search(self._pipeline, frame).explain(query, relations)
        for observer in observers:
            observer(explanation)
        return explanation


def _judge(model: LoadedModel, device: str) -> Judge:
    """What a model lacks comes from the shipped one. A calibration holds only for the verifier it was fitted to."""
    if model.verifier and model.calibration and model.verifier.architecture == COLOR_VERIFIER:
        return Judge(model.verifier, Calibration(model.calibration), model.verifier.run)
    shipped = _judge(load_model(DEFAULT_MODEL, device), device)
    if model.verifier and model.calibration:
        return Judge(model.verifier, Calibration(model.calibration), shipped.color_verifier)
    return shipped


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
