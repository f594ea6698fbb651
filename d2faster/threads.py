"""Sharing out the cores."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import cv2
from threadpoolctl import ThreadpoolController

from d2faster.cpu_quota import within_quota

_lock = threading.Lock()
_limit = ExitStack()
_users = 0
_most = 8  # past that, Python itself is the limit
if hasattr(os, "register_at_fork"):  # or a child could inherit the lock from a thread that it lacks
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def worker_count() -> int:
    """OpenCV's count respects affinity."""
    return within_quota(min(_most, cv2.getNumberOfCPUs()))


def use_one_thread() -> None:
    """For a process that is one of as many as there are cores."""
    global _most
    _most = 1
    cv2.setNumThreads(1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS threads spin after each small product, which slows the next network pass by a half.

    The limit is process-wide, so the last thread to leave restores it.
    """
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_blas().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
