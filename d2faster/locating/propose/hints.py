"""Candidates at the place where a template was last seen."""

from d2faster.geometry import Box, scaling, translation
from d2faster.locating.prepare.pyramid import MAX_RATIO
from d2faster.locating.propose.candidates import Candidate, Subject

MIN_SPARE = 0.3  # of the hint's height; with less, the widget has not stretched


def at_hint(subject: Subject, hint: Box) -> list[Candidate]:
    """What a stretched widget shows stays in its middle or at its left."""
    _, _, width, height = subject.template.bounds
    scale = hint.height / height
    spare = hint.width - scale * width
    plausible = 0.8 / MAX_RATIO <= scale <= 1.25 * MAX_RATIO and -hint.width < spare < 0.7 * hint.width
    if not (plausible and hint.intersection(subject.frame.bounds).area):
        return []
    shifts = (spare / 2, 0) if abs(spare) > MIN_SPARE * hint.height else (spare / 2,)
    return [Candidate(subject, translation(hint.x + shift, hint.y) @ scaling(scale, scale)) for shift in shifts]
