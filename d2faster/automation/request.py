"""What a live screen is asked for, checked and read once for all the looks that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from d2faster.automation.mistakes import check_keywords, check_template, is_numbers
from d2faster.geometry import Box, visible_part
from d2faster.locating.query.options import HasBox, Options, as_anchor
from d2faster.locating.query.relations import RELATIONS
from d2faster.locating.query.template import Template, Templates, as_templates
from d2faster.locating.query.text import Text


@dataclass(frozen=True)
class Request:
    templates: list[Template]
    options: Options  # only those that were set; an anchor is a box or a list of templates
    every: bool = False

    @classmethod
    def of(cls, template: Templates, options: Options, every: bool = False) -> "Request":
        check_keywords(options)
        check_template(template)
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        for relation in given.keys() & RELATIONS:
            if not (isinstance(given[relation], HasBox) or is_numbers(given[relation])):
                check_template(given[relation])
            given[relation] = as_anchor(given[relation], relation)
        return cls(as_templates(template), cast(Options, given), every)

    def changed(self, **options: object) -> "Request":
        return replace(self, options=cast(Options, {**self.options, **options}))

    def region_of(self, screen: Box) -> Box:
        return searched_area(self.options.get("region"), screen)

    @property
    def has_relations(self) -> bool:
        return not self.options.keys().isdisjoint(RELATIONS)

    @property
    def crops(self) -> list[Template]:
        """The templates that are pictures."""
        return [template for template in self.templates if not isinstance(template, Text)]


def searched_area(region: Sequence[int] | None, screen: Box) -> Box:
    return screen if region is None else visible_part(region, screen, "region")
