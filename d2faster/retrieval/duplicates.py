"""Groups a library's copies."""

from scipy.cluster.hierarchy import DisjointSet
from tqdm import tqdm

from d2faster.retrieval.library import SHORTLIST, Library, best_of
from d2faster.retrieval.settings import Ranking

LEAST_SHARE_OF_OWN = 0.005  # of the votes that an image gives itself
MOST_FAILURES = 3


def group_copies(library: Library, progress: bool) -> list[list[int]]:
    """Groups of two or more image numbers. A copy of a copy joins the group."""
    groups, first_with = DisjointSet(range(len(library.entries))), dict[bytes, int]()
    for number, entry in enumerate(tqdm(library.entries, unit="image", disable=None if progress else True)):
        if (first := first_with.setdefault(entry.digest, number)) != number:
            groups.merge(first, number)
            continue
        description = library.store.description(entry.id)
        votes, failures = library.votes(description, Ranking()), 0
        for other in best_of(votes, SHORTLIST):
            if failures == MOST_FAILURES or votes[other] <= LEAST_SHARE_OF_OWN * votes[number]:
                break
            if not groups.connected(number, other):
                if library.overlap(description, other).is_copy:
                    groups.merge(number, other)
                else:
                    failures += 1
    return sorted(sorted(group) for group in groups.subsets() if len(group) > 1)
