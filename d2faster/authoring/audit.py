"""Which templates the screens of a new design still show."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from tqdm import tqdm

from d2faster.authoring.screens import Screens
from d2faster.errors import D2FasterError
from d2faster.geometry import Box
from d2faster.locating.locator import Locator
from d2faster.locating.query.template import Template
from d2faster.locating.results import Explanation

Status = Literal["unusable", "lost", "ambiguous", "found"]
STATUSES: tuple[Status, ...] = ("unusable", "lost", "ambiguous", "found")  # from worst to best


class Sighting(NamedTuple):
    """A template's match on one screen, or its nearest candidate there."""

    status: Status
    merit: float
    screen: int
    box: Box
    reason: str
    identical: bool

    @classmethod
    def of(cls, result: Explanation, screen: int) -> "Sighting | None":
        for match in result.matches:
            status: Status = "ambiguous" if match.ambiguous else "found"
            return cls(status, match.score, screen, match.box, result.reason, match.score == 1)
        nearest = result.rejected
        return cls("lost", nearest.likeness, screen, nearest.box, result.reason, False) if nearest else None


@dataclass
class Finding:
    """All that is known of one template."""

    path: Path
    template: Template | None = None
    error: str = ""
    sightings: list[Sighting] = field(default_factory=list)  # the best first

    @classmethod
    def of_file(cls, path: Path) -> "Finding":
        try:
            return cls(path, Template(path))
        except D2FasterError as error:  # one bad file does not cost the others
            return cls(path, error=str(error))

    @property
    def status(self) -> Status:
        return "unusable" if self.error else self.sightings[0].status if self.sightings else "lost"

    def summary(self, screens: list[str]) -> str:
        if not self.sightings:
            return self.error or "nothing on any screen resembles it"
        best, counts = self.sightings[0], [one.status for one in self.sightings]
        spread = [f"{status} on {counts.count(status)}" for status in ("found", "ambiguous") if status in counts]
        among = f" ({' and '.join(spread)} of {len(screens)} screens)" if spread and len(screens) > 1 else ""
        return f"{screens[best.screen]}: {best.reason}{among}"


def audit(paths: list[Path], screens: Screens, locator: Locator, progress: bool = False) -> list[Finding]:
    """The worst first. A template need only be on one screen, since most screens show other things."""
    findings = [Finding.of_file(path) for path in paths]
    for number in tqdm(range(len(screens.names)), unit="screen", disable=None if progress else True, leave=False):
        for finding in findings:
            result = finding.template and locator.explain(finding.template, screens.image(number))
            if result and (sighting := Sighting.of(result, number)) and sighting.box.area:
                finding.sightings.append(sighting)
    for finding in findings:
        finding.sightings.sort(key=lambda one: (-STATUSES.index(one.status), -one.merit))
    return sorted(findings, key=lambda finding: STATUSES.index(finding.status))
