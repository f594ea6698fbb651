"""Collects each test's look-ups for the report."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from d2faster.automation.report import ReportRow, Section, describe, write_report
from d2faster.locating.locator import observers
from d2faster.locating.results import Explanation


class Recorder:
    """Entries travel on pytest's own test reports, so that they arrive from pytest-xdist's workers too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.sections: dict[str, Section] = {}
        self.entries: list[ReportRow] = []
        self.latest: Explanation | None = None
        self.repeats = 0
        observers.append(self._observe)

    def _observe(self, result: Explanation) -> None:
        """Polls with one outcome make one entry, with the last picture."""
        if self.latest and (self.latest.templates, self.latest.reason) != (result.templates, result.reason):
            self._flush()
        self.latest, self.repeats = result, self.repeats + 1

    def _flush(self) -> None:
        if self.latest:
            self.entries.append(describe(self.latest, self.repeats))
        self.latest, self.repeats = None, 0

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        self._flush()
        report.d2faster_entries, self.entries = self.entries, []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        section = self.sections.setdefault(report.nodeid, Section(report.nodeid))
        section.entries += getattr(report, "d2faster_entries", [])
        if report.outcome != "passed" and section.outcome != "failed":
            section.outcome = report.outcome

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not hasattr(session.config, "workerinput"):
            write_report(self.path, [section for section in self.sections.values() if section.entries])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.write_sep("-", f"d2faster report: {self.path}")

    def pytest_unconfigure(self) -> None:
        observers.remove(self._observe)
