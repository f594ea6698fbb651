"""The learned decision: from the evidence on a candidate to the odds that it is right."""

from typing import Any

import numpy as np

from d2faster.errors import ModelError
from d2faster.locating.verify.evidence import Evidence, evidence_names


class Calibration:
    """A perceptron with one hidden layer, as `CalibrationTraining` stores it in a model's header."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self.names: list[str] = stored["evidence"]
        if unknown := sorted(set(self.names) - set(evidence_names())):
            raise ModelError(f"the model's calibration reads {', '.join(unknown)}; upgrade d2faster, which lacks that")
        self.hidden, self.hidden_bias, self.output, self.output_bias = (
            np.array(stored[name]) for name in ("hidden", "hidden_bias", "output", "output_bias")
        )

    def log_odds(self, evidence: Evidence) -> float:
        hidden = np.tanh(self.hidden @ evidence.values(self.names) + self.hidden_bias)
        return float((self.output @ hidden + self.output_bias).item())
