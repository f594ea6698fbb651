"""What an index is built with, and how it is searched."""

import math
from dataclasses import dataclass
from typing import Literal

from d2faster.errors import D2FasterError, check_choice

Tree = Literal["hierarchical", "flat"]
Code = Literal["hamming", "mean"]
Method = Literal["fused", "words", "codes", "cosine", "euclidean", "arc"]
SIFTS = ("sift", "plain-sift")
MAX_WORDS = 1 << 20


@dataclass(frozen=True)
class Settings:
    """Fixed when an index is created."""

    features: str = "sift"
    """"sift" is rooted and equal in dark mode, and "plain-sift" is OpenCV's. Or a model's name or file."""
    vocabulary: Tree = "hierarchical"
    words: int | None = None
    """By default the vocabulary grows with the library."""
    code: Code = "hamming"
    """Hamming embedding, or a bit for each dimension that lies below the library's mean."""

    def __post_init__(self) -> None:
        check_choice("vocabulary", self.vocabulary, Tree)
        check_choice("code", self.code, Code)
        if self.words is not None and not 1 <= self.words <= MAX_WORDS:
            raise D2FasterError(f"words: expected 1 to {MAX_WORDS:,}, not {self.words}")


@dataclass(frozen=True)
class Ranking:
    """How a query orders the library. docs/retrieval.md describes the methods."""

    method: Method = "fused"
    distance: int | None = None
    """The most bits in which two codes of one word may differ. By default, what suits the index's code."""
    penalty: float = 3.0
    """How firmly class weights are held to uniform ones."""
    classes: int = 4
    """How many of the nearest classes are ranked again under their own weights."""
    histogram_only: bool = False
    """Leaves the thumbnail and the mean colour out of the joined vector."""

    def __post_init__(self) -> None:
        check_choice("method", self.method, Method)
        if (self.distance or 0) < 0 or not 0 <= self.penalty < math.inf or self.classes < 1:
            raise D2FasterError("distance and penalty must be at least 0, and classes at least 1")
