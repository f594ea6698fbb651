"""Captures and taps through each automation library, in that library's own units. Each has a file of its own."""

from d2faster.automation.drivers.choice import driver_for
from d2faster.automation.drivers.protocol import Driver

__all__ = ["Driver", "driver_for"]
