"""A bounded cache that threads may share."""

import threading
from collections import OrderedDict
from collections.abc import Hashable


class Recent[Value]:
    """Keeps what was used last, up to a count and a total size. The newest stays, whatever its size."""

    def __init__(self, max_count: int, max_size: float = float("inf")) -> None:
        self._max_count, self._max_size, self._size, self._lock = max_count, max_size, 0, threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def keep(self, key: Hashable, value: Value, size: int = 0) -> Value:
        with self._lock:
            self._size += size - self._entries.pop(key, (value, 0))[1]
            self._entries[key] = value, size
            while len(self._entries) > self._max_count or (len(self._entries) > 1 and self._size > self._max_size):
                self._size -= self._entries.popitem(last=False)[1][1]
        return value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._size = 0
