"""The public way to build and search an image library."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from d2faster.errors import D2FasterError, ImageError, needs_extra
from d2faster.geometry import Array
from d2faster.image_lists import Paths, absolute, as_paths, image_paths
from d2faster.images import ImageSource, file_digest, load_image
from d2faster.retrieval.database import FORMAT_VERSION, Database, ImageRecord
from d2faster.retrieval.description import (
    QUERY_FEATURES,
    STORED_FEATURES,
    Describer,
    Description,
    Query,
    keypoint_graph,
)
from d2faster.retrieval.forks import close_before_forks
from d2faster.retrieval.moves import Moves, without_aliases
from d2faster.retrieval.overlap import Overlap
from d2faster.retrieval.settings import Ranking, Settings
from d2faster.threads import single_threaded_blas, worker_count

with needs_extra("retrieval", "Searching a library"):
    from d2faster.retrieval.duplicates import group_duplicates
    from d2faster.retrieval.encoding import Encoder
    from d2faster.retrieval.searcher import Searcher, best_of

FILE_IN_FOLDER = "index.sqlite"
BATCH = 32  # images in a transaction
GROWTH_WHILE_ADDING, GROWTH_AT_THE_END = 8, 1.5  # after which the vocabulary is learned again


@dataclass(frozen=True)
class Result:
    path: Path
    label: str | None
    score: float
    """From 0 to 1. It orders the results of one query, and is no probability."""
    verified: bool
    """Whether geometry confirms that it shows the same thing. Otherwise it only looks similar."""
    corners: tuple[tuple[float, float], ...] | None
    """If verified: where its corners lie in the query, clockwise from its top left."""

    def as_dict(self) -> dict[str, Any]:
        """What `d2faster index query --json` prints."""
        return {**asdict(self), "path": str(self.path), "score": round(self.score, 4)}


@dataclass
class Added:
    added: int = 0
    unchanged: int = 0
    unreadable: list[ImageError] = field(default_factory=list)
    moved: int = 0


class _Described(NamedTuple):
    digest: bytes
    description: Description


class _Moved(NamedTuple):
    digest: bytes
    former_paths: list[Path]

    def take_record(self, database: Database, path: Path) -> bool:
        return any(database.move(old, path, self.digest) for old in self.former_paths)


_Change = _Described | _Moved | ImageError | None


class ImageIndex:
    """An image library in one file, which the first `add` creates. Threads may share it, and processes the file.

    Args:
        path: The file, or a folder to keep it in.
        settings: For a new index. An existing one keeps its own, and refuses others.
    """

    def __init__(self, path: str | os.PathLike[str], settings: Settings | None = None) -> None:
        self.path = Path(path, FILE_IN_FOLDER) if Path(path).is_dir() else Path(path)
        self._settings, self._lock = settings, threading.RLock()
        self._loaded: Searcher | None = None
        close_before_forks(self.close, self._lock)

    def __enter__(self) -> "ImageIndex":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if encoder := vars(self).pop("_encoder", None):
                encoder.database.close()
            vars(self).pop("_describer", None)
            self._loaded = None

    def add(self, paths: Paths, *, labels: bool = False, progress: bool = False) -> Added:
        """Add images, folders or lists of images. With `labels`, an image's class is its folder's name.

        A file that changed replaces its record, and one that moved keeps it. An unreadable one is skipped, and named in
        the result.
        """
        files = without_aliases(map(absolute, image_paths(paths)))
        self._create()
        with self._reading() as database:
            known, describer = {record.path: record for record in database.records()}, self._describer
        outcome, moves = Added(), Moves(known.values())

        def describe(path: Path, may_have_moved: bool = True) -> _Change:
            try:
                digest = file_digest(path)
                if path in known and known[path].digest == digest:
                    return None
                if may_have_moved and (former := moves.former_paths(path, digest)):
                    return _Moved(digest, former)
                return _Described(digest, describer.describe(load_image(path, "RGB"), STORED_FEATURES))
            except ImageError as error:
                return error

        batches = list(batched(files, BATCH))
        with (
            ThreadPoolExecutor(worker_count()) as pool,
            tqdm(total=len(files), unit="image", disable=None if progress else True) as bar,
        ):
            ahead = pool.map(describe, batches[0])
            for batch, following in zip(batches, [*batches[1:], ()], strict=True):
                with single_threaded_blas():
                    changes = list(ahead)
                ahead = pool.map(describe, following)
                growth = GROWTH_WHILE_ADDING if following else GROWTH_AT_THE_END
                with self._writing() as database:
                    fresh = []
                    for path, change in zip(batch, changes, strict=True):
                        if isinstance(change, _Moved) and not change.take_record(database, path):
                            change = describe(path, may_have_moved=False)  # another copy took it
                        fresh += _apply(database, path, change, labels, outcome)
                    self._encoder.keep_up(fresh, growth, progress)
                bar.update(len(batch))
        return outcome

    def remove(self, paths: Paths) -> int:
        """Remove images, or all below a folder, and say how many. The files need not exist, and are left alone."""
        with self._writing() as database:
            stored, doomed = [record.path for record in database.records()], set()
            by_name = set(stored)
            for given in map(absolute, as_paths(paths)):
                found = [given] if given in by_name else [path for path in stored if path.is_relative_to(given)]
                if not found:
                    raise D2FasterError(f"{given}: is not in the index, so nothing was removed")
                doomed.update(found)
            for path in doomed:
                database.delete(path)
        return len(doomed)

    def info(self) -> dict[str, Any]:
        with self._reading() as database:
            records, vocabulary = database.records(), self._encoder.vocabulary()
            return {
                "images": len(records),
                "classes": len({record.label for record in records} - {None}),
                "features": database.feature_count(),
                "words": len(vocabulary or ()),
                "settings": asdict(database.settings),
                "format": FORMAT_VERSION,
            }

    def query(
        self, image: ImageSource, *, top: int = 5, nearest: bool = False, ranking: Ranking | None = None
    ) -> list[Result]:
        """The best `top` images, or none if geometry confirms none. With `nearest`, they are listed even then."""
        return self.search(self.describe(image), top=top, nearest=nearest, ranking=ranking or Ranking())

    def search(self, query: Query, *, top: int, nearest: bool, ranking: Ranking) -> list[Result]:
        """The half of `query` that follows `describe`."""
        if top < 1:
            raise D2FasterError(f"top: expected at least 1, not {top}")
        results, verified = self._ranked(query.sparse, top, ranking)
        if not verified and ranking.method == "fused" and query.dense:
            again, verified = self._ranked(query.dense, top, ranking)
            results = again if verified else results
        return results if verified or nearest else []

    def duplicates(self, *, similar: bool = False, progress: bool = False) -> list[list[Path]]:
        """Groups of files that are one picture: resized, compressed, cropped, turned or recoloured.

        With `similar`, other views of a thing and other states of a screen join them.
        Files that are gone or have changed since they were added are left out, and so are further links to a file.
        """
        with self.searching() as searcher:
            groups = group_duplicates(searcher, similar, progress)
            return [[searcher.records[number].path for number in group] for group in groups]

    def preview(self, path: str | os.PathLike[str]) -> Array:
        """A small RGB picture of a stored image."""
        with self._reading() as database:
            if (data := database.preview(absolute(Path(path)))) is None:
                raise D2FasterError(f"{path}: is not in the index")
        return load_image(data, "RGB")

    def describe(self, image: ImageSource) -> Query:
        pixels = load_image(image, "RGB", "query")
        with self._reading():
            describer = self._describer
        with single_threaded_blas():
            return Query(pixels, describer, describer.describe(pixels, QUERY_FEATURES))

    @contextmanager
    def searching(self) -> Iterator[Searcher]:
        """The index as it stands, whatever is written meanwhile."""
        with self._reading() as database, single_threaded_blas():
            vocabulary = self._encoder.vocabulary()
            if not self._loaded or self._loaded.revision != database.revision:
                self._loaded = Searcher(database, vocabulary)
            yield self._loaded

    def _ranked(self, query: Description, top: int, ranking: Ranking) -> tuple[list[Result], bool]:
        """The best images, and whether any is verified."""
        with self.searching() as searcher:
            if not searcher.records:
                return [], False
            scores, overlaps = searcher.search(query, ranking, top)
        results = [_result(searcher.records[one], scores[one], overlaps.get(one)) for one in best_of(scores, top)]
        return results, any(found.verified for found in overlaps.values())

    def _create(self) -> None:
        with self._lock:
            if self.path.exists():
                with closing(database := Database(self.path)), database.reading():
                    if database.is_created():
                        return
            settings = self._settings or Settings()
            graph = keypoint_graph(settings.features)
            with suppress(OSError):  # opening it then says so
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(Database(self.path)) as database:
                database.create(settings, graph)

    @cached_property
    def _encoder(self) -> Encoder:
        missing = D2FasterError(f"{self.path}: no index here; `d2faster index add` creates one")
        if not self.path.is_file():
            raise missing
        with (database := Database(self.path)).reading():
            if not database.is_created():
                raise missing
            if self._settings not in (None, database.settings):
                raise D2FasterError(
                    f"{self.path}: was created with {database.settings}; other settings need a new index"
                )
        return Encoder(database)

    @cached_property
    def _describer(self) -> Describer:
        database = self._encoder.database
        return Describer(database.settings.features, database.get("graph"))

    def _database(self) -> Database:
        if self._encoder.database.is_outdated():
            self.close()
        return self._encoder.database

    @contextmanager
    def _reading(self) -> Iterator[Database]:
        with self._lock, (database := self._database()).reading():
            yield database

    @contextmanager
    def _writing(self) -> Iterator[Database]:
        with self._lock, (database := self._database()).writing():
            yield database


def _apply(database: Database, path: Path, change: _Change, labels: bool, outcome: Added) -> list[int]:
    """Store and count one file's change. Returns the ids that now lack codes."""
    if isinstance(change, ImageError):
        outcome.unreadable.append(change)
        return []
    fresh = [database.insert(path, *change)] if isinstance(change, _Described) else []
    outcome.added += len(fresh)
    outcome.moved += isinstance(change, _Moved)
    outcome.unchanged += change is None
    if labels and path.parent.name:
        database.relabel(path, path.parent.name)
    return fresh


def _result(record: ImageRecord, score: float, overlap: Overlap | None) -> Result:
    corners = overlap.corners if overlap else None
    return Result(record.path, record.label, float(score), corners is not None, corners)
