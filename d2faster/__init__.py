"""Learned local features that find a UI region in another device's screenshot."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from d2faster.errors import D2FasterError

if TYPE_CHECKING:
    from d2faster.features.keypoints import FeatureExtractor, Features
    from d2faster.features.two_views import TwoViews, match
    from d2faster.geometry import Box
    from d2faster.locating.locator import Locator, locate, locate_all
    from d2faster.locating.match import Match

__version__ = "0.1.0"
__all__ = [
    "Box",
    "D2FasterError",
    "FeatureExtractor",
    "Features",
    "Locator",
    "Match",
    "TwoViews",
    "locate",
    "locate_all",
    "match",
]

# Loaded on first use, so that `d2faster --help` imports no numerical library.
_HOMES = {
    "Box": "geometry",
    "FeatureExtractor": "features.keypoints",
    "Features": "features.keypoints",
    "TwoViews": "features.two_views",
    "match": "features.two_views",
    "Match": "locating.match",
    "Locator": "locating.locator",
    "locate": "locating.locator",
    "locate_all": "locating.locator",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
