"""Random draws that the generators share."""

import math
from random import Random

import numpy as np


def log_uniform(rng: Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def array_rng(rng: Random) -> np.random.Generator:
    """A NumPy generator that follows from `rng`, for drawing whole arrays."""
    return np.random.default_rng(rng.getrandbits(64))
