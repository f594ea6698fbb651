"""The pytest plugin. Every suite loads it, so it imports nothing of d2faster's until it is used."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("d2faster")
    group.addoption(
        "--d2faster-report", metavar="FILE.html", type=Path, help="write one HTML page with every d2faster step"
    )
    group.addoption(
        "--d2faster-artifacts", metavar="DIR", type=Path, help="save each failure's capture, and a command to replay it"
    )


def pytest_configure(config: pytest.Config) -> None:
    if path := config.getoption("--d2faster-report"):
        from d2faster.automation.pytest_recorder import Recorder

        config.pluginmanager.register(Recorder(config.invocation_params.dir / path))
    if folder := config.getoption("--d2faster-artifacts"):
        from d2faster.automation.pytest_recorder import EvidenceKeeper

        config.pluginmanager.register(EvidenceKeeper(config.invocation_params.dir / folder))


@pytest.fixture(scope="session")
def assert_visible() -> Callable[..., Any]:
    """assert_visible(template, screen): waits on a live Screen, and returns the match."""
    from d2faster.automation import assertions

    return assertions.assert_visible


@pytest.fixture(scope="session")
def assert_not_visible() -> Callable[..., None]:
    """assert_not_visible(template, screen): on a live Screen, waits for it to go."""
    from d2faster.automation import assertions

    return assertions.assert_not_visible
