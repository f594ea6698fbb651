"""Closes every index before a fork. Both processes open theirs again when they next need it.

A child inherits an SQLite connection without its file locks, so its writes can be lost, even through a new connection.
It also inherits ONNX Runtime's sessions without their threads.
"""

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any
from weakref import WeakKeyDictionary, WeakMethod

_closers: WeakKeyDictionary[AbstractContextManager[Any], WeakMethod[Callable[[], None]]] = WeakKeyDictionary()
_closers_lock = threading.Lock()
_held = threading.local()


def close_before_forks(close: Callable[[], None], lock: AbstractContextManager[Any]) -> None:
    """`close` is a method. Its object's `lock` is held through each fork, so that no other thread opens it again."""
    with _closers_lock:
        _closers[lock] = WeakMethod(close)


def _close_all() -> None:
    _held.locks = ExitStack()
    _held.locks.enter_context(_closers_lock)
    for lock, method in list(_closers.items()):
        _held.locks.enter_context(lock)
        if close := method():
            close()


def _release_all() -> None:
    _held.locks.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_all, after_in_parent=_release_all, after_in_child=_release_all)
