"""Recognises a stored file under a new path."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from d2faster.retrieval.database import ImageRecord


class Moves:
    def __init__(self, records: Iterable[ImageRecord]) -> None:
        self._paths: dict[bytes, list[Path]] = defaultdict(list)
        for record in records:
            self._paths[record.digest].append(record.path)

    def former_paths(self, path: Path, digest: bytes) -> list[Path]:
        """Stored paths with this content that are gone, or lead to this very file. The likeliest comes first."""
        former = [old for old in self._paths.get(digest, ()) if _gave_way(old, path)]
        return sorted(former, key=lambda old: [a != b for a, b in zip(old.parts[::-1], path.parts[::-1], strict=False)])


def without_aliases(paths: Iterable[Path]) -> list[Path]:
    """Each file once, however many linked folders lead to it. A link to a file has its own name, and stays."""
    first: dict[tuple[str, str], Path] = {}
    for path in paths:
        first.setdefault((os.path.realpath(path.parent), path.name), path)
    return list(first.values())


def _gave_way(old: Path, new: Path) -> bool:
    try:
        return old.samefile(new) and old.parent.samefile(new.parent) and old.name.lower() == new.name.lower()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:  # it may well be there
        return False
