"""The PP-OCRv6 networks in RapidOCR's wheel.

They are run directly. RapidOCR's own pipeline downloads a model that it misses, and needs its choice of OpenCV.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from d2faster.errors import MissingExtraError
from d2faster.geometry import Array
from d2faster.models.runtimes import onnx_session

DETECTOR, RECOGNIZER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
HOW_TO_INSTALL = (
    'Text needs RapidOCR 3.9 or 3.10: run pip install ".[text]" in the d2faster checkout, '
    'or beside a contrib or system OpenCV, pip install --no-deps "rapidocr>=3.9,<3.11"'
)


class Network:
    def __init__(self, name: str) -> None:
        package = find_spec("rapidocr")
        if not (package and package.origin and (path := Path(package.origin).parent / "models" / name).is_file()):
            raise MissingExtraError(HOW_TO_INSTALL)
        self.session = onnx_session(path)

    def __call__(self, pixels: Array) -> Array:
        """The output for one RGB image. The networks take BGR, from -1 to 1."""
        planes = pixels.transpose(2, 0, 1)[None, ::-1].astype(np.float32) / 127.5 - 1
        return self.session.run(None, {"x": planes})[0][0]


@cache
def network(name: str) -> Network:
    return Network(name)


@cache
def alphabet() -> list[str]:
    """The recognizer's classes. The first is the blank of CTC."""
    return ["", *network(RECOGNIZER).session.get_modelmeta().custom_metadata_map["character"].splitlines(), " "]
