"""The learned decision: from the evidence on a candidate to the probability that it is right."""

from typing import Any, NamedTuple

import numpy as np


class Evidence(NamedTuple):
    """What is known of an aligned candidate. The order is part of the model format."""

    worst_place: float  # the verifier's log-odds of a difference, squashed
    differing: float  # log of how many cells it marks
    similarity: float  # of descriptors
    worst_similarity: float
    correlation: float  # of the pixels, whatever its sign
    mass: float  # log of how much the template shows
    template_detail: float  # log of real pixels per verified pixel, at most 0
    screen_detail: float
    legibility: float  # the share of the template's strokes that can be seen at this size
    scale: float  # absolute log of the size ratio
    aspect: float  # absolute log of width's scale over height's
    drift: float
    stretch: float  # absolute log
    contrast: float  # absolute log of the ratio between the two
    turn: float  # against the screen's own lines
    usual_mismatch: float  # log of how much the edges disagree. Where they mostly agree exactly,
    worst_mismatch: float  # a small difference in one place is no accident of rendering


class Calibration:
    """A perceptron with one hidden layer, as `CalibrationTraining` stores it in a model's header."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self.hidden, self.hidden_bias, self.output, self.output_bias = (
            np.array(stored[name]) for name in ("hidden", "hidden_bias", "output", "output_bias")
        )

    def probability(self, evidence: Evidence) -> float:
        log_odds = self.output @ np.tanh(self.hidden @ evidence + self.hidden_bias) + self.output_bias
        return float(1 / (1 + np.exp(-log_odds.item())))
