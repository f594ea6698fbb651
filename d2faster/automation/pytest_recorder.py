"""Collects each test's steps, for the report and for the evidence of failures."""

import re
from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from d2faster.automation import steps
from d2faster.automation.report import Section, is_cause, write_report
from d2faster.automation.report_rows import Pictures, Row, data_url, describe
from d2faster.automation.steps import Step
from d2faster.locating import locator
from d2faster.locating.results import Explanation

MAX_FOLDER_NAME = 100  # characters


class StepListener(ABC):
    """Hears of every step, and of every look-up outside one."""

    def __init__(self) -> None:
        steps.observers.append(self.hear)
        locator.observers.append(self._hear_look_up)

    @abstractmethod
    def hear(self, step: Step) -> None: ...

    def _hear_look_up(self, result: Explanation) -> None:
        if not steps.running_step():
            (step := Step("locate")).looked(None, result)
            self.hear(step)

    def pytest_unconfigure(self) -> None:
        steps.observers.remove(self.hear)
        locator.observers.remove(self._hear_look_up)


class Recorder(StepListener):
    """Rows travel on pytest's own test reports, so that they arrive from pytest-xdist's workers too."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.sections: dict[str, Section] = {}
        self.urls: dict[str, str] = {}
        self._rows: list[Row] = []
        self._new_urls: dict[str, str] = {}
        self._pictures = Pictures(lambda key, picture: self._new_urls.update({key: data_url(picture)}))
        self._latest: Step | None = None

    def hear(self, step: Step) -> None:
        """A test's own polls with one outcome make one row, with the last picture."""
        if self._latest and _is_repeat(self._latest, step):
            first, polls = self._latest.started, self._latest.polls + step.polls
            step = replace(step, started=first, seconds=step.started + step.seconds - first, polls=polls)
        else:
            self._flush()
        self._latest = step

    def _flush(self) -> None:
        if self._latest:
            self._rows.append(describe(self._latest, self._pictures))
        self._latest = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        self._flush()
        failure = call.excinfo.exconly() if call.excinfo and report.failed else ""
        report.d2faster = {"rows": self._rows, "urls": self._new_urls, "failure": failure}
        self._rows, self._new_urls = [], {}
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        section = self.sections.setdefault(report.nodeid, Section(report.nodeid))
        if recorded := getattr(report, "d2faster", None):
            section.rows += recorded["rows"]
            section.failure = section.failure or recorded["failure"]
            self.urls |= recorded["urls"]
        if report.outcome != "passed" and section.outcome != "failed":
            section.outcome = report.outcome

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not hasattr(session.config, "workerinput"):
            write_report(self.path, [section for section in self.sections.values() if section.rows], self.urls)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.write_sep("-", f"d2faster report: {self.path}")


class EvidenceKeeper(StepListener):
    """Saves a failed test's step that raised the failure, or else its last one, as for `assert screen.exists(...)`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self._last: Step | None = None
        self._last_failed: Step | None = None

    def hear(self, step: Step) -> None:
        if step.picture:
            self._last, self._last_failed = step, step if step.error else self._last_failed

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if report.failed and call.excinfo and self._last:
            failure, failed = call.excinfo.exconly(), self._last_failed
            step = failed if failed and is_cause(failed.error, failure) else self._last
            name = re.sub(r"[^\w.-]+", "-", item.nodeid)[-MAX_FOLDER_NAME:].strip("-.")
            if folder := replace(step, error=failure).save(self.folder / name):
                report.sections.append(("d2faster", f"the capture and its replay are in {folder}"))
        if report.failed or report.when == "teardown":
            self._last = self._last_failed = None
        return report


def _is_repeat(before: Step, after: Step) -> bool:
    def outcome(step: Step) -> object:
        only_looked = step.look and not (step.points or step.error)
        return step.look and only_looked and (step.action, step.message, step.look.template.digest, step.look.reason)

    return bool(outcome(before)) and outcome(before) == outcome(after)
