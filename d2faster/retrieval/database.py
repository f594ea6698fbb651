"""An index's SQLite file. docs/retrieval.md gives the format."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from d2faster.errors import D2FasterError
from d2faster.geometry import Array
from d2faster.retrieval.description import THUMBNAIL_SIDE, Description
from d2faster.retrieval.settings import Settings

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"d2fi", "big")
PATIENCE = 3600  # seconds that a writer waits for another
SCHEMA = (
    "CREATE TABLE properties (name TEXT PRIMARY KEY, value)",
    """CREATE TABLE images (id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE NOT NULL, label BLOB,
        digest BLOB NOT NULL, width INTEGER, height INTEGER, features INTEGER, colors BLOB, thumbnail BLOB)""",
    """CREATE TABLE features (id INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE,
        depth INTEGER, keypoints BLOB, descriptors BLOB, preview BLOB)""",
    "CREATE TABLE codes (id INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE, words BLOB, codes BLOB)",
    """CREATE TRIGGER added AFTER INSERT ON images
        BEGIN UPDATE properties SET value = value + new.features WHERE name = 'features'; END""",
    """CREATE TRIGGER removed AFTER DELETE ON images
        BEGIN UPDATE properties SET value = value - old.features WHERE name = 'features'; END""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class ImageRecord(NamedTuple):
    id: int
    path: Path
    label: str | None
    digest: bytes
    features: int


class Database:
    """Everything happens inside `reading` or `writing`, so it sees and leaves one consistent state."""

    def __init__(self, path: Path) -> None:
        self.path, self._real_path = path, Path(os.path.realpath(path))
        self._log = Path(f"{self._real_path}-wal")
        # A reader of a WAL database makes two files beside it. One that may not write would fail to, or would leave
        # files that lock the owner out. With no log there, the database is whole, and can be read without them.
        writable = all(os.access(one, os.W_OK) for one in (self._real_path, self._real_path.parent))
        self._frozen_at = None if writable or self._log.exists() else self._file_version()
        with self._translating_errors():
            address = f"file:{quote(os.fsencode(self._real_path), safe='')}?immutable=1" if self._frozen_at else path
            self.sql = sqlite3.connect(
                address, timeout=PATIENCE, isolation_level=None, check_same_thread=False, uri=bool(self._frozen_at)
            )
            self.sql.execute("PRAGMA foreign_keys = ON")
            self.sql.execute("PRAGMA secure_delete = ON")  # a removed screenshot leaves no preview behind

    def close(self) -> None:
        self.sql.close()

    def is_outdated(self) -> bool:
        """Whether its owner has written to a read-only database, which must then be opened again."""
        return bool(self._frozen_at) and (self._log.exists() or self._file_version() != self._frozen_at)

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("DEFERRED")

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("IMMEDIATE")

    def is_created(self) -> bool:
        """False for an empty file, which is what a creation that was killed leaves."""
        if not self._one("SELECT count(*) FROM sqlite_master"):
            return False
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise D2FasterError(f"{self.path}: not a d2faster index")
        if (version := self._one("PRAGMA user_version")) > FORMAT_VERSION:
            raise D2FasterError(
                f"{self.path}: has index format {version}; upgrade d2faster, which reads {FORMAT_VERSION}"
            )
        return True

    def create(self, settings: Settings, graph: bytes | None) -> None:
        with self._translating_errors():
            self.sql.execute("PRAGMA journal_mode = WAL")  # readers never wait for a writer
        with self.writing():
            if not self.is_created():
                for statement in SCHEMA:
                    self.sql.execute(statement)
                self.put(settings=json.dumps(asdict(settings)), graph=graph, generation=0, learned_from=0, features=0)

    def get(self, name: str) -> Any:
        return self._one("SELECT value FROM properties WHERE name = ?", name)

    def put(self, **values: object) -> None:
        self.sql.executemany("REPLACE INTO properties VALUES (?, ?)", values.items())

    @property
    def settings(self) -> Settings:
        return Settings(**json.loads(self.get("settings")))

    @property
    def revision(self) -> tuple[int, int]:
        """Changes with every write, by this connection or another."""
        return self._one("PRAGMA data_version"), self.sql.total_changes

    def feature_count(self) -> int:
        return int(self.get("features"))

    def records(self) -> list[ImageRecord]:
        rows = self.sql.execute("SELECT id, path, label, digest, features FROM images ORDER BY id")
        return [
            ImageRecord(key, Path(os.fsdecode(path)), label and os.fsdecode(label), *rest)
            for key, path, label, *rest in rows
        ]

    def insert(self, path: Path, digest: bytes, description: Description) -> int:
        """Replaces what was stored under this path, but for its label."""
        names = os.fsencode(path), self._one("SELECT label FROM images WHERE path = ?", os.fsencode(path))
        self.delete(path)
        descriptors = description.descriptors
        looks = description.colors.tobytes(), description.thumbnail.tobytes()
        values = *names, digest, *description.size, len(descriptors), *looks
        key = self.sql.execute("INSERT INTO images VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
        features = descriptors.shape[1], description.keypoints.astype("<f4").tobytes(), descriptors.tobytes()
        self.sql.execute("INSERT INTO features VALUES (?, ?, ?, ?, ?)", (key, *features, description.preview))
        assert key is not None
        return key

    def delete(self, path: Path) -> None:
        self.sql.execute("DELETE FROM images WHERE path = ?", [os.fsencode(path)])

    def move(self, old: Path, new: Path, digest: bytes) -> bool:
        """Replaces what was stored under the new path. False if the old one no longer holds this content."""
        if not self._one("SELECT 1 FROM images WHERE path = ? AND digest = ?", os.fsencode(old), digest):
            return False
        self.delete(new)
        self.sql.execute("UPDATE images SET path = ? WHERE path = ?", (os.fsencode(new), os.fsencode(old)))
        return True

    def relabel(self, path: Path, label: str) -> None:
        names = {"label": os.fsencode(label), "path": os.fsencode(path)}
        self.sql.execute("UPDATE images SET label = :label WHERE path = :path AND label IS NOT :label", names)

    def description(self, key: int) -> Description:
        width, height, colors, thumbnail, depth, keypoints, descriptors, preview = self.sql.execute(
            "SELECT width, height, colors, thumbnail, depth, keypoints, descriptors, preview"
            " FROM images NATURAL JOIN features WHERE id = ?",
            [key],
        ).fetchone()
        return Description(
            (width, height),
            np.frombuffer(keypoints, "<f4").reshape(-1, 4),
            np.frombuffer(descriptors, np.int8).reshape(-1, depth),
            np.frombuffer(colors, np.uint8),
            np.frombuffer(thumbnail, np.uint8).reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3),
            preview,
        )

    def preview(self, path: Path) -> bytes | None:
        found: bytes | None = self._one(
            "SELECT preview FROM images NATURAL JOIN features WHERE path = ?", os.fsencode(path)
        )
        return found

    def looks(self, column: str) -> Array:
        """Every image's "colors" or "thumbnail", in the order of `records`."""
        return np.array(
            [np.frombuffer(data, np.uint8) for (data,) in self.sql.execute(f"SELECT {column} FROM images ORDER BY id")]
        )

    def areas(self) -> list[int]:
        """In pixels, in the order of `records`."""
        return [area for (area,) in self.sql.execute("SELECT width * height FROM images ORDER BY id")]

    def put_codes(self, key: int, words: Array, codes: Array) -> None:
        self.sql.execute("REPLACE INTO codes VALUES (?, ?, ?)", (key, words.astype("<i4").tobytes(), codes.tobytes()))

    def codes(self) -> Iterator[tuple[int, Array, Array]]:
        """The id, words and packed codes of each image that has features."""
        for key, words, codes in self.sql.execute("SELECT id, words, codes FROM codes WHERE length(words) ORDER BY id"):
            yield key, np.frombuffer(words, "<i4"), np.frombuffer(codes, np.uint8).reshape(len(words) // 4, -1)

    def _file_version(self) -> tuple[int, int, int] | None:
        try:
            status = self._real_path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _one(self, query: str, *values: object) -> Any:
        row = self.sql.execute(query, values).fetchone()
        return row and row[0]

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        with self._translating_errors(), self.sql:  # commits, or rolls back after any exception
            self.sql.execute(f"BEGIN {kind}")
            yield
        if self._frozen_at and self._file_version() != self._frozen_at:
            raise D2FasterError(f"{self.path}: was changed while it was read; try again")

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise D2FasterError(f"{self.path}: cannot be used as an index ({error})") from error
