"""The CPU limit of a container under cgroup v2, which OpenCV 4.6 does not read."""

from pathlib import Path

LIMIT_FILE = Path("/sys/fs/cgroup/cpu.max")  # "QUOTA PERIOD" or "max PERIOD"


def within_quota(threads: int) -> int:
    try:
        quota, period = map(int, LIMIT_FILE.read_text().split())
    except (OSError, ValueError):
        return threads
    return min(threads, max(1, quota // period))
