"""Groups a library's copies. A user deletes files on the strength of a group, so it is confirmed on the files."""

import math
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from tqdm import tqdm

from d2faster.geometry import Array
from d2faster.retrieval.candidates import MAX_FAILURES, Candidates
from d2faster.retrieval.files import Files
from d2faster.retrieval.same_picture import difference, nested
from d2faster.retrieval.searcher import Searcher

MAX_WITNESSES = 4  # members of a group that a new one is compared with


def group_duplicates(searcher: Searcher, similar: bool, progress: bool) -> list[list[int]]:
    """Groups of two or more image numbers: distinct files that exist, and are as they were added."""
    files, groups = Files(searcher.records), DisjointSet(range(len(searcher.records)))
    candidates, areas = Candidates(searcher, files.pictures), searcher.database.areas()
    copies = _Copies(files, candidates)
    largest_first = sorted(files.pictures, key=lambda number: -areas[number])
    for number in tqdm(largest_first, unit="image", disable=None if progress else True):
        copies.gather(number)
        for other in candidates.similar(number) if similar else ():
            groups.merge(number, other)
    for number, owner in copies.owners.items():
        groups.merge(number, owner.number)
    found = (files.distinct(group) for group in groups.subsets())
    return sorted(group for group in found if len(group) > 1)


class _Owner(NamedTuple):
    number: int
    difference: float


class _Copies:
    """Each copy belongs to the one image that it fits best, so that no chain of copies joins two pictures."""

    def __init__(self, files: Files, candidates: Candidates) -> None:
        self.files, self.candidates = files, candidates
        self.owners: dict[int, _Owner] = {}
        self._leaders: set[int] = set()
        self._refuted: set[tuple[int, int, int]] = set()

    def gather(self, number: int) -> None:
        if number in self.owners:
            return
        members: dict[int, Array] = {}  # with the maps from their points to this image's
        for kind, propose in enumerate((self.candidates.by_thumbnail, self.candidates.by_geometry)):
            failures = 0
            for other, matrix in propose(number):
                if other in members or other in self._leaders or (kind, other, number) in self._refuted:
                    continue
                if self._take(number, other, matrix, members):
                    members[other] = matrix
                    self._leaders.add(number)
                    continue
                self._refuted.add((kind, number, other))
                if (failures := failures + 1) == MAX_FAILURES:
                    break

    def _take(self, number: int, other: int, matrix: Array, members: dict[int, Array]) -> bool:
        own, theirs = self.files.pixels(number), self.files.pixels(other)
        if own is None or theirs is None or not nested(own, theirs, matrix):
            return False
        error = difference(own, theirs, matrix)
        if error >= (self.owners[other].difference if other in self.owners else math.inf):
            return False
        # An enlarged crop fits two screens that differ elsewhere, so its copies must also be seen to agree.
        for member, to_own in list(members.items())[:MAX_WITNESSES]:
            witness, to_witness = self.files.pixels(member), np.linalg.inv(to_own) @ matrix
            if witness is None or math.isinf(difference(witness, theirs, to_witness)):
                return False
        self.owners[other] = _Owner(number, error)
        return True
