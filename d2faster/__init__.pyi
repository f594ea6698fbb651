from .automation.failures import AmbiguousError as AmbiguousError
from .automation.failures import NotFoundError as NotFoundError
from .automation.failures import StillVisibleError as StillVisibleError
from .automation.screen import Screen as Screen
from .errors import CaptureError as CaptureError
from .errors import D2FasterError as D2FasterError
from .features.cascade import match as match
from .features.keypoints import FeatureExtractor as FeatureExtractor
from .features.keypoints import Features as Features
from .features.two_views import TwoViews as TwoViews
from .geometry import Box as Box
from .hog.detector import HogDetector as HogDetector
from .hog.training import train_hog as train_hog
from .locating.locator import Locator as Locator
from .locating.locator import explain as explain
from .locating.locator import locate as locate
from .locating.locator import locate_all as locate_all
from .locating.query.template import Template as Template
from .locating.query.text import Text as Text
from .locating.results import Explanation as Explanation
from .locating.results import Match as Match
from .restyle.restyler import Restyler as Restyler
from .retrieval.index import ImageIndex as ImageIndex
from .text.reading import read as read

__version__: str
