"""Below what a candidate is hopeless. They lie well under the least that true matches reach on real screens."""

from typing import NamedTuple


class Limits(NamedTuple):
    votes: int  # that are fitted in any case
    support: float  # of its keypoints
    share_of_best: float  # of the support of the best candidate on its view
    failures: int  # in a row, before it; candidates come best first
    similarity: float  # of its descriptors, once it is aligned

    def least_support(self, best: float) -> float:
        return max(self.support, self.share_of_best * best)

    def among_look_alikes(self) -> "Limits":
        """There, the best is no measure of the true place: chance decides which one fits best."""
        return self._replace(votes=3 * self.votes, share_of_best=min(self.share_of_best, 0.55))


# Words give many keypoints, so their true place stands out. An icon is easily outvoted by its scenery.
FOR_WORDS = Limits(votes=16, support=0.2, share_of_best=0.72, failures=6, similarity=0.62)
FOR_PICTURES = Limits(votes=32, support=0.16, share_of_best=0.6, failures=16, similarity=0.5)
FOR_COLORS = Limits(votes=24, support=0.2, share_of_best=0.75, failures=4, similarity=0.4)
