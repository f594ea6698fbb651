"""Learned local features that find a UI region in another device's screenshot."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from d2faster import telemetry
from d2faster.errors import AmbiguousError, CaptureError, D2FasterError, NotFoundError, StillVisibleError

if TYPE_CHECKING:
    from d2faster.automation.screen import Screen
    from d2faster.features.keypoints import FeatureExtractor, Features
    from d2faster.features.two_views import TwoViews, match
    from d2faster.geometry import Box
    from d2faster.hog.detector import HogDetector
    from d2faster.hog.training import train_hog
    from d2faster.locating.explanation import Explanation
    from d2faster.locating.locator import Locator, explain, locate, locate_all
    from d2faster.locating.match import Match
    from d2faster.locating.template import Template
    from d2faster.restyle.restyler import Restyler
    from d2faster.retrieval.index import ImageIndex

telemetry.opt_out()

__version__ = "0.1.0"
__all__ = [
    "AmbiguousError",
    "Box",
    "CaptureError",
    "D2FasterError",
    "Explanation",
    "FeatureExtractor",
    "Features",
    "HogDetector",
    "ImageIndex",
    "Locator",
    "Match",
    "NotFoundError",
    "Restyler",
    "Screen",
    "StillVisibleError",
    "Template",
    "TwoViews",
    "explain",
    "locate",
    "locate_all",
    "match",
    "train_hog",
]

# Loaded on first use, so that `d2faster --help` imports no numerical library.
_HOMES = {
    "Screen": "automation.screen",
    "FeatureExtractor": "features.keypoints",
    "Features": "features.keypoints",
    "TwoViews": "features.two_views",
    "match": "features.two_views",
    "Box": "geometry",
    "Explanation": "locating.explanation",
    "Locator": "locating.locator",
    "explain": "locating.locator",
    "locate": "locating.locator",
    "locate_all": "locating.locator",
    "Match": "locating.match",
    "Template": "locating.template",
    "ImageIndex": "retrieval.index",
    "HogDetector": "hog.detector",
    "train_hog": "hog.training",
    "Restyler": "restyle.restyler",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
