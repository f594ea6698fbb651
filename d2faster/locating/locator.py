"""The public way to locate."""

from functools import cache
from pathlib import Path

import numpy as np

from d2faster.errors import D2FasterError, ImageError
from d2faster.features.models import load_model
from d2faster.geometry import Array, Box, bounds
from d2faster.images import ImageSource, load_image, name_of, to_grey
from d2faster.locating.calibration import Calibration
from d2faster.locating.match import Match, in_reading_order
from d2faster.locating.search import search
from d2faster.locating.verification import Examination, Finding
from d2faster.model_header import DEFAULT_MODEL

Region = tuple[int, int, int, int]

ACCEPTED = 0.5
CERTAIN = 0.98  # no later candidate is worth examining
PROPOSED, EXAMINED = 32, 12


class Locator:
    def __init__(self, model: str | Path = DEFAULT_MODEL, device: str = "cpu") -> None:
        self._model = load_model(model, device)
        self._judge = self._model
        self._calibration = Calibration(self._judge.calibration)
