"""Exit statuses and error messages."""

import sys

FOUND, NOT_FOUND, FAILED = 0, 1, 2


def report(error: Exception) -> None:
    print("d2faster: error:", *str(error).splitlines(), file=sys.stderr)
