"""A look-up with a known answer, whether its screens are drawn or real."""

from dataclasses import dataclass, field
from typing import Literal

from d2faster.geometry import Array, Box

MIN_IOU = 0.5  # a tap on the middle of such a box also lands inside the true one
Outcome = Literal["right", "missed", "wrong"]
OUTCOMES: tuple[Outcome, ...] = ("right", "missed", "wrong")


@dataclass(frozen=True, eq=False)
class Case:
    template: Array  # RGB or RGBA
    screen: Array  # RGB
    expected: list[Box]  # every right answer; none if it is absent
    group: str = ""
    options: dict[str, bool] = field(default_factory=dict)  # of the look-up, such as same_state

    def judge(self, found: Box | None) -> Outcome:
        if found is None:
            return "missed" if self.expected else "right"
        return "right" if any(found.iou(truth) >= MIN_IOU for truth in self.expected) else "wrong"
