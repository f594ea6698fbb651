"""Groups a library's copies."""

from scipy.cluster.hierarchy import DisjointSet
from tqdm import tqdm

from d2faster.retrieval.searcher import SHORTLIST, Searcher, best_of
from d2faster.retrieval.settings import Ranking

MIN_SHARE_OF_OWN = 0.005  # of the votes that an image gives itself
MAX_FAILURES = 3


def group_copies(searcher: Searcher, progress: bool) -> list[list[int]]:
    """Groups of two or more image numbers. A copy of a copy joins the group."""
    groups, first_with = DisjointSet(range(len(searcher.records))), dict[bytes, int]()
    for number, record in enumerate(tqdm(searcher.records, unit="image", disable=None if progress else True)):
        if (first := first_with.setdefault(record.digest, number)) != number:
            groups.merge(first, number)
            continue
        description = searcher.database.description(record.id)
        votes, failures = searcher.votes(description, Ranking()), 0
        for other in best_of(votes, SHORTLIST):
            if failures == MAX_FAILURES or votes[other] <= MIN_SHARE_OF_OWN * votes[number]:
                break
            if not groups.connected(number, other):
                if searcher.overlap(description, other).is_copy:
                    groups.merge(number, other)
                else:
                    failures += 1
    return sorted(sorted(group) for group in groups.subsets() if len(group) > 1)
