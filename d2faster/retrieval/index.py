"""The public way to build and search an image library."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from d2faster.errors import D2FasterError, ImageError, needs_extra
from d2faster.geometry import Array
from d2faster.image_lists import Paths, absolute, as_paths, image_paths
from d2faster.images import ImageSource, encode_image, file_digest, load_image
from d2faster.resampling import rescale
from d2faster.retrieval.database import FORMAT_VERSION, Database, ImageRecord
from d2faster.retrieval.description import QUERY_FEATURES, STORED_FEATURES, Describer, Description, keypoint_graph
from d2faster.retrieval.overlap import Overlap
from d2faster.retrieval.settings import Ranking, Settings
from d2faster.threads import single_threaded_blas, worker_count

with needs_extra("retrieval", "Searching a library"):
    from d2faster.retrieval.duplicates import group_copies
    from d2faster.retrieval.encoding import Encoder
    from d2faster.retrieval.searcher import Searcher, best_of

FILE_IN_FOLDER = "index.sqlite"
BATCH = 32  # images in a transaction
GROWTH_WHILE_ADDING, GROWTH_AT_THE_END = 8, 1.5  # after which the vocabulary is learned again
PREVIEW_SIDE = 256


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


class _Described(NamedTuple):
    digest: bytes
    description: Description
    preview: bytes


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

    def __enter__(self) -> "ImageIndex":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if encoder := vars(self).pop("_encoder", None):
                encoder.database.close()
            self._loaded = None

    def add(self, paths: Paths, *, labels: bool = False, progress: bool = False) -> Added:
        """Add images, folders or lists of images. With `labels`, an image's class is its folder's name.

        A file that changed replaces its record. An unreadable one is skipped, and named in the result.
        """
        files = [absolute(path) for path in image_paths(paths)]
        self._create()
        with self._reading() as database:
            known, describer = {record.path: record for record in database.records()}, self._describer
        outcome = Added()

        def describe(path: Path) -> _Described | ImageError | None:
            try:
                digest = file_digest(path)
                if path in known and known[path].digest == digest:
                    return None
                pixels = load_image(path, "RGB")
                preview = rescale(pixels, min(1, PREVIEW_SIDE / max(pixels.shape)))[0]
                return _Described(digest, describer.describe(pixels, STORED_FEATURES), encode_image(preview, "JPEG"))
            except ImageError as error:
                return error

        batches = [files[start : start + BATCH] for start in range(0, len(files), BATCH)]
        with (
            ThreadPoolExecutor(worker_count()) as pool,
            tqdm(total=len(files), unit="image", disable=None if progress else True) as bar,
        ):
            ahead = pool.map(describe, batches[0])
            for batch, following in zip(batches, [*batches[1:], []], strict=True):
                with single_threaded_blas():
                    described = list(ahead)
                ahead = pool.map(describe, following)
                growth = GROWTH_WHILE_ADDING if following else GROWTH_AT_THE_END
                self._write(dict(zip(batch, described, strict=True)), labels, growth, outcome, progress)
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

    def search(self, query: Description, *, top: int, nearest: bool, ranking: Ranking) -> list[Result]:
        """The half of `query` that follows `describe`."""
        if top < 1:
            raise D2FasterError(f"top: expected at least 1, not {top}")
        with self.searching() as searcher:
            if not searcher.records:
                return []
            scores, overlaps = searcher.search(query, ranking, top)
            if not nearest and not any(found.verified for found in overlaps.values()):
                return []
            best = best_of(scores, top)
            return [_result(searcher.records[number], scores[number], overlaps.get(number)) for number in best]

    def duplicates(self, *, progress: bool = False) -> list[list[Path]]:
        """Groups of images that are copies of each other: resized, compressed, cropped, turned or recoloured."""
        with self.searching() as searcher:
            return [[searcher.records[number].path for number in group] for group in group_copies(searcher, progress)]

    def preview(self, path: str | os.PathLike[str]) -> Array:
        """A small RGB picture of a stored image."""
        with self._reading() as database:
            if (data := database.preview(absolute(Path(path)))) is None:
                raise D2FasterError(f"{path}: is not in the index")
        return load_image(data, "RGB")

    def describe(self, image: ImageSource) -> Description:
        pixels = load_image(image, "RGB", "query")
        with self._reading():
            describer = self._describer
        with single_threaded_blas():
            return describer.describe(pixels, QUERY_FEATURES)

    @contextmanager
    def searching(self) -> Iterator[Searcher]:
        """The index as it stands, whatever is written meanwhile."""
        with self._reading() as database, single_threaded_blas():
            vocabulary = self._encoder.vocabulary()
            if not self._loaded or self._loaded.revision != database.revision:
                self._loaded = Searcher(database, vocabulary)
            yield self._loaded

    def _write(
        self,
        batch: dict[Path, _Described | ImageError | None],
        labels: bool,
        growth: float,
        outcome: Added,
        progress: bool,
    ) -> None:
        with self._writing() as database:
            fresh = []
            for path, described in batch.items():
                if isinstance(described, ImageError):
                    outcome.unreadable.append(described)
                    continue
                if described:
                    fresh.append(database.insert(path, *described))
                    outcome.added += 1
                else:
                    outcome.unchanged += 1
                if labels and path.parent.name:
                    database.relabel(path, path.parent.name)
            self._encoder.keep_up(fresh, growth, progress)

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

    @contextmanager
    def _reading(self) -> Iterator[Database]:
        with self._lock, self._encoder.database.reading():
            yield self._encoder.database

    @contextmanager
    def _writing(self) -> Iterator[Database]:
        with self._lock, self._encoder.database.writing():
            yield self._encoder.database


def _result(record: ImageRecord, score: float, overlap: Overlap | None) -> Result:
    corners = overlap.corners if overlap else None
    return Result(record.path, record.label, float(score), corners is not None, corners)
